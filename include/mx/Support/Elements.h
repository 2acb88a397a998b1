//===- Elements.h - Tensors one element at a time -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_ELEMENTS_H
#define MX_SUPPORT_ELEMENTS_H

#include "mlir/IR/Builders.h"

namespace mlir::mx {

/// Builds the scalar that `tensor` holds at constant `indexes`, by following
/// its producers and folding on the way. This turns a tensor of sizes back into
/// the constants and `tensor.dim`s that it was made from. Where a producer
/// cannot be followed cheaply, the element is a `tensor.extract` of its result.
Value buildElement(ImplicitLocOpBuilder &b, Value tensor,
                   ArrayRef<int64_t> indexes);

} // namespace mlir::mx

#endif // MX_SUPPORT_ELEMENTS_H
