//===- Extents.cpp - What is known of the size of a var -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

/// How many ops deep a conjunction is searched.
static constexpr int kMaxDepth = 3;

/// Returns a number that divides `size`.
static int64_t findFactor(Value size) {
  auto product = size.getDefiningOp<arith::MulIOp>();
  return product ? getConstantIntValue(product.getRhs()).value_or(1) : 1;
}

/// Returns the most that `size` can be where `condition` holds.
static int64_t findBound(Value size, Value condition, int depth = kMaxDepth) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>(); both && depth > 0)
    return std::min(findBound(size, both.getLhs(), depth - 1),
                    findBound(size, both.getRhs(), depth - 1));
  auto less = condition.getDefiningOp<arith::CmpIOp>();
  if (!less || less.getPredicate() != arith::CmpIPredicate::slt ||
      less.getLhs() != size)
    return INT64_MAX;
  int64_t limit = getConstantIntValue(less.getRhs()).value_or(0);
  return limit > 1 ? limit - 1 : INT64_MAX;
}

void mx::describeExtent(halide::VarOp var, OpFoldResult size,
                        Operation *place) {
  if (std::optional<int64_t> extent = getConstantIntValue(size))
    return var.setExtent(*extent);
  auto value = cast<Value>(size);
  if (int64_t factor = findFactor(value); factor > 1)
    var.setMultipleOf(factor);
  int64_t bound = INT64_MAX;
  for (Block *block = place->getBlock(); block;
       block = block->getParentOp()->getBlock())
    if (auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
        branch && branch.thenBlock() == block)
      bound = std::min(bound, findBound(value, branch.getCondition()));
  if (bound != INT64_MAX)
    var.setAtMost(bound);
}
