//===- Probe.h - The error of any mix of precisions -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CALIBRATION_PROBE_H
#define MX_LIB_CALIBRATION_PROBE_H

#include "mx/Calibration/Trial.h"
#include "mx/Runner/Samples.h"

namespace mlir::mx {

/// A precision for each of a probe's groups.
using Mix = SmallVector<Precision>;

/// A model whose products' precisions each call chooses.
class Probe {
public:
  /// Products that share a node, and so a precision.
  struct Group {
    SmallVector<std::string> nodes;
    /// Those of its switches.
    SmallVector<size_t, 1> positions;
    /// What the options give it.
    Precision own;

    std::string getTitle() const;
  };

  /// Offers `precisions`, or if there are none, each product's own. The
  /// samples must outlive the probe.
  static FailureOr<Probe> compile(Invocation &invocation,
                                  llvm::MemoryBufferRef source,
                                  CompileOptions options,
                                  ArrayRef<Precision> precisions,
                                  const Samples &samples);

  /// Returns the mix that narrows one group.
  Mix single(size_t group, Precision precision) const;

  /// Compares a mix with the probe's own float32, so that no other rounding
  /// counts. A mix on which one of the model's checks
  /// fails has an infinite error. `limit` is as for `Recording::compare`.
  SmallVector<Deviation> measure(const Mix &mix, double limit = INFINITY);

  SmallVector<Group> groups;

private:
  void choose(const Mix &mix);

  std::optional<Session> session;
  Feed switches;
  const Samples *samples = nullptr;
  Recording exact;
};

/// Returns the greatest difference, or relative error, of any output.
double getWorst(ArrayRef<Deviation> deviations, bool isRelative);

} // namespace mlir::mx

#endif // MX_LIB_CALIBRATION_PROBE_H
