//===- Simulator.cpp - A discrete-event model of a pipeline ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Simulator.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <queue>

using namespace mlir::mx::dataflow;

/// Each frame in flight is replaced this many times while the pipeline settles,
/// and then while it is measured.
static constexpr int kWarmUpRounds = 16, kMeasuredRounds = 64;

namespace {

struct Event {
  enum Kind { Finish, Arrive };
  double time;
  Kind kind;
  /// One past the last station is the exit.
  size_t station;

  auto operator<=>(const Event &) const = default;
};

class Simulation {
public:
  explicit Simulation(const PipelineModel &model)
      : model(model), freeUnits(model.resourceUnits),
        queues(model.stations.size()) {}

  /// Runs until `frames` frames have left, and returns the time then.
  double runUntil(int frames) {
    for (; entered < left + model.framesInFlight; ++entered)
      events.push({now, Event::Arrive, 0});
    while (left < frames) {
      Event event = events.top();
      events.pop();
      now = event.time;
      handle(event);
      startWork();
    }
    return now;
  }

private:
  void handle(Event event) {
    if (event.kind == Event::Finish) {
      const PipelineModel::Station &station = model.stations[event.station];
      ++queues[event.station].finished;
      ++freeUnits[station.resource];
      events.push(
          {now + station.delaySeconds, Event::Arrive, event.station + 1});
    } else if (event.station < queues.size()) {
      ++queues[event.station].arrived;
    } else {
      ++left;
      ++entered;
      ++queues.front().arrived;
    }
  }

  /// Where stations share a resource, the one with most frames waiting goes
  /// first, so that none runs out of work while another hoards it.
  void startWork() {
    while (true) {
      std::optional<size_t> best;
      for (size_t index : llvm::seq(queues.size()))
        if (canStart(index) &&
            (!best || queues[index].waiting() >= queues[*best].waiting()))
          best = index;
      if (!best)
        return;
      ++queues[*best].started;
      --freeUnits[model.stations[*best].resource];
      events.push({now + model.stations[*best].seconds, Event::Finish, *best});
    }
  }

  bool canStart(size_t index) const {
    const PipelineModel::Station &station = model.stations[index];
    const Queue &queue = queues[index];
    return queue.waiting() > 0 && freeUnits[station.resource] > 0 &&
           queues[std::max(index, station.waitsFor)].finished == queue.started;
  }

  /// Counts of frames at one station.
  struct Queue {
    int arrived = 0, started = 0, finished = 0;
    int waiting() const { return arrived - started; }
  };

  const PipelineModel &model;
  std::vector<int> freeUnits;
  std::vector<Queue> queues;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  double now = 0;
  int entered = 0, left = 0;
};

} // namespace

Prediction mlir::mx::dataflow::simulate(const PipelineModel &model) {
  Simulation simulation(model);
  int inFlight = model.framesInFlight;
  double start = simulation.runUntil(inFlight * kWarmUpRounds);
  double end =
      simulation.runUntil(inFlight * (kWarmUpRounds + kMeasuredRounds));

  Prediction prediction;
  prediction.framesPerSecond = inFlight * kMeasuredRounds / (end - start);
  // Little's law: the pipeline is always full.
  prediction.latencySeconds = inFlight / prediction.framesPerSecond;

  std::vector<double> loads(model.resourceUnits.size(), 0);
  for (const PipelineModel::Station &station : model.stations) {
    prediction.utilisation.push_back(
        std::min(1.0, station.seconds * prediction.framesPerSecond));
    loads[station.resource] +=
        station.seconds / model.resourceUnits[station.resource];
  }
  auto getStrain = [&](const PipelineModel::Station &station) {
    return std::pair(std::max(loads[station.resource], station.seconds),
                     station.seconds);
  };
  prediction.bottleneck =
      std::ranges::max_element(model.stations, {}, getStrain) -
      model.stations.begin();
  return prediction;
}
