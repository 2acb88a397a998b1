//===- LoopRule.cpp - Derivatives of scf.for ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoopRule.h"
#include "Loops.h"
#include "Residuals.h"
#include "Sinking.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// Marks the outer loop of `addCheckpoints`.
static constexpr StringLiteral kRecomputeAttr = "mx.recompute";
/// Marks the insertions that were outputs before `addCheckpoints`.
static constexpr StringLiteral kOutputAttr = "mx.output";

SmallVector<Value> autodiff::getActiveCaptures(Operation *op,
                                               const Sweep &sweep) {
  SetVector<Value> above;
  getUsedValuesDefinedAbove(op->getRegions(), above);
  return llvm::filter_to_vector(
      above, [&](Value value) { return sweep.isActive(value); });
}

/// Returns the carried values that need a derivative in some iteration.
static SmallVector<unsigned> getActiveCarried(scf::ForOp loop,
                                              const Sweep &sweep) {
  return llvm::filter_to_vector(
      llvm::seq(loop.getNumResults()), [&](unsigned number) {
        return sweep.isActive(loop.getRegionIterArg(number)) ||
               sweep.isActive(loop.getResult(number));
      });
}

LogicalResult autodiff::buildLoopTangent(scf::ForOp loop, Tangents &tangents) {
  ImplicitLocOpBuilder &b = tangents.getBuilder();
  b.setInsertionPoint(loop);
  SmallVector<unsigned> active = getActiveCarried(loop, tangents);
  unsigned first = loop.getNumResults();
  scf::ForOp wider =
      widenLoop(loop, llvm::map_to_vector(active, [&](unsigned number) {
                  Value init = loop.getInitArgs()[number];
                  return init.getDefiningOp<tensor::EmptyOp>()
                             ? init
                             : tangents.getOrZero(init);
                }));
  Operation *yield = wider.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  tangents.replaceOp(loop, wider);

  for (auto [place, number] : llvm::enumerate(active)) {
    tangents.set(wider.getRegionIterArg(number),
                 wider.getRegionIterArg(first + place));
    tangents.set(wider.getResult(number), wider.getResult(first + place));
  }
  if (failed(tangents.sweep(*wider.getBody())))
    return failure();
  for (auto [place, number] : llvm::enumerate(active))
    yield->setOperand(first + place,
                      tangents.getOrZero(yield->getOperand(number)));
  return success();
}

/// Returns the insertion that makes a carried tensor an output: each iteration
/// writes a slice of its own, nothing reads it, and its initial value is not
/// active. The adjoint of an output is only ever read.
static tensor::InsertSliceOp matchOutput(Invariants &invariants,
                                         unsigned number, bool isInitActive) {
  scf::ForOp loop = invariants.getLoop();
  Value carried = loop.getRegionIterArg(number);
  auto insert =
      loop.getYieldedValues()[number].getDefiningOp<tensor::InsertSliceOp>();
  if (insert && insert->removeAttr(kOutputAttr))
    return insert;
  auto onlyMeasures = [&](Operation *user) {
    return user == insert || isa<tensor::DimOp>(user);
  };
  if (insert && !isInitActive && insert.getDest() == carried &&
      insert.getSource() != carried && insert->hasOneUse() &&
      llvm::all_of(carried.getUsers(), onlyMeasures) &&
      invariants.getWalk(insert))
    return insert;
  return {};
}

/// The reverse loop carries the adjoints of what the forward one carries, and
/// the running sums for what it captures.
LogicalResult autodiff::buildLoopAdjoint(scf::ForOp loop, ValueRange seeds,
                                         Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  bool recompute = bool(loop->removeAttr(kRecomputeAttr));
  ImplicitLocOpBuilder before(loop.getLoc(), loop);
  Value count = buildTripCount(before, loop);
  Invariants invariants(loop);

  SmallVector<std::pair<tensor::InsertSliceOp, unsigned>> outputs;
  SmallVector<unsigned> states;
  SmallVector<Value> inits, primals;
  for (unsigned number : getActiveCarried(loop, adjoints)) {
    if (auto insert =
            matchOutput(invariants, number,
                        adjoints.isActive(loop.getInitArgs()[number]))) {
      if (seeds[number])
        outputs.emplace_back(insert, number);
      continue;
    }
    states.push_back(number);
    primals.push_back(loop.getRegionIterArg(number));
    bool keepsSizes = succeeded(invariants.hoistSizes(primals.back()));
    inits.push_back(
        seeds[number] ? seeds[number]
                      : buildZeroLike(b, keepsSizes ? loop.getInitArgs()[number]
                                                    : loop.getResult(number)));
  }
  SmallVector<Value> captured = getActiveCaptures(loop, adjoints);
  for (Value value : captured) {
    primals.push_back(value);
    inits.push_back(adjoints.getOrZero(value));
  }

  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  auto reverse =
      scf::ForOp::create(b, zero, count, one, inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(reverse.getBody());
    ValueRange carried = reverse.getRegionIterArgs();
    for (auto [value, sum] :
         llvm::zip_equal(captured, carried.drop_front(states.size())))
      adjoints.set(value, sum);
    for (auto [number, seed] : llvm::zip_first(states, carried))
      adjoints.add(loop.getYieldedValues()[number], seed);
    for (auto [insert, number] : outputs)
      adjoints.add(
          insert.getSource(),
          Slice::of(insert).extract(b, seeds[number], insert.getSourceType()));
    if (failed(adjoints.sweep(*loop.getBody())))
      return failure();
    scf::YieldOp::create(b, llvm::map_to_vector(primals, [&](Value primal) {
                           Value adjoint = adjoints.getOrZero(primal);
                           adjoints.set(primal, {});
                           return adjoint;
                         }));
  }

  // An op holds on to the results that matter, while the loop is rebuilt.
  SmallVector<Value> targets, results;
  for (auto [place, result] : llvm::enumerate(reverse.getResults())) {
    Value target = place < states.size() ? loop.getInitArgs()[states[place]]
                                         : primals[place];
    if (!adjoints.isActive(target))
      continue;
    targets.push_back(target);
    results.push_back(result);
  }
  for (auto [insert, number] : outputs) {
    targets.push_back(loop.getInitArgs()[number]);
    results.push_back(seeds[number]);
  }
  auto holder = UnrealizedConversionCastOp::create(b, b.getNoneType(), results);
  reverse = pruneLoop(reverse);
  if (failed(supplyResiduals(loop, reverse, count, recompute)))
    return failure();
  if (!recompute)
    sinkAccumulations(reverse);
  for (auto [target, result] : llvm::zip_equal(targets, holder.getOperands()))
    adjoints.add(target, result);
  holder.erase();
  return success();
}

void autodiff::addCheckpoints(scf::ForOp loop, const Activity &activity) {
  Invariants invariants(loop);
  if (llvm::any_of(loop.getRegionIterArgs(), [&](Value carried) {
        return failed(invariants.hoistSizes(carried));
      })) {
    emitWarning(loop.getLoc(),
                "this loop takes no checkpoints, because what it "
                "carries may change its size");
    return;
  }
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  for (auto [number, init] : llvm::enumerate(loop.getInitArgs()))
    if (activity.contains(loop.getResult(number)))
      if (auto insert =
              matchOutput(invariants, number, activity.contains(init)))
        insert->setAttr(kOutputAttr, b.getUnitAttr());

  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value count = buildTripCount(b, loop);
  Value real = b.createOrFold<arith::SIToFPOp>(
      b.getF64Type(),
      b.createOrFold<arith::IndexCastOp>(b.getI64Type(), count));
  Value root = b.createOrFold<arith::FPToSIOp>(
      b.getI64Type(), b.createOrFold<math::SqrtOp>(real));
  Value length = b.createOrFold<arith::AddIOp>(
      b.createOrFold<arith::IndexCastOp>(b.getIndexType(), root), one);

  auto outer = scf::ForOp::create(b, zero, count, length, loop.getInitArgs());
  outer->setAttr(kRecomputeAttr, b.getUnitAttr());
  loop->replaceAllUsesWith(outer);
  b.setInsertionPointToStart(outer.getBody());
  Value start = outer.getInductionVar();
  Value steps =
      arith::MinSIOp::create(b, length, arith::SubIOp::create(b, count, start));
  auto inner =
      scf::ForOp::create(b, zero, steps, one, outer.getRegionIterArgs());
  scf::YieldOp::create(b, inner.getResults());

  b.setInsertionPointToStart(inner.getBody());
  SmallVector<Value> arguments = {buildInductionValue(
      b, loop, arith::AddIOp::create(b, start, inner.getInductionVar()))};
  llvm::append_range(arguments, inner.getRegionIterArgs());
  IRRewriter rewriter(b);
  rewriter.mergeBlocks(loop.getBody(), inner.getBody(), arguments);
  rewriter.eraseOp(loop);
}
