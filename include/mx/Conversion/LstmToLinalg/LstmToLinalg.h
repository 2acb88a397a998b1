//===- LstmToLinalg.h - Recurrent layers to linalg --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_LSTMTOLINALG_LSTMTOLINALG_H
#define MX_CONVERSION_LSTMTOLINALG_LSTMTOLINALG_H

#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Conversion/LstmToLinalg/Passes.h.inc"

/// Makes `--convert-lstm-to-linalg` call `lowering`, which adds patterns and
/// marks the ops that they lower as illegal. A pattern with a benefit above 1
/// overrides a built-in one.
void addLinalgLowering(
    DialectRegistry &registry,
    std::function<void(ConversionTarget &, RewritePatternSet &)> lowering);

/// Adds the built-in lowering of the lstm dialect.
void populateLstmToLinalg(ConversionTarget &target,
                          RewritePatternSet &patterns);

} // namespace mlir::mx

#endif // MX_CONVERSION_LSTMTOLINALG_LSTMTOLINALG_H
