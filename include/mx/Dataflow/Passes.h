//===- Passes.h - Partitioning for a device ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_PASSES_H
#define MX_DATAFLOW_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx::dataflow {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Dataflow/Passes.h.inc"

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_PASSES_H
