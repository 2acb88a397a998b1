//===- Merging.cpp - Which nodes form a subgraph --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Merging.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <numeric>
#include <set>

using namespace mlir::mx::dataflow;

namespace {

/// A graph whose edges can be contracted. It keeps a topological order, so that
/// a search for a cycle stays between the two ends of the edge.
class ContractedGraph {
public:
  explicit ContractedGraph(const MergeProblem &problem)
      : leaders(problem.nodes.size()), successors(problem.nodes.size()),
        visited(problem.nodes.size(), 0) {
    std::iota(leaders.begin(), leaders.end(), 0);
    positions = order = leaders;
    for (auto [index, node] : llvm::enumerate(problem.nodes))
      for (int predecessor : node.predecessors)
        successors[predecessor].push_back(index);
  }

  /// Returns the node that stands for the cluster of `node`.
  int find(int node) {
    while (leaders[node] != node)
      node = leaders[node] = leaders[leaders[node]];
    return node;
  }

  /// Merges the ends of an edge, unless a longer path also joins them.
  bool contract(int source, int target) {
    source = find(source);
    target = find(target);
    if (source == target || hasDetour(source, target))
      return false;

    // What the search reached depends on `source`, so it moves past `target`.
    std::vector<int> reached;
    int next = positions[source];
    auto place = [&](int node) { order[positions[node] = next++] = node; };
    for (int position : llvm::seq_inclusive(next, positions[target])) {
      if (int node = order[position]; visited[node] == search)
        reached.push_back(node);
      else
        place(node);
    }
    llvm::for_each(reached, place);

    leaders[source] = target;
    std::vector<int> &merged = successors[target];
    llvm::append_range(merged, std::exchange(successors[source], {}));
    ++search;
    visited[target] = search;
    llvm::erase_if(merged, [&](int node) {
      return std::exchange(visited[find(node)], search) == search;
    });
    return true;
  }

  const std::vector<int> &getSuccessors(int leader) const {
    return successors[leader];
  }

private:
  bool hasDetour(int source, int target) {
    ++search;
    std::vector<int> pending = {source};
    while (!pending.empty()) {
      int node = pending.back();
      pending.pop_back();
      for (int successor : successors[node]) {
        int next = find(successor);
        if (next == target && node != source)
          return true;
        if (positions[next] < positions[target] &&
            std::exchange(visited[next], search) != search)
          pending.push_back(next);
      }
    }
    return false;
  }

  std::vector<int> leaders;
  std::vector<std::vector<int>> successors;
  /// The nodes in topological order, and the inverse of that.
  std::vector<int> order, positions;
  /// The last search that reached each node.
  std::vector<int64_t> visited;
  int64_t search = 0;
};

} // namespace

/// Runs all the host can, then all the device can, and so on in turn.
static std::vector<Cluster> schedule(const MergeProblem &problem,
                                     ContractedGraph &graph) {
  int count = problem.nodes.size();
  std::vector<std::vector<int>> members(count);
  std::vector<int> waits(count, 0);
  for (int node : llvm::seq(count)) {
    members[graph.find(node)].push_back(node);
    for (int successor : graph.getSuccessors(node))
      ++waits[graph.find(successor)];
  }

  std::set<int> ready[2];
  for (int node : llvm::seq(count))
    if (!members[node].empty() && waits[node] == 0)
      ready[problem.nodes[node].supported].insert(node);

  std::vector<Cluster> clusters;
  for (bool onDevice = false; !ready[0].empty() || !ready[1].empty();
       onDevice = !onDevice) {
    while (!ready[onDevice].empty()) {
      int leader = ready[onDevice].extract(ready[onDevice].begin()).value();
      if (onDevice || clusters.empty() || clusters.back().onDevice)
        clusters.push_back({onDevice});
      llvm::append_range(clusters.back().nodes, members[leader]);
      for (int successor : graph.getSuccessors(leader))
        if (int next = graph.find(successor); --waits[next] == 0)
          ready[problem.nodes[next].supported].insert(next);
    }
  }
  return clusters;
}

std::vector<Cluster>
mlir::mx::dataflow::mergeNodes(const MergeProblem &problem) {
  ContractedGraph graph(problem);
  // A merge can swallow the detour that blocked an earlier one.
  for (bool changed = true; changed;) {
    changed = false;
    for (auto [index, node] : llvm::enumerate(problem.nodes))
      for (int predecessor : node.predecessors)
        if (node.supported && problem.nodes[predecessor].supported)
          changed |= graph.contract(predecessor, index);
  }
  return schedule(problem, graph);
}
