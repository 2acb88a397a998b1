//===- Plan.cpp - A partitioned function as a list of steps ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Plan.h"
#include "Grouping.h"
#include "mx/Support/Signature.h"

#include "mx/Dataflow/Cost.h"
#include "mx/Dataflow/Cutting.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

/// A thread has to shorten the slowest stage by more than this factor.
static constexpr double kThreadGain = 1.05;

static Plan::Step getDeviceStep(StageOp stage, const Weights &weights) {
  Plan::Step step{"chip " + std::to_string(stage.getChip()), stage};
  for (Value input : stage.getInputs())
    step.inputs.push_back(getOrigin(input));
  step.outputs = stage.getResults();
  for (Value weight : stage.getWeights())
    step.weightBytes =
        addCosts(step.weightBytes, weights.getBytes(getOrigin(weight)));
  return step;
}

static void connectHostStep(Plan::Step &step, const Weights &weights) {
  DenseSet<Operation *> inside(step.hostOps.begin(), step.hostOps.end());
  SetVector<Value> inputs;
  for (Operation *op : step.hostOps) {
    for (Value value : getUsedValues(op))
      if (!weights.contains(value) && !inside.contains(value.getDefiningOp()))
        inputs.insert(getOrigin(value));
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !inside.contains(
                op->getBlock()->findAncestorOpInBlock(*user));
          }))
        step.outputs.push_back(result);
  }
  step.inputs = inputs.takeVector();
}

static std::vector<Plan::Step> findSteps(Block &body) {
  Weights weights(body);
  std::vector<Plan::Step> steps;
  auto getHostStep = [&]() -> Plan::Step & {
    if (steps.empty() || steps.back().stage)
      steps.push_back({"host"});
    return steps.back();
  };
  SetVector<Value> constantResults;
  for (Operation &op : body) {
    if (auto subgraph = dyn_cast<SubgraphOp>(op))
      for (StageOp stage : subgraph.getOps<StageOp>())
        steps.push_back(getDeviceStep(stage, weights));
    else if (isa<PackOp, func::ReturnOp>(op))
      constantResults.insert_range(llvm::make_filter_range(
          op.getOperands(), [&](Value v) { return weights.contains(v); }));
    else if (!isa<UnpackOp>(op) && !weights.contains(&op))
      getHostStep().hostOps.push_back(&op);
  }
  if (!constantResults.empty())
    llvm::append_range(getHostStep().outputs, constantResults);

  CostCounter counter;
  for (Plan::Step &step : steps) {
    if (step.stage) {
      Cost cost = counter.count(step.stage);
      step.operations = cost.operations;
      step.weightBytes = addCosts(step.weightBytes, cost.weightBytes);
      continue;
    }
    connectHostStep(step, weights);
    for (Operation *op : step.hostOps)
      step.operations = addCosts(step.operations, counter.count(op).operations);
  }
  return steps;
}

static Plan::Piece findPiece(ArrayRef<Plan::Step> steps, Value read,
                             Value written) {
  Plan::Piece piece{read, written, steps.size(), 0};
  for (auto [index, step] : llvm::enumerate(steps))
    if (llvm::is_contained(step.inputs, read) ||
        llvm::is_contained(step.outputs, written)) {
      piece.firstStep = std::min(piece.firstStep, index);
      piece.lastStep = index;
    }
  return piece;
}

/// Returns whether a stage can hold `piece` without the rest of the model: it
/// has one shape, starts as zeros, and only passes between steps.
static bool standsAlone(const Plan::Piece &piece, func::FuncOp function) {
  auto state = cast<BlockArgument>(piece.read.getDefiningOp()->getOperand(0));
  return cast<ShapedType>(piece.read.getType()).hasStaticShape() &&
         !function.getArgAttr(state.getArgNumber(), mx::kDefaultAttr) &&
         piece.written.getDefiningOp() &&
         !piece.written.getDefiningOp<UnpackOp>() &&
         llvm::none_of(piece.read.getUsers(),
                       llvm::IsaPred<PackOp, func::ReturnOp>);
}

/// Cuts the steps, but never inside a piece's, into as few threads as pay.
static std::vector<size_t> assignThreads(const Plan &plan, int64_t maxThreads) {
  CutProblem chain;
  std::vector<size_t> itemEnds;
  for (auto [index, step] : llvm::enumerate(plan.steps)) {
    if (llvm::none_of(plan.pieces, [&](const Plan::Piece &piece) {
          return piece.firstStep < index && index <= piece.lastStep;
        })) {
      chain.items.emplace_back();
      itemEnds.emplace_back();
    }
    chain.items.back().time =
        addCosts(chain.items.back().time, step.operations);
    itemEnds.back() = index + 1;
  }

  std::vector<size_t> best;
  double bestTime = INFINITY;
  maxThreads = std::min<int64_t>(maxThreads, chain.items.size());
  for (chain.maxStages = 1; chain.maxStages <= maxThreads; ++chain.maxStages) {
    std::vector<int> threads = *cutChain(chain);
    std::vector<size_t> ends(threads.back() + 1);
    std::vector<double> times(ends.size());
    for (auto [item, thread] : llvm::enumerate(threads)) {
      ends[thread] = itemEnds[item];
      times[thread] += chain.items[item].time;
    }
    if (double time = std::ranges::max(times); time * kThreadGain < bestTime) {
      best = std::move(ends);
      bestTime = time;
    }
  }
  return best;
}

Plan::Plan(func::FuncOp function, const Device &device)
    : steps(findSteps(function.front())) {
  for (PackOp pack : function.getOps<PackOp>())
    for (auto [read, written] :
         llvm::zip(pack.getUnpack().getPieces(), pack.getPieces()))
      pieces.push_back(findPiece(steps, read, getOrigin(written)));

  // Across a link, the host works before and after the chips do.
  int64_t maxThreads = device.chips + (device.link ? 2 : 0);
  bool separable = llvm::all_of(
      pieces, [&](const Piece &piece) { return standsAlone(piece, function); });
  threadEnds = assignThreads(*this, separable ? maxThreads : 1);
}

bool Plan::isResident(Value value) const {
  return llvm::any_of(pieces, [&](const Piece &piece) {
    return (piece.read == value || piece.written == value) &&
           piece.firstStep == piece.lastStep;
  });
}
