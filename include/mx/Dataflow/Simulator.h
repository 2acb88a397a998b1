//===- Simulator.h - A discrete-event model of a pipeline -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_SIMULATOR_H
#define MX_DATAFLOW_SIMULATOR_H

#include <cstddef>
#include <vector>

namespace mlir::mx::dataflow {

/// Stations that every frame passes in turn. A station takes one frame at a
/// time, in order, and occupies one unit of a resource while it does.
struct PipelineModel {
  struct Station {
    double seconds = 0;
    /// An index into `resourceUnits`.
    size_t resource = 0;
    /// The time from here to the next station, which occupies nothing.
    double delaySeconds = 0;
    /// A later station that the previous frame must have left, because state
    /// comes back from there. It means nothing unless it is later.
    size_t waitsFor = 0;
  };
  std::vector<Station> stations;
  std::vector<int> resourceUnits;
  /// A new frame enters whenever fewer than this many are inside.
  int framesInFlight = 1;
};

/// What a pipeline does once it has filled.
struct Prediction {
  double framesPerSecond = 0;
  /// The mean time that a frame is inside, its waits included.
  double latencySeconds = 0;
  /// The share of the time that each station works.
  std::vector<double> utilisation;
  /// The slowest station of the busiest resource.
  size_t bottleneck = 0;
};

/// Simulates a long stream. The stations must take some time in all.
Prediction simulate(const PipelineModel &model);

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_SIMULATOR_H
