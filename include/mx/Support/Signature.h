//===- Signature.h - The entry function -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_SIGNATURE_H
#define MX_SUPPORT_SIGNATURE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::mx {

/// On an argument or result of the entry function: the name that users know.
inline constexpr StringLiteral kNameAttr = "mx.name";

/// On an argument or result of the entry function: a unit attribute that marks
/// its signless integers as unsigned.
inline constexpr StringLiteral kUnsignedAttr = "mx.unsigned";

/// On an argument of the entry function that a call may omit: its value then.
inline constexpr StringLiteral kDefaultAttr = "mx.default";

/// On an argument or result of the entry function: the shape that the file
/// declares, for display alone. Each element is a size, a name, or `unit`.
inline constexpr StringLiteral kDeclaredShapeAttr = "mx.declared_shape";

/// On the module: a dictionary of `producer_name`, `graph_name`, `domain`,
/// `description`, `graph_description`, `version` and the dictionary `custom`.
inline constexpr StringLiteral kMetadataAttr = "mx.metadata";

/// On an argument of the entry function that is resident state: the name of the
/// result that becomes its next value.
inline constexpr StringLiteral kStateAttr = "mx.state";

/// Beside `mx.state`: the sizes of the first value, each a number or a pair
/// `["input", dim]`. Without it, a dynamic size is 1.
inline constexpr StringLiteral kStateSizesAttr = "mx.state_sizes";

/// On a boolean argument that callers do not see: the name of an input or a
/// state. The argument says whether that has a value other than its default.
inline constexpr StringLiteral kGivenAttr = "mx.given";

/// On an integer result that callers do not see: the name of an output. The
/// result is that output's rank, and its further sizes are all 1.
inline constexpr StringLiteral kRankAttr = "mx.rank";

/// On an argument or result of the entry function that is a chunk of a longer
/// sequence: a dictionary of its time `axis`, and of its `delay` in frames.
inline constexpr StringLiteral kTimelineAttr = "mx.timeline";

/// On such a function: the most calls that the end of a stream takes.
inline constexpr StringLiteral kFlushCallsAttr = "mx.flush_calls";

/// The clock of a model with timelines is the state `mx.clock.*`.
inline constexpr StringLiteral kClockKind = "clock";

/// On the entry function: a unit attribute that says that each argument and
/// result has a first axis over streams, which the ports do not show.
inline constexpr StringLiteral kBatchesStreamsAttr = "mx.batches_streams";

/// Returns the function that a compiled model runs: `@main`, or else the only
/// public one. Reports an error if there is no such function.
FailureOr<func::FuncOp> getEntryFunction(ModuleOp module);

} // namespace mlir::mx

#endif // MX_SUPPORT_SIGNATURE_H
