//===- Loops.cpp - Counting and rebuilding loops --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

static Value castInteger(ImplicitLocOpBuilder &b, scf::ForOp loop, Value value,
                         Type type) {
  if (value.getType() == type)
    return value;
  return loop.getUnsignedCmp()
             ? b.createOrFold<arith::IndexCastUIOp>(type, value)
             : b.createOrFold<arith::IndexCastOp>(type, value);
}

Value autodiff::buildTripCount(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  auto toIndex = [&](Value value) {
    return castInteger(b, loop, value, b.getIndexType());
  };
  Value upper = toIndex(loop.getUpperBound());
  Value span =
      b.createOrFold<arith::SubIOp>(upper, toIndex(loop.getLowerBound()));
  if (!span.getDefiningOp<tensor::DimOp>())
    span = b.createOrFold<arith::MaxSIOp>(span,
                                          arith::ConstantIndexOp::create(b, 0));
  return b.createOrFold<arith::CeilDivSIOp>(span, toIndex(loop.getStep()));
}

Value autodiff::buildInductionValue(ImplicitLocOpBuilder &b, scf::ForOp loop,
                                    Value number) {
  Value distance = b.createOrFold<arith::MulIOp>(
      castInteger(b, loop, number, loop.getStep().getType()), loop.getStep());
  return b.createOrFold<arith::AddIOp>(distance, loop.getLowerBound());
}

/// Moves the body of `loop`, with its arguments, to a new loop.
static scf::ForOp moveBody(scf::ForOp loop, ValueRange inits) {
  OpBuilder b(loop);
  auto moved = scf::ForOp::create(b, loop.getLoc(), loop.getLowerBound(),
                                  loop.getUpperBound(), loop.getStep(), inits);
  moved->setAttrs(loop->getAttrDictionary());
  moved.getRegion().takeBody(loop.getRegion());
  return moved;
}

scf::ForOp autodiff::widenLoop(scf::ForOp loop, ValueRange inits) {
  Block *body = loop.getBody();
  auto yield = cast<scf::YieldOp>(body->getTerminator());
  SmallVector<Value> added =
      llvm::map_to_vector(inits, [&](Value init) -> Value {
        return body->addArgument(init.getType(), loop.getLoc());
      });
  yield.getResultsMutable().append(added);
  SmallVector<Value> all = loop.getInitArgs();
  llvm::append_range(all, inits);
  return moveBody(loop, all);
}

DenseSet<Operation *> autodiff::findLiveOps(scf::ForOp loop, BitVector &live) {
  Block *body = loop.getBody();
  DenseSet<Operation *> ops;
  SmallVector<Value> pending;
  auto keep = [&](Operation *op) {
    if (ops.insert(op).second)
      op->walk([&](Operation *inner) {
        llvm::append_range(pending, inner->getOperands());
      });
  };
  for (unsigned number : live.set_bits())
    pending.push_back(loop.getYieldedValues()[number]);
  for (Operation &op : body->without_terminator())
    if (!wouldOpBeTriviallyDead(&op))
      keep(&op);

  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (value.getParentBlock() != body || value == loop.getInductionVar())
      continue;
    if (Operation *op = value.getDefiningOp()) {
      keep(op);
      continue;
    }
    unsigned number = cast<BlockArgument>(value).getArgNumber() - 1;
    if (!live.test(number))
      pending.push_back(loop.getYieldedValues()[number]);
    live.set(number);
  }
  return ops;
}

scf::ForOp autodiff::pruneLoop(scf::ForOp loop) {
  BitVector live(loop.getNumResults());
  for (auto [number, init, carried, result] : llvm::enumerate(
           loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
    if (loop.getYieldedValues()[number] == carried) {
      carried.replaceAllUsesWith(init);
      result.replaceAllUsesWith(init);
    }
    live[number] = !result.use_empty();
  }
  DenseSet<Operation *> ops = findLiveOps(loop, live);

  Block *body = loop.getBody();
  body->getTerminator()->eraseOperands(BitVector(live).flip());
  for (Operation &op :
       llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(*body))))
    if (!ops.contains(&op))
      op.erase();
  if (live.all())
    return loop;

  BitVector deadArguments(body->getNumArguments(), true);
  deadArguments.reset(0);
  SmallVector<Value> inits, results;
  for (unsigned number : live.set_bits()) {
    deadArguments.reset(number + 1);
    inits.push_back(loop.getInitArgs()[number]);
    results.push_back(loop.getResult(number));
  }
  body->eraseArguments(deadArguments);
  scf::ForOp pruned = moveBody(loop, inits);
  for (auto [old, result] : llvm::zip_equal(results, pruned.getResults()))
    old.replaceAllUsesWith(result);
  loop.erase();
  return pruned;
}
