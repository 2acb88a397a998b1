//===- FoldConstants.cpp - Computes constant tensors ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Transforms/RegionUtils.h"
#include "mx/Support/Evaluator.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_FOLDCONSTANTS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Returns whether `op` only spreads its inputs over more elements.
static bool isBroadcast(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map || map.getNumReductionLoops() > 0)
    return false;
  int64_t elements =
      cast<ShapedType>(op->getResult(0).getType()).getNumElements();
  return !map.hasIndexSemantics() &&
         llvm::all_of(map.getDpsInputOperands(), [&](OpOperand *input) {
           return ShapedType::getNumElements(map.getShape(input)) < elements;
         });
}

namespace {

class FoldConstants final : public mx::impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override {
    known.clear();
    tried.clear();
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (dependsOnConstants(op)) {
        known.insert(op);
        return WalkResult::skip();
      }
      fold(op->getOperands());
      return WalkResult::advance();
    });
    IRRewriter rewriter(&getContext());
    for (Operation *op : llvm::reverse(known))
      if (op->use_empty())
        rewriter.eraseOp(op);
  }

  bool dependsOnConstants(Operation *op) {
    SetVector<Value> inputs(llvm::from_range, op->getOperands());
    if (!op->getNumResults() || isa<RegionBranchOpInterface>(op) ||
        !isMemoryEffectFree(op))
      return false;
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    return llvm::all_of(op->getResultTypes(),
                        [](Type type) {
                          auto shaped = dyn_cast<ShapedType>(type);
                          return !shaped || shaped.hasStaticShape();
                        }) &&
           llvm::all_of(inputs, [&](Value input) {
             return known.contains(input.getDefiningOp());
           });
  }

  /// Replaces each constant tensor of `values`, or else what it is made from.
  void fold(ValueRange values) {
    SmallVector<Value> pending(values);
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      Operation *op = value.getDefiningOp();
      if (!known.contains(op) || op->hasTrait<OpTrait::ConstantLike>() ||
          !tried.insert(value).second)
        continue;
      std::optional<ConstantData> data;
      if (isa<TensorType>(value.getType()) && !isBroadcast(op))
        data = evaluateConstant(value);
      if (!data) {
        llvm::append_range(pending, op->getOperands());
        continue;
      }
      OpBuilder b(op);
      TypedAttr attribute =
          data->isSplat ? DenseElementsAttr::get(data->type,
                                                 Attribute(data->getElement(0)))
                        : getConstantAttr(data->type, data->bytes);
      auto constant = arith::ConstantOp::create(b, op->getLoc(), attribute);
      value.replaceAllUsesWith(constant);
      known.insert(constant);
    }
  }

  /// The ops that depend on constants alone, each after its operands.
  SetVector<Operation *> known;
  DenseSet<Value> tried;
};

} // namespace
