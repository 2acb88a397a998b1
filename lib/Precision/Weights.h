//===- Weights.h - Narrows constant weights ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_PRECISION_WEIGHTS_H
#define MX_LIB_PRECISION_WEIGHTS_H

#include "mx/Support/Constants.h"

namespace mlir::mx {

/// Whether every `f32` weight stays finite in `type`, and the largest keeps all
/// the digits that the type has.
bool fitsIn(const ConstantData &weights, FloatType type);

/// Rounds `f32` weights to a 16-bit type.
TypedAttr roundWeights(const ConstantData &weights, FloatType type);

/// Weights whose last dimension is the reduction, as signed bytes. The other
/// dimensions are the channels, for each of which there is a sum and an
/// adjustment.
struct ByteWeights {
  TypedAttr bytes;
  TypedAttr sums;
  TypedAttr adjustments;
};

/// Returns a factor for each term of the sums in `matrices`, by which to
/// multiply its activation and divide its `f32` weights. Then terms of large
/// weights, whose activations tend to be small, take fewer levels from the
/// rest. Returns null if the terms are alike.
TypedAttr chooseBalance(ArrayRef<ConstantData> matrices);

/// Approximates each `f32` weight, over its `balance` if that is not null, as a
/// byte times its channel's adjustment. The sums are `f32`.
ByteWeights quantizeWeights(const ConstantData &weights, TypedAttr balance);

/// Writes each `i32` weight as a byte plus its channel's adjustment. Returns
/// nothing if a channel spans too many values.
std::optional<ByteWeights> shiftWeights(const ConstantData &weights);

/// Returns each channel's step, if `f32` weights were bytes before they were
/// scaled, and otherwise null.
TypedAttr findSteps(const ConstantData &weights);

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_WEIGHTS_H
