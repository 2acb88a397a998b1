//===- Passes.h - Passes that users supply the rules of ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PLUGIN_PASSES_H
#define MX_PLUGIN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Plugin/Passes.h.inc"

} // namespace mlir::mx

#endif // MX_PLUGIN_PASSES_H
