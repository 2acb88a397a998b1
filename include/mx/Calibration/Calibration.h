//===- Calibration.h - Precisions, judged on samples ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CALIBRATION_CALIBRATION_H
#define MX_CALIBRATION_CALIBRATION_H

#include "mx/Driver/Tool.h"
#include "mx/Runner/Samples.h"

namespace mlir::mx {

/// What `--precision auto` has found.
struct PrecisionChoice {
  /// A table of the products, and what the choice costs and gains in all.
  std::string report;
  /// The choice as a response file.
  std::string flags;
};

/// Puts in the invocation's options the fastest precisions that keep the
/// outputs within its error, on its samples. Progress goes to standard error.
FailureOr<PrecisionChoice> choosePrecisions(Invocation &invocation,
                                            llvm::MemoryBufferRef model);

/// Adds to a comparison the error that each narrow product causes alone.
LogicalResult reportNodeErrors(Report &report, Invocation &invocation,
                               llvm::MemoryBufferRef model,
                               const CompileOptions &options,
                               const Samples &samples);

} // namespace mlir::mx

#endif // MX_CALIBRATION_CALIBRATION_H
