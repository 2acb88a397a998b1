//===- Passes.h - Linalg to Halide ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_LINALGTOHALIDE_PASSES_H
#define MX_CONVERSION_LINALGTOHALIDE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx {

/// Where the values between ops are computed.
enum class Intermediates { Tile, Inline, Root };

/// Returns the spellings of `Intermediates` on a command line.
llvm::cl::ValuesClass getIntermediatesValues();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Conversion/LinalgToHalide/Passes.h.inc"

} // namespace mlir::mx

#endif // MX_CONVERSION_LINALGTOHALIDE_PASSES_H
