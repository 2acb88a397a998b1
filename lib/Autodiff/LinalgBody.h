//===- LinalgBody.h - New linalg ops from an old body -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_LINALGBODY_H
#define MX_LIB_AUTODIFF_LINALGBODY_H

#include "mx/Autodiff/Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::mx::autodiff {

/// A scratch copy of a linalg op's body. Scalar rules add derivatives to it,
/// and new ops over the same loops are then cut out of it. Each new op reads
/// only the tensors that its scalars depend on.
class LinalgBody {
public:
  /// New ops are built with `b`.
  LinalgBody(ImplicitLocOpBuilder &b, linalg::LinalgOp op);

  Block &getBlock() { return block; }

  /// Returns the copy of a value of the body. A captured value is its own copy.
  Value getCopy(Value original) const {
    return copies.lookupOrDefault(original);
  }

  /// Returns the scalar that stands for `tensor`, read through `map`.
  Value read(Value tensor, AffineMap map);

  /// Takes `scalar` from `tensor` from now on, instead of computing it.
  void bind(Value scalar, Value tensor, AffineMap map);

  OpFoldResult getLoopSize(unsigned loop);

  /// Returns the loops that `scalars` vary along.
  llvm::SmallBitVector getLoopsOf(ValueRange scalars);

  /// Whether no op goes into more than one of `scalars`.
  bool areIndependent(ValueRange scalars);

  /// Builds one tensor for each scalar, indexed through `map`, which is a
  /// permutation but for zeros.
  SmallVector<Value> buildMap(ValueRange scalars, AffineMap map);

  /// Adds `scalar`, at every point of the loops, to `total` through `map`. A
  /// null total is zero, and then `map` holds only loops and zeros.
  Value buildSum(Value scalar, AffineMap map, Value total);

  /// Computes `scalars` at one point. Loops that they do not vary along may be
  /// null.
  SmallVector<Value> evaluate(ValueRange scalars, ValueRange point);

private:
  struct Source {
    Value tensor;
    AffineMap map;
  };
  /// What some scalars are computed from, and how.
  struct Cut {
    SmallVector<Value> leaves;
    SmallVector<Operation *> ops;
  };

  Cut cut(ValueRange scalars);
  SmallVector<OpFoldResult> getSizes(AffineMap map);
  SmallVector<Value> build(ValueRange scalars, AffineMap map, ValueRange inits,
                           bool accumulates);

  ImplicitLocOpBuilder &b;
  linalg::LinalgOp op;
  Block block;
  IRMapping copies;
  DenseMap<Value, Source> sources;
  SmallVector<OpFoldResult> loopSizes;
};

/// Returns the indexes that `map` gives at `point`.
SmallVector<Value> applyMap(ImplicitLocOpBuilder &b, AffineMap map,
                            ValueRange point);

/// Adds `scalar` to the elements of `total` that the op reads through `map`.
Value scatter(ImplicitLocOpBuilder &b, LinalgBody &body, Value scalar,
              AffineMap map, Value total);

/// Adds `scalar` to the elements of `total` that `indexes` in the body select.
Value scatter(ImplicitLocOpBuilder &b, LinalgBody &body, Value scalar,
              ValueRange indexes, Value total);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_LINALGBODY_H
