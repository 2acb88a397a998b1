//===- Passes.h - The pass that schedules kernels ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SCHEDULING_PASSES_H
#define MX_SCHEDULING_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Scheduling/Passes.h.inc"

} // namespace mlir::mx

#endif // MX_SCHEDULING_PASSES_H
