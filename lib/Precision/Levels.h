//===- Levels.h - Tensors that a file has quantised -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_PRECISION_LEVELS_H
#define MX_LIB_PRECISION_LEVELS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::mx {

/// Returns the tensor that `tensor` rearranges, or pads with zeros.
Value skipRearrangements(Value tensor);

/// Builds `tensor` again with each element converted. The conversion is applied
/// to what `skipRearrangements` finds, so that it joins the kernel that
/// computes that. With an `order`, the dimensions are put in it, and stored so
/// if no reshape is in the way.
Value convertElements(
    Value tensor, ArrayRef<int64_t> order,
    function_ref<Value(ImplicitLocOpBuilder &, Value)> convert);

/// Builds `tensor` again around other elements, of the same shape as those that
/// `skipRearrangements` finds.
Value replaceElements(Value tensor, Value elements);

/// Whether `tensor` is bytes, widened to `i32`, less one zero point for all.
bool isCentered(Value tensor);

/// Returns the `i32` that brings the elements of such a tensor to 0 to 255.
Value buildZeroLevel(Value centered);

/// A tensor of `f32` that is a centered one times one scale for all.
struct Dequantized {
  static std::optional<Dequantized> match(Value tensor);

  Value buildScale(ImplicitLocOpBuilder &b) const;

  Value centered;
  /// In the body of the op that multiplies, or outside it.
  Value factor;
};

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_LEVELS_H
