//===- Arithmetic.h - Zeros and sums of derivatives -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_ARITHMETIC_H
#define MX_LIB_AUTODIFF_ARITHMETIC_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::mx::autodiff {

/// Builds zeros with the type and the sizes of a scalar or a tensor.
Value buildZeroLike(ImplicitLocOpBuilder &b, Value like);

/// Whether `tensor` is a fill with zero.
bool isZero(Value tensor);

/// Adds two scalars or tensors. Null stands for zero.
Value buildSum(ImplicitLocOpBuilder &b, Value lhs, Value rhs);

/// Casts a tensor to `type`, if it has another.
Value castTo(ImplicitLocOpBuilder &b, Type type, Value value);

/// Whether two sizes are plainly equal.
bool isSameSize(OpFoldResult lhs, OpFoldResult rhs);

/// Checks at run time that `tensor` has `sizes`, and returns it with those very
/// values as its sizes.
Value requireSizes(ImplicitLocOpBuilder &b, Value tensor,
                   ArrayRef<OpFoldResult> sizes, const Twine &message);

/// If `op` computes `init += term` and reads its init nowhere else, returns the
/// term.
Value getSummand(linalg::LinalgOp op);

/// A strided box within a tensor.
struct Slice {
  static Slice of(OffsetSizeAndStrideOpInterface op);

  /// The box of `sizes` at the origin.
  static Slice atOrigin(Builder &b, ArrayRef<OpFoldResult> sizes);

  /// Reads the box as a tensor of `type`, which may lack its unit dimensions.
  Value extract(ImplicitLocOpBuilder &b, Value tensor, Type type = {}) const;
  Value insert(ImplicitLocOpBuilder &b, Value part, Value tensor) const;

  /// Returns `total` with `part` added to the box, in place.
  Value add(ImplicitLocOpBuilder &b, Value part, Value total) const;

  SmallVector<OpFoldResult> offsets, sizes, strides;
};

/// Removes the fills under `root` that insertions overwrite entirely.
void dropOverwrittenFills(Operation *root);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_ARITHMETIC_H
