//===- Placement.cpp - Deciding where each operator runs ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Placement.h"
#include "Operators.h"

#include "mx/Dataflow/Cost.h"
#include "mx/Dataflow/Cutting.h"
#include "mx/Dataflow/Merging.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

namespace {

/// States the IR as problems for the solvers, and applies their answers. A node
/// is an operator of the body, or a loop: the operators that a piece of state
/// passes through, which are enclosed together while they are placed.
class Placer {
public:
  Placer(Block &body, const Weights &weights, const Device &device)
      : body(body), weights(weights), device(device) {}

  Refusals run(const CodeGenerator *generator) {
    for (OperatorOp op : llvm::to_vector(body.getOps<OperatorOp>()))
      annotate(op, generator);
    for (PackOp pack : body.getOps<PackOp>())
      for (auto [read, written] :
           llvm::zip(pack.getUnpack().getPieces(), pack.getPieces()))
        encloseLoop(read, written);

    describeNodes();
    // Refusing a node splits its subgraph, whose parts are then judged anew.
    std::vector<Cluster> clusters;
    do
      clusters = mergeNodes(graph);
    while (refuseIslands(clusters) || refuseOverflow(clusters));
    rewrite(clusters, *cutChain(getChain(clusters)));
    return std::move(refusals);
  }

private:
  void annotate(OperatorOp op, const CodeGenerator *generator) {
    std::optional<std::string> refusal =
        findRefusal(op, weights, device, generator);
    if (int64_t bytes = countWeightBytes({op});
        !refusal && bytes > device.weightBytesPerChip)
      refusal =
          llvm::formatv("its weights take {0} bytes, and a chip holds {1}",
                        bytes, device.weightBytesPerChip);
    if (!refusal)
      return;
    if (!op.getClaimed()) {
      refusals[op] = *refusal;
      return;
    }
    remark::missed(op.getLoc(), getRemark("Claim"))
        << llvm::formatv("{0} is taken apart: {1}", op.getKind(), *refusal)
               .str();
    SmallVector<OperatorOp> members(op.getOps<OperatorOp>());
    dissolve(op);
    for (OperatorOp member : members)
      annotate(member, generator);
  }

  int64_t countWeightBytes(ArrayRef<Operation *> ops) {
    DenseSet<Value> seen;
    int64_t bytes = 0;
    for (Operation *op : ops) {
      bytes = addCosts(bytes, counter.count(op).weightBytes);
      for (Value operand : op->getOperands())
        if (seen.insert(operand).second)
          bytes = addCosts(bytes, weights.getBytes(operand));
    }
    return bytes;
  }

  void encloseLoop(Value read, Value written) {
    SmallVector<Operation *> ends(read.getUsers());
    ends.push_back(written.getDefiningOp());
    llvm::erase_if(ends,
                   [](auto op) { return !isa_and_nonnull<OperatorOp>(op); });
    if (ends.empty())
      return;
    Hull hull(ends);
    if (llvm::any_of(hull.members,
                     [&](Operation *op) { return refusals.contains(op); }) ||
        countWeightBytes(hull.members) > device.weightBytesPerChip)
      return;
    if (hull.members.size() > 1) {
      hull.gather();
      loops.insert(encloseOperator(hull.members, "loop"));
    }
  }

  /// Visits the operators that a node stands for.
  void forEachOperator(Operation *node, function_ref<void(OperatorOp)> visit) {
    if (!loops.contains(node))
      return visit(cast<OperatorOp>(node));
    for (OperatorOp member : cast<OperatorOp>(node).getOps<OperatorOp>())
      forEachOperator(member, visit);
  }

  void describeNodes() {
    DenseMap<Value, int> weightIds;
    std::optional<int> barrier;
    for (OperatorOp op : body.getOps<OperatorOp>()) {
      Cost cost = counter.count(op);
      MergeProblem::Node node{!refusals.contains(op)};
      CutProblem::Item item{cost.operations, {int(weightBytes.size())}};
      weightBytes.push_back(cost.weightBytes);
      for (Value operand : op.getInputs()) {
        if (auto it = ids.find(operand.getDefiningOp()); it != ids.end())
          node.predecessors.push_back(it->second);
        if (!weights.contains(operand))
          continue;
        auto [it, isNew] = weightIds.try_emplace(operand, weightBytes.size());
        if (isNew)
          weightBytes.push_back(weights.getBytes(operand));
        item.weights.push_back(it->second);
      }
      if (barrier)
        node.predecessors.push_back(*barrier);
      if (isBarrier(op))
        barrier = nodes.size();
      ids[op] = nodes.size();
      nodes.push_back(op);
      graph.nodes.push_back(std::move(node));
      items.push_back(std::move(item));
    }
  }

  void refuse(int node, const std::string &reason) {
    graph.nodes[node].supported = false;
    forEachOperator(nodes[node], [&](OperatorOp op) { refusals[op] = reason; });
  }

  /// Counts what crosses the link for each frame. Resident state does not.
  int64_t countTransferredBytes(const Cluster &cluster) {
    DenseSet<Operation *> inside;
    for (int node : cluster.nodes)
      inside.insert(nodes[node]);
    DenseSet<Value> crossing;
    for (Operation *op : inside) {
      for (Value operand : op->getOperands())
        if (!weights.contains(operand) && !operand.getDefiningOp<UnpackOp>() &&
            !inside.contains(operand.getDefiningOp()))
          crossing.insert(operand);
      for (OpOperand &use : op->getUses())
        if (!isa<PackOp>(use.getOwner()) && !inside.contains(use.getOwner()))
          crossing.insert(use.get());
    }
    int64_t bytes = 0;
    for (Value value : crossing)
      bytes = addCosts(bytes, countBytes(value.getType()));
    return bytes;
  }

  std::optional<std::string> findLoss(const Cluster &cluster) {
    bool computes = false;
    double operations = 0;
    for (int node : cluster.nodes) {
      forEachOperator(nodes[node],
                      [&](OperatorOp op) { computes |= !isFree(op); });
      operations += items[node].time;
    }
    if (!computes)
      return "nothing that it is connected to runs on the device";
    if (!device.link)
      return std::nullopt;
    double saved = operations / device.hostOperationsPerSecond -
                   operations / device.operationsPerSecond;
    double spent =
        countTransferredBytes(cluster) / device.link->bytesPerSecond +
        2 * device.link->latencySeconds;
    if (saved >= spent)
      return std::nullopt;
    return llvm::formatv("its subgraph would save {0:f2} us, and its transfers "
                         "would take {1:f2} us",
                         saved * 1e6, spent * 1e6);
  }

  bool refuseIslands(ArrayRef<Cluster> clusters) {
    bool refused = false;
    for (const Cluster &cluster : clusters) {
      if (!cluster.onDevice)
        continue;
      if (std::optional<std::string> loss = findLoss(cluster)) {
        for (int node : cluster.nodes)
          refuse(node, *loss);
        refused = true;
      }
    }
    return refused;
  }

  static std::vector<int> getOffloaded(ArrayRef<Cluster> clusters) {
    std::vector<int> offloaded;
    for (const Cluster &cluster : clusters)
      if (cluster.onDevice)
        llvm::append_range(offloaded, cluster.nodes);
    return offloaded;
  }

  /// The subgraphs share the chips, so they are cut as one chain.
  CutProblem getChain(ArrayRef<Cluster> clusters) {
    CutProblem chain{{}, weightBytes, device.weightBytesPerChip, device.chips};
    for (int node : getOffloaded(clusters))
      chain.items.push_back(items[node]);
    return chain;
  }

  bool refuseOverflow(ArrayRef<Cluster> clusters) {
    std::vector<int> offloaded = getOffloaded(clusters);
    std::vector<int> overflow = findOverflow(getChain(clusters));
    for (int item : overflow)
      refuse(offloaded[item], "the chips have no room left for its weights");
    return !overflow.empty();
  }

  /// Moves a node before `anchor`, and appends its operators to `ops`.
  void release(Operation *node, Operation *anchor,
               SmallVectorImpl<Operation *> &ops) {
    node->moveBefore(anchor);
    if (!loops.erase(node))
      return ops.push_back(node);
    SmallVector<OperatorOp> members(
        cast<OperatorOp>(node).getOps<OperatorOp>());
    dissolve(node);
    for (OperatorOp member : members)
      release(member, anchor, ops);
  }

  void rewrite(ArrayRef<Cluster> clusters, ArrayRef<int> chips) {
    Operation *anchor = &*llvm::find_if(body, [](Operation &op) {
      return isa<PackOp>(op) || op.hasTrait<OpTrait::IsTerminator>();
    });
    for (const Cluster &cluster : clusters) {
      std::map<int, SmallVector<Operation *>> opsByChip;
      for (int node : cluster.nodes)
        release(nodes[node], anchor,
                opsByChip[cluster.onDevice ? chips.consume_front() : 0]);
      if (!cluster.onDevice)
        continue;
      SmallVector<Operation *> stages;
      for (auto &[chip, ops] : opsByChip)
        stages.push_back(
            enclose(ops, &weights, [&](OpBuilder &b, auto... rest) {
              return StageOp::create(b, rest..., chip);
            }));
      enclose(stages, &weights, [&](OpBuilder &b, auto... rest) {
        return SubgraphOp::create(b, rest..., device.name);
      });
    }
  }

  Block &body;
  const Weights &weights;
  const Device &device;
  CostCounter counter;
  Refusals refusals;
  DenseSet<Operation *> loops;

  /// The nodes, their numbers, and each as the two solvers see it.
  std::vector<Operation *> nodes;
  DenseMap<Operation *, int> ids;
  MergeProblem graph;
  std::vector<CutProblem::Item> items;
  std::vector<int64_t> weightBytes;
};

} // namespace

Refusals mx::dataflow::placeOperators(Block &body, const Weights &weights,
                                      const Device &device,
                                      const CodeGenerator *generator) {
  return Placer(body, weights, device).run(generator);
}
