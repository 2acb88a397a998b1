//===- StreamAxis.h - An axis over streams ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_STREAMAXIS_H
#define MX_LIB_STREAMING_STREAMAXIS_H

#include "Variation.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::mx::streaming {

/// Returns the type that holds a tensor or a scalar for each stream.
RankedTensorType getStackedType(Type type);

/// Copies the code of one stream as code for many. A value that differs between
/// them is *stacked*: it has a first axis over streams. Arithmetic on scalars
/// is not stacked, but repeated inside the ops that use it.
class StreamAxis {
public:
  StreamAxis(ImplicitLocOpBuilder &b, const Variation &variation, Value count)
      : b(b), variation(variation), count(count) {}

  /// Gives values of the old code their counterparts.
  void bind(ValueRange originals, ValueRange values);

  /// Copies all of `block` but its terminator.
  LogicalResult copyBlock(Block &block);

  /// Returns `original` for each stream, even if it is the same for all.
  Value getStacked(Value original);

private:
  LogicalResult copyOp(Operation *op);
  LogicalResult copyInLockstep(Operation *op);
  void copyForEachStream(Operation *op);

  /// Gives an op the axis, or returns null if it cannot take it.
  Operation *widen(Operation *op);
  Operation *widen(linalg::GenericOp op);
  Operation *widen(tensor::PadOp op);

  /// Returns a value as it is stacked or shared.
  Value get(Value original);
  SmallVector<OpFoldResult> prepend(OpFoldResult first,
                                    ArrayRef<OpFoldResult> originals);

  /// Builds one stream's `original`. `known` holds those that were built.
  Value getInStream(Value original, Value stream, IRMapping &known);
  Operation *cloneInStream(Operation *op, Value stream, IRMapping &known);
  /// Makes the ops of a copy read one stream's part of what varies.
  void localize(Operation *copy, Value stream, IRMapping &known);

  ImplicitLocOpBuilder &b;
  const Variation &variation;
  Value count;
  IRMapping shared;
  DenseMap<Value, Value> stacked;
};

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_STREAMAXIS_H
