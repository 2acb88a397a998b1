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
  /// Four to a lane, for VNNI, or for AVX2 where the weights' pairs are small.
  Unsigned,
  /// Four to a lane, for Arm.
  Signed,
  /// Two to a lane, in 16 bits. The only product of bytes that older x86
  /// processors have saturates.
  Wide
};

/// Builds `product` from bytes: approximately if it is on floats, and exactly
/// if it is on integers. `balance` is null, or what the weights were divided
/// by.
Value buildByteProduct(ImplicitLocOpBuilder &b, Product &product,
                       const ByteWeights &weights, Value balance,
                       ByteForm form);

/// Builds a product whose activations are a rearranged centered tensor. These
/// need no range found, so a convolution reads its image in place. `depth` is
/// from `Product::chooseDepth`.
Value buildLevelProduct(ImplicitLocOpBuilder &b, Product &product,
                        int64_t depth, const ByteWeights &weights,
                        ByteForm form);

/// No sum of this many products of bytes has more digits than `f32`.
inline constexpr int64_t kMaxExactLength = (1 << 24) / (255 * 255);

/// Builds an integer product of at most that length with the multiply-adds of
/// `f32`, which are faster than those of `i32` and need no groups.
Value buildExactInFloats(ImplicitLocOpBuilder &b, Product &product);

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_BYTES_H
