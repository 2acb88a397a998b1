//===- HoistProjections.cpp - Products of many steps at once --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// for t in [0, T):            for first in [0, T) step C:
//   g = b + x[f(t)] w   =>      p = [x[f(first)], ..., x[f(first + C - 1)]] w
//                               for t in [first, min(first + C, T)):
//                                 g = b + p[t - first]
//
// Gathering the rows first costs little beside the product, and serves any
// direction and layout. Where the batch or the length is dynamic, the plain
// loop stays too, and each call takes the one that suits its sizes.

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Loops.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_HOISTPROJECTIONS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Fewer steps do not pay for a product of their own.
static constexpr int64_t kMinSteps = 3;

namespace {

/// A contraction whose only input that varies is a slice of an invariant
/// tensor.
struct Projection {
  linalg::GenericOp op;
  unsigned input;
  View slice;
  /// The scalar ops of the loop that compute the slice's place.
  SetVector<Operation *> place;
  /// Of the slice. The first counts the rows.
  SmallVector<OpFoldResult> sizes;
};

} // namespace

/// Collects the ops that compute `value` from the induction variable alone.
static bool collectPlace(Value value, scf::ForOp loop,
                         SetVector<Operation *> &ops) {
  Operation *op = value.getDefiningOp();
  if (loop.isDefinedOutsideOfLoop(value) || value == loop.getInductionVar() ||
      ops.contains(op))
    return true;
  if (!op || !isPure(op) || op->getNumRegions() ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return collectPlace(operand, loop, ops);
      }))
    return false;
  ops.insert(op);
  return true;
}

static std::optional<Projection> matchProjection(linalg::GenericOp op,
                                                 scf::ForOp loop) {
  if (!isContraction(op))
    return std::nullopt;
  auto varying =
      llvm::filter_to_vector(op.getDpsInputOperands(), [&](OpOperand *input) {
        return !loop.isDefinedOutsideOfLoop(input->get());
      });
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op.getRegion(), captured);
  if (varying.size() != 1 || !llvm::all_of(captured, [&](Value value) {
        return loop.isDefinedOutsideOfLoop(value);
      }))
    return std::nullopt;

  // The steps are stacked along the first dimension of the input and results.
  AffineMap resultMap = op.getIndexingMapsArray().back();
  if (resultMap.getNumResults() == 0)
    return std::nullopt;
  unsigned rows = resultMap.getDimPosition(0);
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (input == varying.front()) {
      if (map.getNumResults() == 0 ||
          map.getResult(0) != resultMap.getResult(0))
        return std::nullopt;
      map = map.dropResult(0);
    }
    if (map.isFunctionOfDim(rows))
      return std::nullopt;
  }

  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value input = varying.front()->get();
  Projection found{
      op, varying.front()->getOperandNumber(),
      View{input, b.getMultiDimIdentityMap(op.getRank(varying.front()))}};
  while (!loop.isDefinedOutsideOfLoop(found.slice.source))
    if (!found.slice.stepBack())
      return std::nullopt;
  found.sizes = getSizes(b, input);
  auto isInvariant = [&](OpFoldResult size) {
    return isa<Attribute>(size) ||
           loop.isDefinedOutsideOfLoop(cast<Value>(size));
  };
  if (!isa<TensorType>(found.slice.source.getType()) ||
      !llvm::all_of(found.sizes, isInvariant) ||
      !ShapedType::isStaticShape(
          op.getShape(op.getDpsInitOperand(0)).drop_front()) ||
      !llvm::all_of(found.slice.symbols, [&](Value symbol) {
        return collectPlace(symbol, loop, found.place);
      }))
    return std::nullopt;
  return found;
}

/// Returns the bytes of the inputs of `op` that `loop` does not change.
static int64_t countWeightBytes(linalg::GenericOp op, scf::ForOp loop,
                                const Processor &processor) {
  int64_t bytes = 0;
  for (Value input : op.getDpsInputs())
    if (auto type = dyn_cast<ShapedType>(input.getType());
        type && loop.isDefinedOutsideOfLoop(input))
      bytes +=
          type.hasStaticShape()
              ? type.getNumElements() * getElementBytes(type.getElementType())
              : processor.l1Bytes;
  return bytes;
}

/// Returns the rows with which a step of `loop` reuses each weight enough. The
/// further away the weights are, the more it takes.
static int64_t getTallBatch(scf::ForOp loop, const Processor &processor) {
  int64_t bytes = 0;
  for (linalg::GenericOp op : loop.getOps<linalg::GenericOp>())
    if (isContraction(op))
      bytes += countWeightBytes(op, loop, processor);
  if (bytes > 6 * processor.l2Bytes)
    return 24;
  return bytes > processor.l2Bytes * 5 / 4 ? 13 : 4;
}

/// Builds `height` rows of the inputs, step after step from `first` on. The
/// steps past the loop's end repeat its last one.
static Value gatherSteps(ImplicitLocOpBuilder &b, scf::ForOp loop,
                         Projection &projection, Value first, Value height) {
  Value source = projection.slice.source;
  Value zero = arith::ConstantIndexOp::create(b, 0),
        one = arith::ConstantIndexOp::create(b, 1);
  Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), one);
  // A check in the loop may guard the slice, and now comes too late.
  auto checks = loop.getOps<cf::AssertOp>();
  SmallVector<Value> limits(projection.slice.map.getNumResults());
  for (auto [dim, index] : llvm::enumerate(projection.slice.map.getResults())) {
    bool moves = llvm::any_of(
        llvm::seq<unsigned>(projection.slice.symbols.size()),
        [&](unsigned symbol) { return index.isFunctionOfSymbol(symbol); });
    if (checks.empty() || !moves)
      continue;
    Value size =
        getValueOrCreateConstantIndexOp(b, b.getLoc(), getSize(b, source, dim));
    limits[dim] = b.createOrFold<arith::SubIOp>(size, one);
    cf::AssertOp::create(
        b, b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sgt, size, zero),
        (*checks.begin()).getMsg());
  }

  SmallVector<OpFoldResult> sizes = projection.sizes;
  Value rows = getValueOrCreateConstantIndexOp(
      b, b.getLoc(), std::exchange(sizes.front(), getAsOpFoldResult(height)));
  return buildGenerate(
      b, sizes, [&](ImplicitLocOpBuilder &inner, ValueRange at) {
        IRMapping mapping;
        Value step = arith::AddIOp::create(
            inner, first, inner.createOrFold<arith::DivSIOp>(at.front(), rows));
        mapping.map(loop.getInductionVar(),
                    arith::MinSIOp::create(inner, step, last).getResult());
        for (Operation *op : projection.place)
          inner.clone(*op, mapping);
        SmallVector<Value> operands(at);
        operands.front() = inner.createOrFold<arith::RemSIOp>(at.front(), rows);
        for (Value symbol : projection.slice.symbols)
          operands.push_back(mapping.lookupOrDefault(symbol));
        auto indexes = *affine::expandAffineMap(inner, inner.getLoc(),
                                                projection.slice.map, operands);
        for (auto [index, limit] : llvm::zip_equal(indexes, limits))
          if (limit)
            index = arith::MaxSIOp::create(
                inner, arith::MinSIOp::create(inner, index, limit), zero);
        return tensor::ExtractOp::create(inner, source, indexes).getResult();
      });
}

/// Computes the projection for `steps` steps, and makes the loop read that.
static void hoist(ImplicitLocOpBuilder &b, scf::ForOp loop,
                  Projection &projection, Value first, Value steps) {
  linalg::GenericOp op = projection.op;
  b.setLoc(op.getLoc());
  OpFoldResult rows = projection.sizes.front();
  Value height = b.createOrFold<arith::MulIOp>(
      steps, getValueOrCreateConstantIndexOp(b, b.getLoc(), rows));
  // With whole tiles, one height of tile serves every chunk.
  if (!getConstantIntValue(height)) {
    Value tile = arith::ConstantIndexOp::create(b, kMaxDynamicHeight);
    height = arith::MulIOp::create(
        b, arith::CeilDivUIOp::create(b, height, tile), tile);
  }
  SmallVector<Value> operands(op.getDpsInputs());
  Value stacked = operands[projection.input] =
      gatherSteps(b, loop, projection, first, height);
  for (Type result : op->getResultTypes()) {
    auto type = cast<ShapedType>(result);
    SmallVector<OpFoldResult> sizes = {getSize(b, stacked, 0)};
    llvm::append_range(
        sizes,
        getAsIndexOpFoldResult(b.getContext(), type.getShape().drop_front()));
    operands.push_back(buildFill(
        b, sizes,
        arith::ConstantOp::create(b, b.getZeroAttr(type.getElementType()))));
  }
  Operation *product = clone(
      b, op, ValueRange(operands).take_back(op->getNumResults()).getTypes(),
      operands);

  ImplicitLocOpBuilder inside(op.getLoc(), op);
  Value offset = inside.createOrFold<arith::MulIOp>(
      inside.createOrFold<arith::SubIOp>(loop.getInductionVar(), first),
      getValueOrCreateConstantIndexOp(inside, op.getLoc(), rows));
  for (auto [index, result] : llvm::enumerate(op->getResults())) {
    Value step = buildSlice(inside, product->getResult(index), 0, offset, rows);
    Value sum = buildMap(inside, {op.getDpsInits()[index], step},
                         [&](OpBuilder &inner, ValueRange in) {
                           return clone(inner, getAccumulation(op, index),
                                        in.front().getType(), in)
                               ->getResult(0);
                         });
    result.replaceAllUsesWith(
        inside.createOrFold<tensor::CastOp>(result.getType(), sum));
  }
  op.erase();
}

static Value buildTrips(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  return b.createOrFold<arith::SubIOp>(loop.getUpperBound(),
                                       loop.getLowerBound());
}

/// Returns the steps of a chunk of at most `chunkRows` rows. They do not depend
/// on the length of a longer loop, so neither does the workspace.
static Value buildChunkSteps(ImplicitLocOpBuilder &b, scf::ForOp loop,
                             Value rows, int64_t chunkRows) {
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value steps = b.createOrFold<arith::DivUIOp>(
      arith::ConstantIndexOp::create(b, chunkRows),
      b.createOrFold<arith::MaxSIOp>(rows, one));
  if (Value trips = buildTrips(b, loop); getConstantIntValue(trips))
    steps = b.createOrFold<arith::MinSIOp>(steps, trips);
  return b.createOrFold<arith::MaxSIOp>(steps, one);
}

static void hoistFrom(scf::ForOp loop, MutableArrayRef<Projection> projections,
                      Value steps) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  std::optional<int64_t> trips = getConstantIntValue(buildTrips(b, loop)),
                         most = getConstantIntValue(steps);
  auto chunks = scf::ForOp::create(
      b, loop.getLowerBound(), loop.getUpperBound(), steps, loop.getInitArgs(),
      [](OpBuilder &, Location, Value, ValueRange) {});
  loop->replaceAllUsesWith(chunks);
  b.setInsertionPointToStart(chunks.getBody());
  Value first = chunks.getInductionVar();
  if (!trips || !most || *trips % *most)
    steps = arith::MinSIOp::create(
        b, steps, arith::SubIOp::create(b, loop.getUpperBound(), first));
  for (Projection &projection : projections)
    hoist(b, loop, projection, first, steps);

  Value end = arith::AddIOp::create(b, first, steps);
  loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
  loop.setLowerBound(first);
  loop.setUpperBound(end);
  loop.getInitArgsMutable().assign(chunks.getRegionIterArgs());
}

/// Returns whether a call's sizes are those at which hoisting pays.
static Value buildIsWorthwhile(ImplicitLocOpBuilder &b, scf::ForOp loop,
                               Value rows, int64_t tallBatch) {
  auto compare = [&](arith::CmpIPredicate predicate, Value size, int64_t n) {
    return b.createOrFold<arith::CmpIOp>(predicate, size,
                                         arith::ConstantIndexOp::create(b, n));
  };
  Value isLow = compare(arith::CmpIPredicate::slt, rows, tallBatch);
  Value isLong =
      compare(arith::CmpIPredicate::sge, buildTrips(b, loop), kMinSteps);
  return b.createOrFold<arith::AndIOp>(isLow, isLong);
}

/// Runs `loop` only under `condition`, and otherwise a copy of it.
static void keepCopy(scf::ForOp loop, Value condition) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto branch = scf::IfOp::create(b, loop.getResultTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, b.clone(*loop)->getResults());
  b.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
}

static void rewrite(scf::ForOp loop, MutableArrayRef<Projection> projections,
                    int64_t chunkRows, int64_t tallBatch) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value rows = getValueOrCreateConstantIndexOp(
      b, b.getLoc(), projections.front().sizes.front());
  Value condition = buildIsWorthwhile(b, loop, rows, tallBatch);
  if (matchPattern(condition, m_Zero()) || matchPattern(rows, m_Zero()))
    return;
  Value steps = buildChunkSteps(b, loop, rows, chunkRows);
  // Copies of copies would grow exponentially with the nesting.
  if (isInnermost(loop) && !matchPattern(condition, m_Constant()))
    keepCopy(loop, condition);
  hoistFrom(loop, projections, steps);
}

namespace {

struct HoistProjections final
    : mx::impl::HoistProjectionsBase<HoistProjections> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    if (failed(processor))
      return signalPassFailure();
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) {
      if (chunkRows > 0 && loop.getInductionVar().getType().isIndex() &&
          matchPattern(loop.getStep(), m_One()))
        loops.push_back(loop);
    });
    for (scf::ForOp loop : loops) {
      SmallVector<Projection, 0> projections;
      for (linalg::GenericOp op : loop.getOps<linalg::GenericOp>())
        if (std::optional<Projection> found = matchProjection(op, loop);
            found &&
            countWeightBytes(op, loop, *processor) > processor->l1Bytes / 4)
          projections.push_back(std::move(*found));
      if (!projections.empty())
        rewrite(loop, projections, chunkRows, getTallBatch(loop, *processor));
    }
  }
};

} // namespace
