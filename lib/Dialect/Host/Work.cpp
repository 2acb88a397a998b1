//===- Work.cpp - Estimates of a loop, computed before it runs ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Work.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Loops.h"

using namespace mlir;
using namespace mlir::mx;
using host::Work;

namespace {

class WorkBuilder {
public:
  WorkBuilder(ImplicitLocOpBuilder &b, Operation *root) : b(b), root(root) {}

  FailureOr<Work> run() {
    Work work = build(root, /*isStep=*/false);
    if (!isKnown)
      return failure();
    return work;
  }

private:
  Value constant(int64_t n) { return arith::ConstantIndexOp::create(b, n); }
  Value max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }

  /// Computes `value` ahead of the root.
  Value get(Value value) {
    if (!root->isAncestor(value.getParentBlock()->getParentOp()) ||
        mapping.contains(value))
      return mapping.lookupOrDefault(value);
    Operation *op = value.getDefiningOp();
    isKnown &= op && isPure(op) && op->getNumRegions() == 0;
    if (isKnown)
      for (Value operand : op->getOperands())
        get(operand);
    if (!isKnown)
      return arith::ConstantOp::create(b, b.getZeroAttr(b.getIndexType()));
    SmallVector<Value> folded;
    Operation *copy = b.clone(*op, mapping);
    if (succeeded(b.tryFold(copy, folded)) && !folded.empty())
      mapping.map(op->getResults(), folded);
    return mapping.lookup(value);
  }

  Work build(Region &region, bool isStep) {
    Work sum = {constant(0), constant(0)};
    for (Operation &op : region.getOps())
      if (Work work = build(&op, isStep); work.total)
        sum = {b.createOrFold<arith::AddIOp>(sum.total, work.total),
               max(sum.step, work.step)};
    return sum;
  }

  Work buildLoop(scf::ForOp loop) {
    Value first = get(loop.getLowerBound()), end = get(loop.getUpperBound()),
          step = get(loop.getStep());
    isKnown &= loop.getInductionVar().getType().isIndex();
    if (!isKnown)
      return {};
    mapping.map(loop.getInductionVar(), first);
    Value trips = b.createOrFold<arith::CeilDivUIOp>(
        max(b.createOrFold<arith::SubIOp>(end, first), constant(0)),
        max(step, constant(1)));
    Work body = build(loop.getRegion(), isInnermost(loop));
    return {b.createOrFold<arith::MulIOp>(body.total, trips), body.step};
  }

  Work buildBranch(scf::IfOp branch, bool isStep) {
    Value condition = get(branch.getCondition());
    if (!isKnown)
      return {};
    Work taken = build(branch.getThenRegion(), isStep);
    Work other = build(branch.getElseRegion(), isStep);
    return {
        b.createOrFold<arith::SelectOp>(condition, taken.total, other.total),
        b.createOrFold<arith::SelectOp>(condition, taken.step, other.step)};
  }

  /// Returns null values for an op that runs no kernel.
  Work build(Operation *op, bool isStep) {
    if (auto call = dyn_cast<halide::CallOp>(op)) {
      Value flops = get(call.getFlops());
      return {max(flops, constant(kLeastKernelFlops)),
              isStep ? flops : constant(0)};
    }
    if (!op->walk([](halide::CallOp) {
             return WalkResult::interrupt();
           }).wasInterrupted())
      return {};
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return buildLoop(loop);
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return buildBranch(branch, isStep);
    isKnown = false;
    return {};
  }

  ImplicitLocOpBuilder &b;
  Operation *root;
  IRMapping mapping;
  bool isKnown = true;
};

} // namespace

FailureOr<Work> host::buildWork(ImplicitLocOpBuilder &b, Operation *op) {
  return WorkBuilder(b, op).run();
}
