//===- Sinking.cpp - Moving work below a loop -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Sinking.h"
#include "Loops.h"

#include "mlir/Transforms/RegionUtils.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// How many ops deep an operand is followed out of the loop. Beyond that it is
/// stored.
static constexpr unsigned kMaxDepth = 32;

namespace {
/// The values that a tensor takes in all the iterations.
struct Series {
  Value tensor;
  /// None if it is the same in all.
  std::optional<unsigned> timeDim;
};

class Sinker {
public:
  explicit Sinker(scf::ForOp loop)
      : loop(loop), count(loop.getUpperBound()), invariants(loop),
        descends(invariants.runsBackwards()), tapes(loop, count, descends),
        b(loop.getLoc(), loop.getContext()) {}

  void run();

private:
  SmallVector<Operation *> matchChain(unsigned number);
  Value matchSum(Operation *op);
  Value matchSliceUpdate(Operation *op);
  bool canRepeat(linalg::LinalgOp op);
  std::optional<Invariants::Walk> getWalk(OffsetSizeAndStrideOpInterface op,
                                          const llvm::SmallBitVector &dropped);

  Series getSeries(Value tensor, unsigned depth);
  Series buildSeries(Value tensor, unsigned depth);
  Value getLeadingSeries(Value tensor, unsigned depth);
  Value repeat(linalg::LinalgOp op, Series init, unsigned depth);
  Value sinkSliceUpdate(tensor::InsertSliceOp op, Value total);

  scf::ForOp loop;
  Value count;
  Invariants invariants;
  bool descends;
  Tapes tapes;
  /// Builds after the loop.
  ImplicitLocOpBuilder b;
  /// The ops that stay in the loop.
  DenseSet<Operation *> recurrence;
  DenseMap<Value, Series> series;
};
} // namespace

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

/// Whether `op` can be given one more loop, over time.
bool Sinker::canRepeat(linalg::LinalgOp op) {
  if (op->getNumResults() != 1 || op.hasIndexSemantics() || !isPure(op))
    return false;
  SetVector<Value> scalars;
  getUsedValuesDefinedAbove(op->getRegions(), scalars);
  for (Value operand : op->getOperands()) {
    if (!isa<TensorType>(operand.getType()))
      scalars.insert(operand);
    else if (failed(invariants.hoistSizes(operand)))
      return false;
  }
  return llvm::all_of(scalars, [&](Value x) { return invariants.hoist(x); });
}

/// Returns how a slice moves, if that is with the tapes and along a dimension
/// that it drops.
std::optional<Invariants::Walk>
Sinker::getWalk(OffsetSizeAndStrideOpInterface op,
                const llvm::SmallBitVector &dropped) {
  std::optional<Invariants::Walk> walk = invariants.getWalk(op);
  if (walk && walk->descends == descends && dropped.test(walk->dim))
    return walk;
  return std::nullopt;
}

/// Matches `total += sum(...)`, and returns the total if nothing else reads it.
Value Sinker::matchSum(Operation *op) {
  auto sum = dyn_cast<linalg::LinalgOp>(op);
  if (!sum || !sum.getNumReductionLoops() || !sum.getNumDpsInputs() ||
      !getSummand(sum) || !canRepeat(sum))
    return {};
  Value total = sum.getDpsInits()[0];
  return total.hasOneUse() ? total : Value();
}

/// Matches `total[t] += part`, as `Slice::add` builds it, and returns the total
/// if nothing else reads it.
Value Sinker::matchSliceUpdate(Operation *op) {
  auto insert = dyn_cast<tensor::InsertSliceOp>(op);
  auto sum = insert ? insert.getSource().getDefiningOp<linalg::GenericOp>()
                    : linalg::GenericOp();
  if (!sum || !sum->hasOneUse() || sum.getNumDpsInputs() != 1 ||
      getSummand(sum) != sum.getBody()->getArgument(0) ||
      !llvm::all_of(sum.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }) ||
      !canRepeat(sum))
    return {};
  auto old = sum.getDpsInits()[0].getDefiningOp<tensor::ExtractSliceOp>();
  if (!old || !old->hasOneUse() || old.getSource() != insert.getDest() ||
      !insert.isSameAs(old, isEqualConstantIntOrValue) ||
      !insert.getDest().hasNUses(2) ||
      !getWalk(insert, insert.getDroppedDims()))
    return {};
  return insert.getDest();
}

/// Returns the additions that make up a carried value, last first, or nothing
/// if the loop does anything else with it.
SmallVector<Operation *> Sinker::matchChain(unsigned number) {
  Value total = loop.getYieldedValues()[number];
  if (!total.hasOneUse())
    return {};
  SmallVector<Operation *> chain;
  while (total != loop.getRegionIterArg(number)) {
    Operation *op = total.getDefiningOp();
    if (!op || op->getBlock() != loop.getBody())
      return {};
    total = isa<linalg::LinalgOp>(op) ? matchSum(op) : matchSliceUpdate(op);
    if (!total)
      return {};
    chain.push_back(op);
  }
  return chain;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// Builds `op` with a loop over time. That loop is summed over, unless `init`
/// has time as its first dimension.
Value Sinker::repeat(linalg::LinalgOp op, Series init, unsigned depth) {
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  unsigned timeLoop =
      init.timeDim ? 0
                   : llvm::find(iterators, utils::IteratorType::reduction) -
                         iterators.begin();
  iterators.insert(iterators.begin() + timeLoop,
                   init.timeDim ? utils::IteratorType::parallel
                                : utils::IteratorType::reduction);

  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  auto addMap = [&](OpOperand *operand, Series values) {
    AffineMap map = op.getMatchingIndexingMap(operand).shiftDims(1, timeLoop);
    maps.push_back(
        values.timeDim
            ? map.insertResult(b.getAffineDimExpr(timeLoop), *values.timeDim)
            : map);
  };
  bool hasTime = init.timeDim.has_value();
  for (OpOperand *operand : op.getDpsInputOperands()) {
    Series values = getSeries(operand->get(), depth + 1);
    // Some operand has to give the number of iterations.
    if (!hasTime && !values.timeDim &&
        operand->getOperandNumber() + 1 == op.getNumDpsInputs())
      values = {getLeadingSeries(operand->get(), depth + 1), 0};
    hasTime |= values.timeDim.has_value();
    inputs.push_back(values.tensor);
    addMap(operand, values);
  }
  addMap(op.getDpsInitOperand(0), init);

  auto generic =
      linalg::GenericOp::create(b, op.getLoc(), init.tensor.getType(), inputs,
                                init.tensor, maps, iterators);
  IRMapping mapping;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    mapping.map(use->get(), cast<Value>(invariants.hoist(use->get())));
  });
  op->getRegion(0).cloneInto(&generic.getRegion(), mapping);
  return generic.getResult(0);
}

Series Sinker::buildSeries(Value tensor, unsigned depth) {
  if (OpFoldResult same = invariants.hoist(tensor))
    return {cast<Value>(same)};
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<OpFoldResult> sizes = *invariants.hoistSizes(tensor);
  auto withTime = [&](unsigned dim) {
    SmallVector<OpFoldResult> all = sizes;
    all.insert(all.begin() + dim, getAsOpFoldResult(count));
    return all;
  };

  auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>();
  if (slice && loop.isDefinedOutsideOfLoop(slice.getSource())) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    if (std::optional<Invariants::Walk> walk = getWalk(slice, dropped)) {
      dropped.resize(walk->dim);
      unsigned dim = walk->dim - dropped.count();
      return {
          invariants.getCovered(slice, *walk, count)
              .extract(b, slice.getSource(),
                       type.clone(decomposeMixedValues(withTime(dim)).first)),
          dim};
    }
  }

  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  if (tensor.getDefiningOp<linalg::FillOp>() && canRepeat(op))
    return {buildFill(b, withTime(0),
                      cast<Value>(invariants.hoist(op->getOperand(0)))),
            0};
  if (op && !recurrence.contains(op) && depth < kMaxDepth && canRepeat(op)) {
    Value init = op.getDpsInits()[0];
    if (init.getDefiningOp<tensor::EmptyOp>())
      init = tensor::EmptyOp::create(b, withTime(0), type.getElementType());
    else
      init = getLeadingSeries(init, depth + 1);
    return {repeat(op, {init, 0}, depth), 0};
  }
  return {tapes.record(tensor, sizes), 0};
}

Series Sinker::getSeries(Value tensor, unsigned depth) {
  if (!series.contains(tensor)) {
    Series built = buildSeries(tensor, depth);
    series[tensor] = built;
  }
  return series[tensor];
}

/// Returns the series of `tensor`, with time as its first dimension.
Value Sinker::getLeadingSeries(Value tensor, unsigned depth) {
  Series values = getSeries(tensor, depth);
  if (values.timeDim == 0u)
    return values.tensor;
  SmallVector<OpFoldResult> sizes = *invariants.hoistSizes(tensor);
  sizes.insert(sizes.begin(), getAsOpFoldResult(count));
  AffineMap map = b.getMultiDimIdentityMap(sizes.size()).dropResult(0);
  if (values.timeDim)
    map = map.insertResult(b.getAffineDimExpr(0), *values.timeDim);
  return buildMap(b, sizes, values.tensor, map,
                  [](ImplicitLocOpBuilder &, ValueRange in) { return in[0]; });
}

Value Sinker::sinkSliceUpdate(tensor::InsertSliceOp op, Value total) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Invariants::Walk walk = *getWalk(op, dropped);
  Value parts = getLeadingSeries(op.getSource().getDefiningOp()->getOperand(0),
                                 /*depth=*/0);
  dropped.resize(walk.dim);
  if (unsigned dim = walk.dim - dropped.count()) {
    // Time goes where the total has it.
    SmallVector<OpFoldResult> sizes = getSizes(b, parts);
    std::rotate(sizes.begin(), sizes.begin() + 1, sizes.begin() + dim + 1);
    AffineMap map = b.getMultiDimIdentityMap(sizes.size())
                        .dropResult(dim)
                        .insertResult(b.getAffineDimExpr(dim), 0);
    parts =
        buildMap(b, sizes, parts, map,
                 [](ImplicitLocOpBuilder &, ValueRange in) { return in[0]; });
  }
  return invariants.getCovered(op, walk, count).add(b, parts, total);
}

void Sinker::run() {
  SmallVector<SmallVector<Operation *>> chains;
  BitVector stays(loop.getNumResults());
  for (unsigned number : llvm::seq(loop.getNumResults())) {
    chains.push_back(matchChain(number));
    stays[number] = chains.back().empty();
  }
  if (stays.all())
    return;
  recurrence = findLiveOps(loop, stays);

  b.setInsertionPointAfter(loop);
  for (auto [chain, init, result] :
       llvm::zip_equal(chains, loop.getInitArgs(), loop.getResults())) {
    if (chain.empty())
      continue;
    Value total = init;
    for (Operation *op : llvm::reverse(chain))
      total = isa<linalg::LinalgOp>(op)
                  ? repeat(cast<linalg::LinalgOp>(op), {total}, /*depth=*/0)
                  : sinkSliceUpdate(cast<tensor::InsertSliceOp>(op), total);
    result.replaceAllUsesWith(total);
  }
  pruneLoop(tapes.commit());
}

void autodiff::sinkAccumulations(scf::ForOp loop) { Sinker(loop).run(); }
