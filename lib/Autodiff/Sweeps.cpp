//===- Sweeps.cpp - Applying the rules to a block -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "mx/Autodiff/Rules.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

#include "mx/Autodiff/Interfaces.cpp.inc"

void mx::detail::reportAllDependences(Operation *op, DependenceFn report) {
  SetVector<Value> read(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), read);
  for (Value from : read)
    for (Value to : op->getResults())
      report(from, to);
}

LogicalResult mx::detail::reportMissingRule(Operation *op) {
  return op->emitOpError("must be differentiated, but has no derivative rule");
}

Value Sweep::getOrZero(Value primal) {
  Value derivative = get(primal);
  return derivative ? derivative : buildZeroLike(builder, primal);
}

void Sweep::set(Value primal, Value derivative) {
  if (derivative)
    values[primal] = castTo(builder, primal.getType(), derivative);
  else
    values.erase(primal);
}

/// Lists the ops that pass activity on. Rules add ops to the block, and replace
/// their own, so it cannot be walked in place.
static SmallVector<Operation *> getActiveOps(Block &block, const Sweep &sweep) {
  auto isActive = [&](Value value) { return sweep.isActive(value); };
  SmallVector<Operation *> ops;
  for (Operation &op : block)
    if (llvm::any_of(op.getResults(), isActive) &&
        (op.getNumRegions() || llvm::any_of(op.getOperands(), isActive)))
      ops.push_back(&op);
  return ops;
}

LogicalResult Tangents::sweep(Block &block) {
  OpBuilder::InsertionGuard guard(builder);
  Location outer = builder.getLoc();
  for (Operation *op : getActiveOps(block, *this)) {
    auto rules = dyn_cast<DifferentiableOp>(op);
    if (!rules)
      return detail::reportMissingRule(op);
    builder.setLoc(op->getLoc());
    builder.setInsertionPointAfter(op);
    if (failed(rules.buildTangent(*this)))
      return failure();
  }
  builder.setLoc(outer);
  return success();
}

void Tangents::replaceOp(Operation *op, Operation *wider) {
  for (auto [old, result] :
       llvm::zip_first(op->getResults(), wider->getResults())) {
    if (activity.erase(old))
      activity.insert(result);
    old.replaceAllUsesWith(result);
  }
  op->erase();
}

LogicalResult Adjoints::sweep(Block &block) {
  Location outer = builder.getLoc();
  SmallVector<Operation *> ops = getActiveOps(block, *this);
  for (Operation *op : llvm::reverse(ops)) {
    SmallVector<Value> seeds;
    for (Value result : op->getResults()) {
      seeds.push_back(get(result));
      values.erase(result);
    }
    if (llvm::all_of(seeds, std::logical_not()))
      continue;
    auto rules = dyn_cast<DifferentiableOp>(op);
    if (!rules)
      return detail::reportMissingRule(op);
    builder.setLoc(op->getLoc());
    if (failed(rules.buildAdjoint(seeds, *this)))
      return failure();
  }
  builder.setLoc(outer);
  return success();
}

void Adjoints::add(Value primal, Value term) {
  if (isActive(primal))
    set(primal, buildSum(builder, get(primal), term));
}
