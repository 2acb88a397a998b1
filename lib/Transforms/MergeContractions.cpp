//===- MergeContractions.cpp - Merges sibling contractions ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OuterProducts.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Machine/CostModel.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_MERGECONTRACTIONS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// More results would leave too few registers for rows.
static constexpr size_t kMaxResults = 4;
static constexpr int64_t kMinRows = 4;
/// How many ops apart siblings may stand, which keeps the search linear.
static constexpr int kMaxDistance = 200;

static bool isCandidate(linalg::GenericOp op) {
  return op && op->getNumResults() == 1 && op.getNumDpsInputs() == 2 &&
         isContraction(op);
}

/// Returns whether the ops do the same with the same `shared` input.
static bool areSiblings(linalg::GenericOp a, linalg::GenericOp b,
                        unsigned shared) {
  return a->getOperand(shared) == b->getOperand(shared) &&
         a->getOperandTypes() == b->getOperandTypes() &&
         a.getIndexingMaps() == b.getIndexingMaps() &&
         a.getIteratorTypes() == b.getIteratorTypes() &&
         a->getDiscardableAttrDictionary() ==
             b->getDiscardableAttrDictionary() &&
         OperationEquivalence::isRegionEquivalentTo(
             &a.getRegion(), &b.getRegion(),
             OperationEquivalence::IgnoreLocations);
}

/// Returns whether the results have one shape, because every dynamic size of
/// the loops is one of the shared input's.
static bool sharesSizes(linalg::GenericOp op, unsigned shared) {
  AffineMap map = op.getIndexingMapsArray()[shared];
  return llvm::all_of(llvm::enumerate(getStaticLoopSizes(op)), [&](auto loop) {
    return ShapedType::isStatic(loop.value()) ||
           map.getResultPosition(
               getAffineDimExpr(loop.index(), op.getContext()));
  });
}

/// Moves what `op` needs above the first of `group`, unless it needs a member.
static LogicalResult moveOperandsAbove(Operation *op,
                                       ArrayRef<linalg::GenericOp> group) {
  Operation *first = group.front();
  SetVector<Operation *> needed;
  needed.insert(op);
  for (size_t next = 0; next < needed.size(); ++next) {
    SetVector<Value> inputs(llvm::from_range, needed[next]->getOperands());
    getUsedValuesDefinedAbove(needed[next]->getRegions(), inputs);
    for (Value input : inputs) {
      Operation *producer = input.getDefiningOp();
      if (llvm::is_contained(group, producer))
        return failure();
      if (producer && producer->getBlock() == first->getBlock() &&
          first->isBeforeInBlock(producer))
        needed.insert(producer);
    }
  }
  for (Operation &between : llvm::make_early_inc_range(
           llvm::make_range(++first->getIterator(), op->getIterator())))
    if (needed.contains(&between))
      between.moveBefore(first);
  return success();
}

/// Builds one op with the inputs (shared, w0, w1, ...) and every result.
static void merge(ArrayRef<linalg::GenericOp> group, unsigned shared) {
  linalg::GenericOp first = group.front();
  SmallVector<AffineMap> old = first.getIndexingMapsArray(),
                         maps = {old[shared]};
  maps.append(group.size(), old[1 - shared]);
  maps.append(group.size(), old[2]);
  SmallVector<Value> inputs = {first->getOperand(shared)}, inits;
  SmallVector<Location> locations;
  for (linalg::GenericOp op : group) {
    inputs.push_back(op->getOperand(1 - shared));
    inits.push_back(op->getOperand(2));
    locations.push_back(op.getLoc());
  }

  IRRewriter rewriter(first);
  auto merged = linalg::GenericOp::create(
      rewriter, rewriter.getFusedLoc(locations), ValueRange(inits).getTypes(),
      inputs, inits, maps, first.getIteratorTypesArray(),
      [&](OpBuilder &b, Location loc, ValueRange in) {
        SmallVector<Value> sums;
        Block *body = first.getBody();
        for (size_t index : llvm::seq(group.size())) {
          IRMapping mapping;
          mapping.map(body->getArgument(shared), in[0]);
          mapping.map(body->getArgument(1 - shared), in[1 + index]);
          mapping.map(body->getArgument(2), in[inputs.size() + index]);
          for (Operation &op : body->without_terminator())
            b.clone(op, mapping);
          sums.push_back(mapping.lookup(body->getTerminator()->getOperand(0)));
        }
        linalg::YieldOp::create(b, loc, sums);
      },
      llvm::to_vector(first->getDiscardableAttrs()));
  for (auto [op, result] : llvm::zip_equal(group, merged->getResults()))
    rewriter.replaceOp(op, result);
}

/// Returns `first` and the later ops that can be computed with it.
static SmallVector<linalg::GenericOp> findSiblings(linalg::GenericOp first,
                                                   unsigned shared) {
  SmallVector<linalg::GenericOp> group = {first};
  if (first->getOperand(shared).hasOneUse() || !sharesSizes(first, shared))
    return group;
  // A tile reuses both inputs already, and would only read more of them.
  if (sumsOuterProducts(first))
    return group;
  // Nothing moves above a check that may be guarding it.
  Operation *op = first->getNextNode();
  for (int distance = 0; op && distance < kMaxDistance &&
                         group.size() < kMaxResults && isMemoryEffectFree(op);
       op = op->getNextNode(), ++distance)
    if (auto other = dyn_cast<linalg::GenericOp>(op);
        isCandidate(other) && areSiblings(first, other, shared) &&
        succeeded(moveOperandsAbove(other, group)))
      group.push_back(other);
  return group;
}

namespace {

struct MergeContractions final
    : mx::impl::MergeContractionsBase<MergeContractions> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    if (failed(processor))
      return signalPassFailure();
    SmallVector<linalg::GenericOp> candidates;
    getOperation().walk([&](linalg::GenericOp op) {
      if (isCandidate(op))
        candidates.push_back(op);
    });
    DenseSet<Operation *> merged;
    for (linalg::GenericOp op : candidates) {
      for (unsigned shared = 0; shared < 2 && !merged.contains(op); ++shared) {
        SmallVector<linalg::GenericOp> group = findSiblings(op, shared);
        if (group.size() == 1)
          continue;
        merged.insert_range(group);
        if (fits(*processor, {kMinRows, 1, std::ssize(group), 1}, {kMinRows})) {
          merge(group, shared);
        } else {
          merge(ArrayRef(group).take_front(group.size() / 2), shared);
          merge(ArrayRef(group).drop_front(group.size() / 2), shared);
        }
      }
    }
  }
};

} // namespace
