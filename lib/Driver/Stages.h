//===- Stages.h - Running part of the pipeline ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DRIVER_STAGES_H
#define MX_LIB_DRIVER_STAGES_H

#include "mx/Driver/Compiler.h"

namespace mlir::mx {

/// Runs the stages from `first` to `last`, both included.
LogicalResult runStages(ModuleOp module, Stage first, Stage last,
                        const CompileOptions &options, TimingScope &timing);

} // namespace mlir::mx

#endif // MX_LIB_DRIVER_STAGES_H
