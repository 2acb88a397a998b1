//===- Grouping.cpp - Putting ops into a region and back ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Grouping.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Dataflow/Cost.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

//===----------------------------------------------------------------------===//
// Weights
//===----------------------------------------------------------------------===//

Weights::Weights(Block &body) {
  for (Operation &op : body.without_terminator()) {
    SetVector<Value> used = getUsedValues(&op);
    if (!llvm::all_of(used, [&](Value value) { return contains(value); }) ||
        isa<OperatorOp, SubgraphOp>(op) || !isMemoryEffectFree(&op))
      continue;
    int64_t bytes = 0;
    for (Value value : used)
      bytes = addCosts(bytes, getBytes(value));
    for (Value result : op.getResults())
      sourceBytes[result] = op.hasTrait<OpTrait::ConstantLike>()
                                ? countBytes(result.getType())
                                : bytes;
  }
}

int64_t Weights::getBytes(Value weight) const {
  auto type = dyn_cast<ShapedType>(weight.getType());
  if (!type)
    return 0;
  int64_t bytes = sourceBytes.lookup(weight);
  return type.hasStaticShape() ? std::min(bytes, countBytes(type)) : bytes;
}

bool Weights::isRepeated(Operation *op) const {
  if (isa<tensor::EmptyOp>(op))
    return true;
  if (!contains(op))
    return false;
  Type type = op->getResult(0).getType();
  if (op->hasTrait<OpTrait::ConstantLike>())
    return !isa<ShapedType>(type);

  // A fill, or the broadcast of a bias.
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  auto isSmaller = [&](Value input) {
    return !isa<ShapedType>(input.getType()) ||
           countBytes(input.getType()) < countBytes(type);
  };
  return structured && llvm::all_of(structured.getDpsInputs(), isSmaller) &&
         llvm::all_of(structured.getDpsInits(), [](Value init) {
           return init.getDefiningOp<tensor::EmptyOp>();
         });
}

//===----------------------------------------------------------------------===//
// Hull
//===----------------------------------------------------------------------===//

SetVector<Value> mx::dataflow::getUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
    getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

bool mx::dataflow::isBarrier(Operation *op) {
  if (isa<OperatorOp>(op))
    return llvm::any_of(op->getRegion(0).front().without_terminator(),
                        [](Operation &inner) { return isBarrier(&inner); });
  return op->getNumResults() == 0;
}

Hull::Hull(ArrayRef<Operation *> ops) {
  auto [first, last] = std::ranges::minmax(
      ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  DenseSet<Operation *> needed(ops.begin(), ops.end());

  SetVector<Operation *> dependents;
  bool pastBarrier = false;
  for (Operation *op = first; op != last->getNextNode();
       op = op->getNextNode()) {
    if (pastBarrier || needed.contains(op) ||
        llvm::any_of(getUsedValues(op), [&](Value value) {
          return dependents.contains(value.getDefiningOp());
        })) {
      dependents.insert(op);
      pastBarrier |= isBarrier(op);
    }
  }
  for (Operation *op : llvm::reverse(dependents))
    if (isBarrier(op) || needed.contains(op)) {
      needed.insert(op);
      for (Value value : getUsedValues(op))
        needed.insert(value.getDefiningOp());
    }
  for (Operation *op : dependents)
    (needed.contains(op) ? members : followers).push_back(op);
}

void Hull::gather() const {
  for (Operation *op : llvm::reverse(followers))
    op->moveAfter(members.back());
}

//===----------------------------------------------------------------------===//
// Enclosing
//===----------------------------------------------------------------------===//

Operation *mx::dataflow::enclose(ArrayRef<Operation *> ops,
                                 const Weights *weights, GroupBuilder build) {
  Block *outer = ops.front()->getBlock();
  DenseSet<Operation *> inside(ops.begin(), ops.end());
  auto isOutside = [&](OpOperand &use) {
    return !inside.contains(outer->findAncestorOpInBlock(*use.getOwner()));
  };

  SetVector<Value> used;
  SmallVector<Value> results;
  for (Operation *op : ops) {
    for (Value value : getUsedValues(op))
      if (!inside.contains(value.getDefiningOp()))
        used.insert(value);
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);
  }
  SmallVector<Value> inputs, scalars, constants;
  for (Value value : used) {
    if (weights && weights->contains(value))
      constants.push_back(value);
    else
      (isa<ShapedType>(value.getType()) ? inputs : scalars).push_back(value);
  }
  inputs.append(scalars);

  OpBuilder b(outer, ++ops.back()->getIterator());
  Location loc = ops.back()->getLoc();
  Operation *group =
      build(b, loc, ValueRange(results).getTypes(), inputs, constants);
  for (auto [inner, result] : llvm::zip(results, group->getResults()))
    inner.replaceUsesWithIf(result, isOutside);

  Block *body = b.createBlock(&group->getRegion(0));
  DenseMap<Value, Value> arguments;
  for (Value operand : group->getOperands())
    arguments[operand] = body->addArgument(operand.getType(), operand.getLoc());
  for (Operation *op : ops) {
    op->moveBefore(body, body->end());
    op->walk<WalkOrder::PreOrder>([&](Operation *user) {
      for (OpOperand &use : user->getOpOperands())
        if (Value argument = arguments.lookup(use.get()))
          use.set(argument);
      return user->hasTrait<OpTrait::IsIsolatedFromAbove>()
                 ? WalkResult::skip()
                 : WalkResult::advance();
    });
  }
  YieldOp::create(b, loc, results);
  return group;
}

OperatorOp mx::dataflow::encloseOperator(ArrayRef<Operation *> ops,
                                         StringRef kind) {
  return cast<OperatorOp>(
      enclose(ops, /*weights=*/nullptr,
              [&](OpBuilder &b, Location loc, TypeRange types,
                  ValueRange inputs, auto) {
                return OperatorOp::create(b, loc, types, inputs, kind,
                                          /*parameters=*/nullptr);
              }));
}

void mx::dataflow::dissolve(Operation *group) {
  IRRewriter rewriter(group);
  Block &body = group->getRegion(0).front();
  Operation *yield = body.getTerminator();
  rewriter.inlineBlockBefore(&body, group, group->getOperands());
  rewriter.replaceOp(group, yield->getOperands());
  rewriter.eraseOp(yield);
}

void mx::dataflow::dissolveAll(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body))
    if (isa<OperatorOp, StageOp>(op)) {
      dissolveAll(op.getRegion(0).front());
      dissolve(&op);
    }
}
