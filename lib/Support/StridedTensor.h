//===- StridedTensor.h - Views of constant data -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SUPPORT_STRIDEDTENSOR_H
#define MX_LIB_SUPPORT_STRIDEDTENSOR_H

#include "mx/Support/Constants.h"

namespace mlir::mx {

/// The bits of one element, zero-extended.
using Word = uint64_t;

/// A view of elements in shared storage. Slices, transposes and broadcasts only
/// change the strides, so a chain of them costs one copy at its end.
struct StridedTensor {
  Type elementType;
  int64_t elementBytes = 0;
  SmallVector<int64_t> sizes;
  /// In bytes.
  SmallVector<int64_t> strides;
  /// Only a tensor that `allocate` has just returned may be written.
  char *data = nullptr;
  std::shared_ptr<const void> owner;

  static StridedTensor get(const ConstantData &constant);
  static StridedTensor allocate(Type elementType, ArrayRef<int64_t> sizes);
  static StridedTensor splat(Type elementType, ArrayRef<int64_t> sizes,
                             Word element);

  /// Whether all indexes address one element.
  bool isSplat() const;
  bool isRowMajor() const;

  /// Returns the address of an element, or null if it is out of bounds.
  char *locate(ArrayRef<int64_t> indexes) const;
  Word load(const char *address) const;
  void store(char *address, Word element) const;
  /// The same, for elements that lie `stride` bytes apart.
  void load(const char *address, int64_t stride,
            MutableArrayRef<Word> elements) const;
  void store(char *address, int64_t stride, ArrayRef<Word> elements) const;

  /// Returns a view, or nothing if it would leave this tensor.
  std::optional<StridedTensor> slice(ArrayRef<int64_t> offsets,
                                     ArrayRef<int64_t> sliceSizes,
                                     ArrayRef<int64_t> steps) const;

  /// Returns the same row-major elements under other sizes. This tensor must be
  /// a splat or row-major.
  StridedTensor reshape(ArrayRef<int64_t> newSizes) const;

  /// Overwrites the elements with those of a tensor of the same sizes.
  void assign(const StridedTensor &source) const;
};

/// Returns the product of `sizes`, saturated. A negative size saturates it too.
int64_t countElements(ArrayRef<int64_t> sizes);

/// Calls `visit` on each index below `sizes` in row-major order, until it
/// fails.
LogicalResult
forEachIndex(ArrayRef<int64_t> sizes,
             function_ref<LogicalResult(ArrayRef<int64_t>)> visit);

} // namespace mlir::mx

#endif // MX_LIB_SUPPORT_STRIDEDTENSOR_H
