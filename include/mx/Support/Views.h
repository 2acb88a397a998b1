//===- Views.h - Tensors that only rearrange another ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_VIEWS_H
#define MX_SUPPORT_VIEWS_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::mx {

/// An element of a tensor, which can be traced back through slices, reshapes,
/// casts, transposes, broadcasts and fills.
struct View {
  /// A tensor, or the scalar that one was filled with.
  Value source;
  /// From the reader's loops and `symbols` to the indexes of `source`.
  AffineMap map;
  SmallVector<Value> symbols;
  /// Whether a slice was passed on the way.
  bool isSliced = false;

  /// Finds the same element in the tensor that `source` rearranges. Returns
  /// false, and changes nothing, if there is none or the indexes would need a
  /// division.
  bool stepBack();
};

/// Returns the value that `View::stepBack` would reach from `tensor`, or null.
Value getViewSource(Value tensor);

/// Returns the indexes of the larger tensor that a slice's elements have, given
/// their own `indexes`. Dynamic offsets are appended to `symbols`. The strides
/// must be static.
SmallVector<AffineExpr> getSlicedIndexes(OffsetSizeAndStrideOpInterface slice,
                                         const llvm::SmallBitVector &dropped,
                                         ArrayRef<AffineExpr> indexes,
                                         SmallVectorImpl<Value> &symbols);

/// Builds the part of `tensor` that has `size` indexes of `dim` from `offset`.
Value buildSlice(ImplicitLocOpBuilder &b, Value tensor, unsigned dim,
                 OpFoldResult offset, OpFoldResult size);

/// Builds an empty tensor with the type and the sizes of `tensor`.
Value buildEmptyLike(ImplicitLocOpBuilder &b, Value tensor);

/// Returns whether a slice of a row-major tensor is known to have no gaps.
bool isContiguous(OffsetSizeAndStrideOpInterface slice, ShapedType whole);

/// Returns how many elements of a row-major `type` lie between the accesses
/// through `map` at 0 and at 1 of `dim`, or `ShapedType::kDynamic`.
int64_t getStride(ShapedType type, AffineMap map, unsigned dim);

/// Reads `index` as `stride * loop`, plus at most `reach` from the other loops,
/// which have these `sizes`. Fails unless the stride is positive.
LogicalResult readWindow(AffineExpr index, unsigned loop,
                         ArrayRef<int64_t> sizes, int64_t &stride,
                         int64_t &reach);

} // namespace mlir::mx

#endif // MX_SUPPORT_VIEWS_H
