//===- Passes.h - Passes over host code -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HOST_PASSES_H
#define MX_DIALECT_HOST_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx::host {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Dialect/Host/Passes.h.inc"

} // namespace mlir::mx::host

#endif // MX_DIALECT_HOST_PASSES_H
