//===- TextToLinalg.h - Text features to linalg -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_TEXTTOLINALG_TEXTTOLINALG_H
#define MX_CONVERSION_TEXTTOLINALG_TEXTTOLINALG_H

#include "mlir/Transforms/DialectConversion.h"

namespace mlir::mx {

/// Adds the lowering of the text dialect, for `addLinalgLowering`.
void populateTextToLinalg(ConversionTarget &target,
                          RewritePatternSet &patterns);

} // namespace mlir::mx

#endif // MX_CONVERSION_TEXTTOLINALG_TEXTTOLINALG_H
