//===- ScalarFunctions.h - Scalar ops on plain bits -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SUPPORT_SCALARFUNCTIONS_H
#define MX_LIB_SUPPORT_SCALARFUNCTIONS_H

#include "StridedTensor.h"

namespace mlir::mx {

/// Computes an op's result from its operands, or nothing if it is undefined.
using ScalarFunction = std::function<std::optional<Word>(ArrayRef<Word>)>;

/// Whether a `Word` can hold a value of `type`.
bool fitsInWord(Type type);

/// Returns the function that a scalar op with one result computes. Common ops
/// run natively. Any other goes through its folder, which interns attributes,
/// and so gives up after many calls.
ScalarFunction getScalarFunction(Operation *op);

/// Evaluates `expr`, or returns nothing if it divides by less than one.
std::optional<int64_t> evaluateAffine(AffineExpr expr, ArrayRef<int64_t> dims,
                                      ArrayRef<int64_t> symbols = {});

} // namespace mlir::mx

#endif // MX_LIB_SUPPORT_SCALARFUNCTIONS_H
