//===- SolverTest.cpp - The solvers against brute force -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Cutting.h"
#include "mx/Dataflow/Merging.h"
#include "mx/Dataflow/Simulator.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <set>

using namespace mlir::mx::dataflow;

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      std::printf("line %d, seed %d: %s\n", __LINE__, seed, #condition);       \
      std::exit(1);                                                            \
    }                                                                          \
  } while (false)

using Edges = std::set<std::pair<int, int>>;

static std::set<int> findReachable(const Edges &edges, int start) {
  std::set<int> reached = {start};
  for (size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (auto [from, to] : edges)
      if (reached.contains(from))
        reached.insert(to);
  }
  return reached;
}

static void testMerging(int seed) {
  std::mt19937 random(seed);
  MergeProblem problem;
  int count = 1 + random() % 20;
  for (int node = 0; node < count; ++node) {
    problem.nodes.push_back({random() % 4 != 0});
    for (int edges = node ? random() % 4 : 0; edges > 0; --edges)
      problem.nodes.back().predecessors.push_back(random() % node);
  }
  std::vector<Cluster> clusters = mergeNodes(problem);

  // The order can run, so there is no cycle. Host nodes count one by one.
  std::map<int, int> groups;
  for (const Cluster &cluster : clusters)
    for (int node : cluster.nodes) {
      EXPECT(cluster.onDevice == problem.nodes[node].supported);
      for (int predecessor : problem.nodes[node].predecessors)
        EXPECT(groups.contains(predecessor));
      EXPECT(groups.emplace(node, cluster.onDevice ? cluster.nodes[0] : node)
                 .second);
    }
  EXPECT(std::ssize(groups) == count);

  Edges between, within;
  for (auto [node, group] : groups)
    for (int predecessor : problem.nodes[node].predecessors) {
      if (groups[predecessor] == group)
        within.insert({{predecessor, node}, {node, predecessor}});
      else
        between.emplace(groups[predecessor], group);
    }
  for (auto [node, group] : groups)
    EXPECT(findReachable(within, group).contains(node));
  // Neighbours stay apart only where another path joins them.
  for (auto [from, to] : between) {
    Edges others = between;
    others.erase({from, to});
    EXPECT(!problem.nodes[from].supported || !problem.nodes[to].supported ||
           findReachable(others, from).contains(to));
  }
}

/// The slowest stage's time, and the number of stages.
using Score = std::optional<std::pair<int64_t, int>>;

static Score score(const CutProblem &problem, const std::vector<int> &stages) {
  std::map<int, int64_t> times, bytes;
  std::set<std::pair<int, int>> held;
  int64_t slowest = 0;
  for (size_t item = 0; item < stages.size(); ++item) {
    int stage = stages[item];
    slowest = std::max(slowest, times[stage] += problem.items[item].time);
    for (int weight : problem.items[item].weights)
      if (held.emplace(stage, weight).second)
        bytes[stage] += problem.weightBytes[weight];
    if (stage >= problem.maxStages || bytes[stage] > problem.capacity)
      return std::nullopt;
  }
  return std::pair(slowest, times.size());
}

static void testCutting(int seed) {
  std::mt19937 random(seed);
  CutProblem problem;
  problem.capacity = 10 + random() % 25;
  problem.maxStages = 1 + random() % 5;
  for (int weight = 0; weight < 6; ++weight)
    problem.weightBytes.push_back(random() % 10);
  int count = 1 + random() % 8;
  for (int item = 0; item < count; ++item) {
    problem.items.push_back({int64_t(random() % 20)});
    for (int weight = 0; weight < 6; ++weight)
      if (random() % 4 == 0)
        problem.items.back().weights.push_back(weight);
  }

  Score best;
  for (int cuts = 0; cuts < 1 << (count - 1); ++cuts) {
    std::vector<int> stages = {0};
    for (int item = 0; item + 1 < count; ++item)
      stages.push_back(stages.back() + (cuts >> item & 1));
    if (Score candidate = score(problem, stages))
      best = std::min(best ? best : candidate, candidate);
  }
  std::optional<std::vector<int>> stages = cutChain(problem);
  EXPECT(stages.has_value() == best.has_value());
  EXPECT(!stages ||
         (std::ranges::is_sorted(*stages) && score(problem, *stages) == best));

  std::vector<int> overflow = findOverflow(problem);
  EXPECT(overflow.empty() == best.has_value());
  for (; !overflow.empty(); overflow.pop_back())
    problem.items.erase(problem.items.begin() + overflow.back());
  EXPECT(cutChain(problem));
}

/// Compares with the cases that have a closed form.
static void testSimulator(int seed) {
  std::mt19937 random(seed);
  auto isNear = [](double a, double b) { return std::abs(a / b - 1) < 0.02; };
  PipelineModel model;
  double total = 0;
  size_t slowest = 0, count = 2 + random() % 4;
  for (size_t index = 0; index < count; ++index) {
    model.stations.push_back({1.0 + random() % 100 + index * 0.1, index});
    model.resourceUnits.push_back(1);
    total += model.stations[index].seconds;
    if (model.stations[index].seconds > model.stations[slowest].seconds)
      slowest = index;
  }
  model.stations[0].delaySeconds = 7;
  EXPECT(isNear(simulate(model).latencySeconds, total + 7));

  model.framesInFlight = 16;
  Prediction full = simulate(model);
  EXPECT(isNear(full.framesPerSecond, 1 / model.stations[slowest].seconds));
  EXPECT(full.bottleneck == slowest && isNear(full.utilisation[slowest], 1));
  EXPECT(isNear(full.utilisation[0],
                model.stations[0].seconds / model.stations[slowest].seconds));

  model.stations[0].waitsFor = count - 1;
  EXPECT(isNear(simulate(model).framesPerSecond, 1 / (total + 7)));

  model.stations[0].waitsFor = 0;
  for (PipelineModel::Station &station : model.stations)
    station.resource = 0;
  EXPECT(isNear(simulate(model).framesPerSecond, 1 / total));
}

int main() {
  for (int seed = 0; seed < 1000; ++seed) {
    testMerging(seed);
    testCutting(seed);
  }
  for (int seed = 0; seed < 20; ++seed)
    testSimulator(seed);
}
