//===- Passes.h - Declares the conversion -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_TENSORTOHOST_PASSES_H
#define MX_CONVERSION_TENSORTOHOST_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Conversion/TensorToHost/Passes.h.inc"

} // namespace mlir::mx

#endif // MX_CONVERSION_TENSORTOHOST_PASSES_H
