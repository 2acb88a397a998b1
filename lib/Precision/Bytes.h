//===- Bytes.h - Products of bytes ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_PRECISION_BYTES_H
#define MX_LIB_PRECISION_BYTES_H

#include "Product.h"
#include "Weights.h"

namespace mlir::mx {

/// How a processor's instructions take the activations. Each form holds the
/// same 256 levels.
enum class ByteForm {
  /// Four to a lane, for VNNI.
  Unsigned,
  /// Four to a lane, for Arm.
  Signed,
  /// Two to a lane, in 16 bits. The only product of bytes that older x86
  /// processors have saturates.
  Wide
};

/// Builds `product` from bytes: approximately if it is on floats, and exactly
/// if it is on integers.
Value buildByteProduct(ImplicitLocOpBuilder &b, Product &product,
                       const ByteWeights &weights, ByteForm form);

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_BYTES_H
