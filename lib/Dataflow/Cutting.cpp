//===- Cutting.cpp - Where a chain is cut into stages ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Cutting.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir::mx::dataflow;

static constexpr int kNoRoom = -1;

/// Makes each stage as long as `maxTime` and the capacity allow. A stage costs
/// no more for losing an item, so no other cut gets further.
static std::vector<int> fillStages(const CutProblem &problem, int64_t maxTime) {
  std::vector<int> stages;
  std::vector<int> holders(problem.weightBytes.size(), kNoRoom);
  int stage = 0;
  int64_t time = 0, bytes = 0;
  for (const CutProblem::Item &item : problem.items) {
    int64_t ownBytes = 0, newBytes = 0;
    for (int weight : item.weights) {
      ownBytes += problem.weightBytes[weight];
      newBytes += holders[weight] == stage ? 0 : problem.weightBytes[weight];
    }
    if (item.time <= maxTime - time && newBytes <= problem.capacity - bytes) {
      time += item.time;
      bytes += newBytes;
    } else if (stage + 1 < problem.maxStages && item.time <= maxTime &&
               ownBytes <= problem.capacity) {
      ++stage;
      time = item.time;
      bytes = ownBytes;
    } else {
      stages.push_back(kNoRoom);
      continue;
    }
    stages.push_back(stage);
    for (int weight : item.weights)
      holders[weight] = stage;
  }
  return stages;
}

std::optional<std::vector<int>>
mlir::mx::dataflow::cutChain(const CutProblem &problem) {
  auto fits = [&](int64_t maxTime) {
    return !llvm::is_contained(fillStages(problem, maxTime), kNoRoom);
  };
  int64_t low = 0, high = std::numeric_limits<int64_t>::max();
  if (!fits(high))
    return std::nullopt;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (fits(middle))
      high = middle;
    else
      low = middle + 1;
  }
  return fillStages(problem, high);
}

std::vector<int> mlir::mx::dataflow::findOverflow(const CutProblem &problem) {
  std::vector<int> overflow;
  for (auto [item, stage] : llvm::enumerate(
           fillStages(problem, std::numeric_limits<int64_t>::max())))
    if (stage == kNoRoom)
      overflow.push_back(item);
  return overflow;
}
