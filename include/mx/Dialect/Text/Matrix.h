//===- Matrix.h - Coefficients of the mixer ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_TEXT_MATRIX_H
#define MX_DIALECT_TEXT_MATRIX_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::mx::text {

/// What every slot of the window holds before the first token.
inline constexpr uint32_t kEmptySlot = 0xDEADBEEF;

/// Rows of equal length. Column 0 multiplies the newest hash.
using Matrix = SmallVector<SmallVector<uint32_t>>;

/// Parses matrices as `text.mix` spells them, and interleaves their rows.
/// Narrower ones are padded with zeros.
FailureOr<Matrix> parseMatrices(ArrayRef<StringRef> spellings,
                                function_ref<InFlightDiagnostic()> emitError);

} // namespace mlir::mx::text

#endif // MX_DIALECT_TEXT_MATRIX_H
