//===- Cost.cpp - Counting work and bytes ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Cost.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

static constexpr uint64_t kMaxCost = uint64_t(1) << 56;

int64_t mx::dataflow::addCosts(int64_t a, int64_t b) {
  return std::min<uint64_t>(a + b, kMaxCost);
}

static int64_t multiply(int64_t cost, ArrayRef<int64_t> sizes) {
  for (int64_t size : sizes)
    if (ShapedType::isStatic(size))
      cost = std::min(llvm::SaturatingMultiply<uint64_t>(cost, size), kMaxCost);
  return cost;
}

int64_t mx::dataflow::countBytes(Type type) {
  Type element = getElementTypeOrSelf(type);
  int64_t bytes = element.isIntOrIndexOrFloat() ? getElementBytes(element) : 0;
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? multiply(bytes, tensor.getShape()) : bytes;
}

/// Returns the sizes of the loops that repeat the regions of `op`.
static SmallVector<int64_t> getTripCounts(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getStaticLoopRanges();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    if (std::optional<APInt> trips = loop.getStaticTripCount())
      return {int64_t(trips->getLimitedValue(kMaxCost))};
  return {};
}

/// Counts an op that has no region.
static int64_t countOperations(Operation *op) {
  if (op->hasTrait<OpTrait::IsTerminator>())
    return isa<linalg::YieldOp>(op) && op == &op->getBlock()->front();
  if (op->getNumResults() == 0 ||
      isa<tensor::EmptyOp, tensor::CastOp, tensor::ExpandShapeOp,
          tensor::CollapseShapeOp, tensor::DimOp>(op))
    return 0;
  Value moved = isa<tensor::InsertSliceOp, tensor::InsertOp>(op)
                    ? op->getOperand(0)
                    : op->getResult(0);
  auto tensor = dyn_cast<RankedTensorType>(moved.getType());
  return tensor ? multiply(1, tensor.getShape()) : 1;
}

Cost CostCounter::count(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>()) {
    Type type = op->getResult(0).getType();
    return {0, isa<ShapedType>(type) ? countBytes(type) : 0};
  }
  if (auto call = dyn_cast<func::CallOp>(op)) {
    Operation *callee =
        symbols.lookupNearestSymbolFrom(op, call.getCalleeAttr());
    // The entry comes first, so that a recursive call counts as nothing.
    if (callees.try_emplace(callee).second) {
      Cost cost = count(callee);
      callees[callee] = cost;
    }
    return callees[callee];
  }
  if (op->getNumRegions() == 0)
    return {countOperations(op), 0};

  Cost total;
  for (Region &region : op->getRegions()) {
    int64_t operations = 0;
    for (Operation &inner : region.getOps()) {
      Cost cost = count(&inner);
      operations = addCosts(operations, cost.operations);
      total.weightBytes = addCosts(total.weightBytes, cost.weightBytes);
    }
    total.operations = isa<scf::IfOp>(op)
                           ? std::max(total.operations, operations)
                           : addCosts(total.operations, operations);
  }
  total.operations = multiply(total.operations, getTripCounts(op));
  return total;
}
