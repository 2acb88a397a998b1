//===- Stopwatch.h - The time of each product -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CALIBRATION_STOPWATCH_H
#define MX_LIB_CALIBRATION_STOPWATCH_H

#include "Probe.h"

namespace mlir::mx {

/// The microseconds of a call, and the part that each of a probe's groups has.
struct Times {
  double total = INFINITY;
  SmallVector<double> groups;
};

/// Joins each group to the one whose kernel computes its product too, in any of
/// `models`, since their times cannot be told apart.
llvm::Error joinFused(SmallVectorImpl<Probe::Group> &groups,
                      ArrayRef<const mx_model *> models,
                      const Samples &samples);

/// Times models that were compiled for profiling, on the first samples. They
/// take turns, so that all meet the same load on the machine, and each figure
/// is its best.
llvm::Expected<SmallVector<Times>>
timeInTurns(ArrayRef<const mx_model *> models, const Samples &samples,
            ArrayRef<Probe::Group> groups);

} // namespace mlir::mx

#endif // MX_LIB_CALIBRATION_STOPWATCH_H
