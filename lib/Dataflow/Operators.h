//===- Operators.h - Finding the source operators ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DATAFLOW_OPERATORS_H
#define MX_LIB_DATAFLOW_OPERATORS_H

#include "Grouping.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::mx::dataflow {

/// The tags that the importer and the lowerings leave on an op, or on the
/// function that it calls.
inline constexpr StringLiteral kOperatorAttr = "mx.operator";
inline constexpr StringLiteral kAttributesAttr = "mx.attributes";

/// Inlines the calls in the body of `function` that are not source operators.
void inlinePlainCalls(func::FuncOp function);

/// Erases the ops of `body` that nothing needs.
void eraseDeadOps(Block &body);

/// Moves the weights to the top of `body`, and encloses all else that computes
/// in `OperatorOp`s.
void formOperators(Block &body, const Weights &weights);

/// Returns whether `op` moves no data: it is a reshape, or works on scalars.
bool isFree(OperatorOp op);

/// Returns the name of the source node that `op` came from, or "".
StringRef getNodeName(Operation *op);

} // namespace mlir::mx::dataflow

#endif // MX_LIB_DATAFLOW_OPERATORS_H
