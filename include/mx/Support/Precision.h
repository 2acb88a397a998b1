//===- Precision.h - Precisions, and who asks for them ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_PRECISION_H
#define MX_SUPPORT_PRECISION_H

#include "mlir/IR/Location.h"

namespace mlir::mx {

enum class Precision { F32, F16, BF16, Int8 };

/// What a node says about its own precision. It is kept in the location, which
/// outlasts lowering and inlining as an attribute does not.
enum class PrecisionMark {
  None,
  /// Its file has quantised it. If it multiplies integers, the values in one
  /// sum of each operand, with zero, span no more than a byte does.
  Quantized,
  /// The user wants it to stay as it is.
  Kept
};

Location addPrecisionMark(Location loc, PrecisionMark mark);

/// An op that is made of several nodes is kept if one of them is, and quantised
/// if all are.
PrecisionMark getPrecisionMark(Location loc);

} // namespace mlir::mx

#endif // MX_SUPPORT_PRECISION_H
