//===- Windows.h - What a part of a result reads ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_WINDOWS_H
#define MX_LIB_TRANSFORMS_WINDOWS_H

#include "mlir/IR/OpDefinition.h"

namespace mlir::mx {

/// Along one dimension, index `i` of a result reads only the indexes from
/// `i * stride / divisor + offset - padding` of an operand, to `reach` more.
struct Window {
  OpOperand *operand;
  unsigned dim;
  int64_t stride = 1, divisor = 1, reach = 0;
  /// Either may be null.
  OpFoldResult offset, padding;

  bool isIdentity() const {
    return stride == 1 && divisor == 1 && !reach && !offset && !padding;
  }
};

/// Returns a window for each operand of `op` that varies along `dim` of its one
/// result, or nothing if some operand is not read through a window.
std::optional<SmallVector<Window>> getWindows(Operation *op, unsigned dim);

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_WINDOWS_H
