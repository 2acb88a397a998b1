//===- Precision.h - Precisions, and who asks for them ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_PRECISION_H
#define MX_SUPPORT_PRECISION_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::mx {

enum class Precision { F32, F16, BF16, Int8 };

/// On a module: the precision of the nodes that have none of their own. In a
/// file, also on each op that has one.
inline constexpr StringLiteral kPrecisionAttr = "mx.precision";

StringRef getPrecisionName(Precision precision);
std::optional<Precision> parsePrecision(StringRef name);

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

/// Gives a node a precision of its own. Float32 makes it `Kept`.
Location addPrecision(Location loc, Precision precision);

/// Returns the most accurate precision that any of an op's nodes has.
std::optional<Precision> getOwnPrecision(Location loc);

/// Returns an op's own precision, or else its module's.
Precision getPrecision(Operation *op);

/// Copies what the locations say of precision to attributes, which unlike them
/// are always printed.
void storePrecisions(Operation *root);

/// Moves those attributes back to the locations.
LogicalResult loadPrecisions(Operation *root);

} // namespace mlir::mx

#endif // MX_SUPPORT_PRECISION_H
