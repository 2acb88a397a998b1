//===- Schedule.h - Schedules derived from the target -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SCHEDULING_SCHEDULE_H
#define MX_SCHEDULING_SCHEDULE_H

#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Machine/Processor.h"

namespace mlir::mx::halide {

struct ScheduleOptions {
  /// Computes each reduction where it is used, one vector at a time, instead of
  /// for a tile of registers.
  bool inlineReductions = false;
  /// Overrides the cost model's height of a tile, unless 0.
  int64_t tileRows = 0;
};

/// Adds schedules and a distribution to a kernel that has only its algorithm.
void addSchedules(KernelOp kernel, const Processor &processor,
                  const ScheduleOptions &options);

} // namespace mlir::mx::halide

#endif // MX_SCHEDULING_SCHEDULE_H
