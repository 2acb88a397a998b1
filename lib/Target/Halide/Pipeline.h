//===- Pipeline.h - A kernel as a Halide pipeline ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_PIPELINE_H
#define MX_LIB_TARGET_HALIDE_PIPELINE_H

#include "mx/Dialect/Halide/HalideOps.h"

#include <Halide.h>

namespace mlir::mx::halide {

/// Builds the pipeline of a schedule's kernel, and lowers it to a function that
/// takes the kernel's inputs, the start and the share of any `PanelPrefetch`,
/// and the outputs. Throws `Halide::Error`.
Halide::Module lowerSchedule(ScheduleOp schedule, const Halide::Target &target);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_PIPELINE_H
