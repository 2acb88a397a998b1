//===- HalideOps.h - The halide dialect -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HALIDE_HALIDEOPS_H
#define MX_DIALECT_HALIDE_HALIDEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "mx/Dialect/Halide/HalideDialect.h.inc"
#include "mx/Dialect/Halide/HalideEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "mx/Dialect/Halide/HalideTypes.h.inc"

namespace mlir::mx::halide {

/// On a kernel, as `KernelOp` describes it.
inline constexpr StringLiteral kSmallPairsAttr = "mx.small_pairs";

/// Returns whether `name` is a string that C++ would take for an identifier.
bool isIdentifier(Attribute name);

/// The element that a load or a store touches.
struct Access {
  TypedValue<MemRefType> buffer;
  /// From `indexes`, all of them dimensions, to the buffer's indexes.
  AffineMap map;
  ValueRange indexes;

  /// Whether the index of `dimension` takes more than vars and arguments.
  bool isComputed(unsigned dimension) const;

  /// Returns how many elements apart the accesses at neighbouring values of
  /// `var` are, or `ShapedType::kDynamic`. Where `var` is cut into blocks, as
  /// in packed weights, this is the stride within a block.
  int64_t getStride(Value var) const;

  /// Returns the length of the blocks that `var` is cut into, and their number.
  std::optional<std::pair<int64_t, int64_t>> getBlocks(Value var) const;
};

} // namespace mlir::mx::halide

#define GET_OP_CLASSES
#include "mx/Dialect/Halide/HalideOps.h.inc"

namespace mlir::mx::halide {

/// Returns the func that `stage` belongs to, unless a schedule made it.
FuncOp getFunc(Value stage);

/// Returns how many updates of its func precede `update`.
int getUpdateIndex(UpdateOp update);

/// Reports the first kernel of `module` that has no schedule.
LogicalResult requireSchedules(Operation *module);

} // namespace mlir::mx::halide

#endif // MX_DIALECT_HALIDE_HALIDEOPS_H
