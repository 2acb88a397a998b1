//===- Activity.cpp - Which values have derivatives -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Activity.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Precision.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

using Edges = DenseMap<Value, SmallVector<Value, 2>>;

struct ActivityAnalysis::Graph {
  Edges forward, backward;
};

bool autodiff::isDifferentiable(Type type) {
  return !getElementTypeOrSelf(type).isIntOrIndex();
}

static DenseSet<Value> reach(const Edges &edges, SmallVector<Value> pending) {
  DenseSet<Value> reached;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!reached.insert(value).second)
      continue;
    if (auto next = edges.find(value); next != edges.end())
      pending.append(next->second);
  }
  return reached;
}

static SmallVector<Value> select(ValueRange values, const BitVector &chosen) {
  SmallVector<Value> selected;
  for (unsigned number : chosen.set_bits())
    selected.push_back(values[number]);
  return selected;
}

/// Whether `op` lets a number out of sight: into memory, or into the bits of an
/// integer.
static bool hidesOperands(Operation *op) {
  if (isa<DifferentiableOp>(op))
    return false;
  return isa<arith::BitcastOp, tensor::BitcastOp>(op) ||
         hasEffect<MemoryEffects::Write>(op);
}

ActivityAnalysis::Graph
ActivityAnalysis::buildGraph(func::FuncOp function) const {
  Graph graph;
  auto report = [&](Value from, Value to) {
    if (!isDifferentiable(from.getType()) || !isDifferentiable(to.getType()))
      return;
    graph.forward[from].push_back(to);
    graph.backward[to].push_back(from);
  };
  function.getBody().walk([&](Operation *op) {
    auto call = dyn_cast<func::CallOp>(op);
    auto summary =
        call ? summaries.find(call.getCalleeAttr().getAttr()) : summaries.end();
    if (summary != summaries.end())
      for (auto [argument, result] : summary->second)
        report(op->getOperand(argument), op->getResult(result));
    else if (auto rules = dyn_cast<DifferentiableOp>(op))
      rules.forEachDependence(report);
    else
      mx::detail::reportAllDependences(op, report);
  });
  return graph;
}

ActivityAnalysis::ActivityAnalysis(ModuleOp module) {
  // Callees come first. A call without a summary, such as a recursive one, is
  // taken to pass everything on.
  const CallGraph calls(module);
  for (auto group = llvm::scc_begin(&calls); !group.isAtEnd(); ++group) {
    for (CallGraphNode *node : *group) {
      if (node->isExternal())
        continue;
      auto function =
          dyn_cast<func::FuncOp>(node->getCallableRegion()->getParentOp());
      if (!function || !function.getBody().hasOneBlock() ||
          function.getSymName() == "main" ||
          function
              .walk([](Operation *op) {
                return hidesOperands(op) && llvm::any_of(op->getOperandTypes(),
                                                         isDifferentiable)
                           ? WalkResult::interrupt()
                           : WalkResult::advance();
              })
              .wasInterrupted())
        continue;
      Graph graph = buildGraph(function);
      auto &summary = summaries[function.getSymNameAttr()];
      for (OpOperand &result :
           function.front().getTerminator()->getOpOperands()) {
        DenseSet<Value> sources = reach(graph.backward, {result.get()});
        for (BlockArgument argument : function.getArguments())
          if (sources.contains(argument))
            summary.emplace_back(argument.getArgNumber(),
                                 result.getOperandNumber());
      }
    }
  }
}

FailureOr<Activity> ActivityAnalysis::analyze(func::FuncOp function,
                                              const BitVector &arguments,
                                              const BitVector &results) const {
  Graph graph = buildGraph(function);
  Activity varied =
      reach(graph.forward, select(function.getArguments(), arguments));
  WalkResult hidden = function.walk([&](Operation *op) -> WalkResult {
    if (hidesOperands(op) && llvm::any_of(op->getOperands(), [&](Value value) {
          return varied.contains(value);
        }))
      return mx::detail::reportMissingRule(op);
    return WalkResult::advance();
  });
  if (hidden.wasInterrupted())
    return failure();
  llvm::set_intersect(
      varied,
      reach(graph.backward,
            select(function.front().getTerminator()->getOperands(), results)));
  // Only the scales would carry a derivative, and it would mislead.
  WalkResult rounded = function.walk([&](Operation *op) -> WalkResult {
    if (getPrecisionMark(op->getLoc()) == PrecisionMark::Quantized &&
        llvm::any_of(op->getResults(),
                     [&](Value value) { return varied.contains(value); }))
      return emitError(op->getLoc(),
                       "this node is quantised, and so has no derivative");
    return WalkResult::advance();
  });
  if (rounded.wasInterrupted())
    return failure();
  return varied;
}
