//===- Report.cpp - Describing a plan and estimating its speed ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "mx/Dataflow/Cost.h"
#include "mx/Dataflow/Plan.h"
#include "mx/Dataflow/Simulator.h"

using namespace mlir;
using namespace mlir::mx::dataflow;
namespace json = llvm::json;

/// The frames that an estimate assumes a stream to keep inside the device.
static constexpr int kFramesInFlight = 32;

namespace {

/// The hardware that a plan stands for, as stations.
class Estimator {
public:
  Estimator(const Plan &plan, const Device &device)
      : plan(plan), device(device) {
    model.resourceUnits.assign(FirstChip + device.chips, 1);
    for (const Plan::Step &step : plan.steps)
      addStep(step);
    for (const Plan::Piece &piece : plan.pieces) {
      if (piece.firstStep >= piece.lastStep)
        continue;
      size_t &waitsFor = model.stations[stations[piece.firstStep]].waitsFor;
      waitsFor = std::max(waitsFor, stations[piece.lastStep]);
    }
  }

  json::Object run() {
    double latency = simulate(model).latencySeconds;
    model.framesInFlight = kFramesInFlight;
    Prediction prediction = simulate(model);
    json::Array stages;
    for (auto [name, station, share] :
         llvm::zip(names, model.stations, prediction.utilisation))
      stages.push_back(json::Object{{"name", name},
                                    {"us", station.seconds * 1e6},
                                    {"utilisation", share}});
    return json::Object{
        {"note", "an estimate from a model of the device, not a measurement; "
                 "that it keeps recurrent state is an assumption"},
        {"fps", prediction.framesPerSecond},
        {"latency_us", latency * 1e6},
        {"frames_in_flight", kFramesInFlight},
        {"bottleneck", names[prediction.bottleneck]},
        {"stages", std::move(stages)}};
  }

private:
  enum Resource { Host, LinkIn, LinkOut, FirstChip };

  void addStep(const Plan::Step &step) {
    StageOp stage = step.stage;
    if (!stage) {
      addWork(step, device.hostOperationsPerSecond, Host);
      return;
    }
    auto subgraph = cast<SubgraphOp>(stage->getParentOp());
    if (!stage->getPrevNode())
      addTransfer("link in", subgraph.getInputs(), LinkIn);
    addWork(step, device.operationsPerSecond, FirstChip + stage.getChip());
    if (isa<YieldOp>(stage->getNextNode()))
      addTransfer("link out", subgraph.getResults(), LinkOut);
  }

  void addWork(const Plan::Step &step, double speed, size_t resource) {
    stations.push_back(model.stations.size());
    names.push_back(step.name);
    model.stations.push_back(
        {std::max<int64_t>(step.operations, 1) / speed, resource});
  }

  void addTransfer(StringRef name, ValueRange values, Resource resource) {
    if (!device.link)
      return;
    double bytes = 0;
    for (Value value : values)
      if (!plan.isResident(getOrigin(value)))
        bytes += countBytes(value.getType());
    names.push_back(name.str());
    model.stations.push_back({bytes / device.link->bytesPerSecond, resource,
                              device.link->latencySeconds});
  }

  const Plan &plan;
  const Device &device;
  PipelineModel model;
  std::vector<std::string> names;
  /// The station of each step.
  std::vector<size_t> stations;
};

} // namespace

static json::Object describeStep(const Plan &plan, const Plan::Step &step) {
  json::Object object{{"name", step.name}, {"operations", step.operations}};
  StageOp stage = step.stage;
  if (!stage)
    return object;
  json::Array kinds;
  for (OperatorOp op : stage.getOps<OperatorOp>())
    if (!isFree(op))
      kinds.push_back(op.getKind().str());
  int64_t stateBytes = 0;
  for (Value input : step.inputs)
    if (input.getDefiningOp<UnpackOp>() && plan.isResident(input))
      stateBytes += countBytes(input.getType());
  object["operators"] = std::move(kinds);
  object["weight_bytes"] = step.weightBytes;
  object["state_bytes"] = stateBytes;
  return object;
}

json::Object mx::dataflow::describe(const Plan &plan, const Device &device) {
  json::Array steps;
  for (const Plan::Step &step : plan.steps)
    steps.push_back(describeStep(plan, step));
  json::Object report{{"device", device.name}, {"steps", std::move(steps)}};
  if (device.operationsPerSecond > 0 && !plan.steps.empty())
    report["estimate"] = Estimator(plan, device).run();
  return report;
}
