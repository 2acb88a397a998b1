//===- Array.h - Tensors in files -------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_ARRAY_H
#define MX_RUNNER_ARRAY_H

#include "mlir/Support/LLVM.h"
#include "mx/Runtime/Model.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::mx {

/// A tensor that owns its shape and elements.
class Array {
public:
  /// Allocates elements, aligned to a cache line, and does not set them.
  static llvm::Expected<Array> allocate(mx_type type, ArrayRef<int64_t> shape);

  mx_tensor getView() const {
    return {type, int32_t(shape.size()), shape.data(), data->getBufferStart()};
  }
  ArrayRef<int64_t> getShape() const { return shape; }
  MutableArrayRef<char> getBytes() { return data->getBuffer(); }

private:
  mx_type type;
  SmallVector<int64_t> shape;
  std::unique_ptr<llvm::WritableMemoryBuffer> data;
};

inline ArrayRef<int64_t> getShape(const mx_tensor &tensor) {
  return {tensor.shape, size_t(tensor.rank)};
}

/// Returns the element at a row-major position, rounded to a double.
double getElement(const mx_tensor &tensor, size_t position);

/// Reads NumPy's format, in either byte order and either element order.
llvm::Expected<Array> parseNpy(StringRef file);

std::string formatNpy(const mx_tensor &tensor);

} // namespace mlir::mx

#endif // MX_RUNNER_ARRAY_H
