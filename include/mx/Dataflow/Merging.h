//===- Merging.h - Which nodes form a subgraph ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_MERGING_H
#define MX_DATAFLOW_MERGING_H

#include <vector>

namespace mlir::mx::dataflow {

/// A graph whose nodes are numbered in an order in which they can run.
struct MergeProblem {
  struct Node {
    /// Whether the device can run it.
    bool supported = false;
    /// The earlier nodes that it waits for.
    std::vector<int> predecessors;
  };
  std::vector<Node> nodes;
};

/// Nodes that run together, in increasing order.
struct Cluster {
  bool onDevice = false;
  std::vector<int> nodes;
};

/// Puts the supported nodes into connected clusters, no two neighbours of which
/// could merge without making a cycle. Returns them in an order in which they
/// can run, with the other nodes gathered into few clusters between them.
std::vector<Cluster> mergeNodes(const MergeProblem &problem);

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_MERGING_H
