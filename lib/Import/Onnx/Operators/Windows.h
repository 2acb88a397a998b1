//===- Windows.h - The windows of convolution and pooling -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_WINDOWS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_WINDOWS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// How a kernel slides over the last dimensions of a tensor.
struct Window {
  /// Reads `strides`, `dilations`, `pads` and `auto_pad`. Fills in no `output`.
  Window(Node &node, ArrayRef<Expr> kernel);

  /// Works out the padding and `output` for the sizes of an input.
  void slide(Node &node, ArrayRef<Expr> input, bool roundsUp = false);

  /// Returns how far the dilated kernel reaches along a dimension.
  Expr getExtent(size_t dim) const {
    return (kernel[dim] - 1) * dilations[dim] + 1;
  }
  bool padsToSame() const { return autoPad.starts_with("SAME"); }
  /// Divides the padding of a dimension between `low` and `high`.
  void splitPadding(size_t dim, Expr total);

  /// Pads by `low` and `high`, and further where the last window sticks out.
  Value pad(Node &node, Value tensor, Expr scalar) const;

  /// Returns the input's position, given the loops over output and kernel.
  AffineExpr getPosition(size_t dim, AffineExpr at, AffineExpr tap) const {
    return at * strides[dim] + tap * dilations[dim];
  }

  Shape kernel, low, high, overhang, output;
  SmallVector<int64_t> strides, dilations;
  StringRef autoPad;
};

/// Reads a list of `count` integers of at least `least`, which is the default.
SmallVector<int64_t> getWindowAttribute(Node &node, StringRef name,
                                        size_t count, int64_t least);

/// Returns the last sizes of a convolution's weights, which must be those of
/// `kernel_shape` if that is given.
Shape getKernelShape(Node &node, Value w);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_WINDOWS_H
