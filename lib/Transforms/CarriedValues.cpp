//===- CarriedValues.cpp - Simplifies what loops carry --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Each pattern leaves an argument of the loop unused, and upstream's
// canonicalisation then removes it.

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;

/// Makes the loop pass `argument` on unchanged.
static void stopUpdating(scf::ForOp loop, BlockArgument argument,
                         PatternRewriter &rewriter) {
  OpOperand *yielded = loop.getTiedLoopYieldedValue(argument);
  rewriter.modifyOpInPlace(yielded->getOwner(),
                           [&] { yielded->set(argument); });
}

/// Returns whether `argument` leads to nothing but its own next value.
static bool onlyFeedsItself(scf::ForOp loop, BlockArgument argument) {
  OpOperand *yielded = loop.getTiedLoopYieldedValue(argument);
  SetVector<Value> reached;
  reached.insert(argument);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand &use : Value(reached[next]).getUses()) {
      if (&use == yielded)
        continue;
      Operation *user = loop.getBody()->findAncestorOpInBlock(*use.getOwner());
      if (user == yielded->getOwner() || !isMemoryEffectFree(user))
        return false;
      reached.insert_range(user->getResults());
    }
  }
  return true;
}

/// Drops the outputs of every step when only the last state is wanted.
static LogicalResult dropUnread(scf::ForOp loop, PatternRewriter &rewriter) {
  for (BlockArgument argument : loop.getRegionIterArgs()) {
    if (loop.getTiedLoopResult(argument).use_empty() && !argument.use_empty() &&
        loop.getTiedLoopYieldedValue(argument)->get() != argument &&
        onlyFeedsItself(loop, argument)) {
      stopUpdating(loop, argument, rewriter);
      return success();
    }
  }
  return failure();
}

/// Carries the element of a tensor that has only one.
static LogicalResult carryScalar(scf::ForOp loop, PatternRewriter &rewriter) {
  for (BlockArgument argument : loop.getRegionIterArgs()) {
    auto next = loop.getTiedLoopYieldedValue(argument)
                    ->get()
                    .getDefiningOp<tensor::FromElementsOp>();
    if (!next || next.getElements().size() != 1)
      continue;
    RankedTensorType type = next.getType();
    auto convert = [&](OpBuilder &b, Location loc, Type to,
                       Value value) -> Value {
      if (to == type)
        return tensor::FromElementsOp::create(b, loc, type, value);
      Value zero = arith::ConstantIndexOp::create(b, loc, 0);
      return tensor::ExtractOp::create(
          b, loc, value, SmallVector<Value>(type.getRank(), zero));
    };
    OpOperand &init = *loop.getTiedLoopInit(argument);
    Value first =
        convert(rewriter, loop.getLoc(), type.getElementType(), init.get());
    rewriter.replaceOp(loop, scf::replaceAndCastForOpIterArg(
                                 rewriter, loop, init, first, convert));
    return success();
  }
  return failure();
}

/// Computes a counter from the induction variable, so that hoisting can see
/// which slice each step reads.
static LogicalResult solveCounter(scf::ForOp loop, PatternRewriter &rewriter) {
  if (!loop.getInductionVar().getType().isIndex() ||
      !matchPattern(loop.getStep(), m_One()))
    return failure();
  for (BlockArgument argument : loop.getRegionIterArgs()) {
    auto next = loop.getTiedLoopYieldedValue(argument)
                    ->get()
                    .getDefiningOp<arith::AddIOp>();
    if (!next || !argument.getType().isIntOrIndex() ||
        next.getLhs() != argument ||
        !loop.isDefinedOutsideOfLoop(next.getRhs()))
      continue;
    Value init = loop.getTiedLoopInit(argument)->get(),
          increment = next.getRhs();
    ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
    auto valueAt = [&](Value position) {
      Value steps =
          b.createOrFold<arith::SubIOp>(position, loop.getLowerBound());
      steps =
          getValueOrCreateCastToIndexLike(b, b.getLoc(), init.getType(), steps);
      return b.createOrFold<arith::AddIOp>(
          b.createOrFold<arith::MulIOp>(steps, increment), init);
    };
    Value end = b.createOrFold<arith::MaxSIOp>(loop.getUpperBound(),
                                               loop.getLowerBound());
    rewriter.replaceAllUsesWith(loop.getTiedLoopResult(argument), valueAt(end));
    b.setInsertionPointToStart(loop.getBody());
    rewriter.replaceAllUsesWith(argument, valueAt(loop.getInductionVar()));
    stopUpdating(loop, argument, rewriter);
    return success();
  }
  return failure();
}

/// Moves an invariant out of a loop if both sides of a branch compute it, as
/// they do where the first pass has a copy of the body.
static LogicalResult hoistFromBranches(scf::IfOp branch,
                                       PatternRewriter &rewriter) {
  auto loop = dyn_cast<LoopLikeOpInterface>(branch->getParentOp());
  if (!loop || !branch.elseBlock())
    return failure();
  bool hasMoved = false;
  for (Operation &op :
       llvm::make_early_inc_range(branch.thenBlock()->without_terminator())) {
    SetVector<Value> used(llvm::from_range, op.getOperands());
    getUsedValuesDefinedAbove(op.getRegions(), used);
    if (!isPure(&op) || !llvm::all_of(used, [&](Value value) {
          return loop.isDefinedOutsideOfLoop(value);
        }))
      continue;
    auto twin = llvm::find_if(*branch.elseBlock(), [&](Operation &other) {
      return OperationEquivalence::isEquivalentTo(
          &op, &other, OperationEquivalence::IgnoreLocations);
    });
    if (twin == branch.elseBlock()->end())
      continue;
    rewriter.moveOpBefore(&op, loop);
    rewriter.replaceOp(&*twin, &op);
    hasMoved = true;
  }
  return success(hasMoved);
}

void mx::populateCarriedValuePatterns(RewritePatternSet &patterns) {
  patterns.add(dropUnread);
  patterns.add(carryScalar);
  patterns.add(solveCounter);
  patterns.add(hoistFromBranches);
}
