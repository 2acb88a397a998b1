//===- Recipes.h - A schedule for each kind of kernel -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SCHEDULING_RECIPES_H
#define MX_LIB_SCHEDULING_RECIPES_H

#include "KernelWork.h"
#include "mx/Scheduling/Schedule.h"

namespace mlir::mx::halide {

/// Schedules a kernel and returns a description of its tile, or else changes
/// nothing, because the kernel is of another kind.
using Recipe = std::optional<std::string>(const KernelWork &,
                                          const ScheduleOptions &);

/// For sums of whole vectors, which it keeps in a tile of registers.
Recipe scheduleProduct;

/// For a kernel with no var to vectorise. Its reductions may keep a partial
/// result in each lane.
Recipe scheduleReduction;

/// For an element-wise kernel whose accesses run along two different vars.
Recipe scheduleTransposition;

/// For any other element-wise kernel.
Recipe scheduleMap;

} // namespace mlir::mx::halide

#endif // MX_LIB_SCHEDULING_RECIPES_H
