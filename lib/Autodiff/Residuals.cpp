//===- Residuals.cpp - Storing or recomputing -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Residuals.h"
#include "Loops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// Whether computing the results of `op` costs about as much as loading them.
static bool isCheap(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() == 0;
  return isa_and_nonnull<affine::AffineDialect, arith::ArithDialect,
                         math::MathDialect, tensor::TensorDialect>(
      op->getDialect());
}

SmallVector<Value> autodiff::chooseStored(Block &block,
                                          DenseSet<Value> &available,
                                          function_ref<bool(Value)> isNeeded,
                                          function_ref<bool(Value)> canStore) {
  SmallVector<Value> stored;
  for (Operation &op : block.without_terminator()) {
    bool isFree = isCheap(&op);
    if (isFree)
      op.walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          isFree &=
              operand.getParentBlock() != &block || available.contains(operand);
      });
    for (Value result : op.getResults()) {
      if (isFree)
        available.insert(result);
      if (available.contains(result) || !isNeeded(result) || !canStore(result))
        continue;
      stored.push_back(result);
      available.insert(result);
    }
  }
  return stored;
}

namespace {
/// The body of a reverse op, while it still uses values of the forward one.
class Reader {
public:
  /// Whatever is supplied goes after `anchor`, or first if that is null.
  Reader(Block &reverse, Operation *anchor)
      : reverse(reverse), anchor(anchor) {}

  bool needs(Value value) const {
    return llvm::any_of(value.getUses(),
                        [&](OpOperand &use) { return contains(use); });
  }

  void supply(Value value, Value replacement) const {
    value.replaceUsesWithIf(replacement,
                            [&](OpOperand &use) { return contains(use); });
  }

  ImplicitLocOpBuilder getBuilder(Location loc) const {
    return {loc, &reverse, anchor ? ++anchor->getIterator() : reverse.begin()};
  }

  /// Supplies each result in `forward` that is needed, from `load` if that has
  /// it and otherwise from a copy of its op.
  void supplyAll(Block &forward, function_ref<Value(Value)> load) const {
    for (Operation &op : llvm::reverse(forward)) {
      Operation *copy = nullptr;
      for (OpResult result : op.getResults()) {
        if (!needs(result))
          continue;
        Value loaded = load(result);
        if (!loaded && !copy)
          copy = getBuilder(op.getLoc()).clone(op);
        supply(result,
               loaded ? loaded : copy->getResult(result.getResultNumber()));
      }
      if (auto loop = dyn_cast_or_null<scf::ForOp>(copy))
        pruneLoop(loop);
    }
  }

private:
  bool contains(OpOperand &use) const {
    return reverse.findAncestorOpInBlock(*use.getOwner());
  }

  Block &reverse;
  Operation *anchor;
};
} // namespace

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Returns the sizes that the tape of `carried` has room for. Where they might
/// change, the loop checks that they do not.
static FailureOr<SmallVector<OpFoldResult>>
getCarriedSizes(Invariants &invariants, BlockArgument carried) {
  auto sizes = invariants.hoistSizes(carried);
  scf::ForOp loop = invariants.getLoop();
  if (succeeded(sizes))
    return sizes;
  sizes = invariants.hoistSizes(loop.getTiedLoopInit(carried)->get());
  if (failed(sizes) || llvm::any_of(*sizes, isZeroInteger))
    return loop.emitOpError("cannot store a carried value of type ")
           << carried.getType() << " for its adjoint, as it has no fixed size";
  auto b =
      ImplicitLocOpBuilder::atBlockTerminator(loop.getLoc(), loop.getBody());
  requireSizes(b, loop.getTiedLoopYieldedValue(carried)->get(), *sizes,
               "a tensor that the adjoint of a loop needs changes its size "
               "from one iteration to the next");
  return sizes;
}

LogicalResult autodiff::supplyResiduals(scf::ForOp forward, scf::ForOp reverse,
                                        Value count, bool recompute) {
  Block &body = *forward.getBody();
  Invariants invariants(forward);
  bool descends = invariants.runsBackwards();
  Tapes tapes(forward, count, descends);

  ImplicitLocOpBuilder between(forward.getLoc(), reverse);
  Value last = between.createOrFold<arith::SubIOp>(
      count, arith::ConstantIndexOp::create(between, 1));
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(forward.getLoc(), reverse.getBody());
  Value number = arith::SubIOp::create(b, last, reverse.getInductionVar());
  Value induction = buildInductionValue(b, forward, number);
  Value time = descends ? reverse.getInductionVar() : number;
  Reader reader(*reverse.getBody(), b.getInsertionPoint()->getPrevNode());

  struct Stored {
    Value tape;
    SmallVector<OpFoldResult> sizes;
  };
  DenseMap<Value, Stored> stored;
  DenseSet<Value> available = {forward.getInductionVar()};
  // One tape gives a carried value both before and after each iteration.
  auto storeCarried = [&]() -> LogicalResult {
    for (auto [carried, next] : llvm::zip_equal(forward.getRegionIterArgs(),
                                                forward.getYieldedValues())) {
      if (stored.contains(carried) || !reader.needs(carried))
        continue;
      auto sizes = getCarriedSizes(invariants, carried);
      if (failed(sizes))
        return failure();
      auto [before, after] = tapes.recordCarried(between, carried, *sizes);
      stored[carried] = {before, *sizes};
      available.insert(carried);
      if (next.getDefiningOp() && available.insert(next).second)
        stored[next] = {after, *sizes};
    }
    return success();
  };
  auto load = [&](Value value) -> Value {
    auto place = stored.find(value);
    if (place == stored.end())
      return value.getType().isIndex()
                 ? cast_if_present<Value>(invariants.hoist(value))
                 : Value();
    ImplicitLocOpBuilder b = reader.getBuilder(value.getLoc());
    return Tapes::read(b, place->second.tape, time, value.getType(),
                       place->second.sizes);
  };

  if (!recompute) {
    if (failed(storeCarried()))
      return failure();
    for (auto query : llvm::to_vector(body.getOps<tensor::DimOp>()))
      if (invariants.hoist(query.getResult()))
        available.insert(query);
    for (Value value : chooseStored(
             body, available, [&](Value value) { return reader.needs(value); },
             [&](Value value) {
               return succeeded(invariants.hoistSizes(value));
             })) {
      SmallVector<OpFoldResult> sizes = *invariants.hoistSizes(value);
      stored[value] = {tapes.record(value, sizes), sizes};
    }
  }
  reader.supplyAll(body, load);
  // What is computed again may read more carried values.
  if (failed(storeCarried()))
    return failure();
  for (Value carried : forward.getRegionIterArgs())
    if (reader.needs(carried))
      reader.supply(carried, load(carried));
  reader.supply(forward.getInductionVar(), induction);
  tapes.commit();
  return success();
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

scf::IfOp autodiff::widenIf(scf::IfOp op) {
  OpBuilder b(op);
  auto wider = scf::IfOp::create(
      b, op.getLoc(), op.thenYield().getOperandTypes(), op.getCondition());
  wider.getThenRegion().takeBody(op.getThenRegion());
  wider.getElseRegion().takeBody(op.getElseRegion());
  return wider;
}

/// Builds some value of `type`, which nothing will read.
static Value buildFiller(ImplicitLocOpBuilder b, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  SmallVector<Value> sizes(tensor.getNumDynamicDims(),
                           arith::ConstantIndexOp::create(b, 0));
  return tensor::EmptyOp::create(b, type, sizes);
}

void autodiff::supplyResiduals(scf::IfOp forward, scf::IfOp reverse) {
  Block *branches[] = {forward.thenBlock(), forward.elseBlock()};
  Reader readers[] = {{*reverse.thenBlock(), nullptr},
                      {*reverse.elseBlock(), nullptr}};
  DenseMap<Value, unsigned> resultNumbers;
  for (auto [branch, reader] : llvm::zip_equal(branches, readers)) {
    DenseSet<Value> available;
    for (OpOperand &yielded : branch->getTerminator()->getOpOperands())
      if (yielded.get().getParentBlock() == branch &&
          available.insert(yielded.get()).second)
        resultNumbers[yielded.get()] = yielded.getOperandNumber();
    for (Value value : chooseStored(
             *branch, available,
             [&](Value value) { return reader.needs(value); },
             [](Value value) {
               return isa<RankedTensorType>(value.getType()) ||
                      value.getType().isIntOrIndexOrFloat();
             })) {
      resultNumbers[value] = branch->getTerminator()->getNumOperands();
      for (Block *each : branches) {
        auto yield = cast<scf::YieldOp>(each->getTerminator());
        yield.getResultsMutable().append(
            each == branch
                ? value
                : buildFiller({value.getLoc(), yield}, value.getType()));
      }
    }
  }

  scf::IfOp wider = widenIf(forward);
  forward->replaceAllUsesWith(
      wider.getResults().take_front(forward.getNumResults()));
  forward.erase();
  for (auto [branch, reader] : llvm::zip_equal(branches, readers))
    reader.supplyAll(*branch, [&](Value value) -> Value {
      auto number = resultNumbers.find(value);
      return number == resultNumbers.end() ? Value()
                                           : wider.getResult(number->second);
    });
}
