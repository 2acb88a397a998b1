//===- Contractions.cpp - Recognises sums of products ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Transforms/Contractions.h"

using namespace mlir;

Operation *mx::getAccumulation(linalg::GenericOp op, unsigned result) {
  Value running = op.getRegionOutputArgs()[result];
  Operation *sum =
      op.getBody()->getTerminator()->getOperand(result).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum) ||
      !sum->hasOneUse() || !running.hasOneUse() || *running.user_begin() != sum)
    return nullptr;
  return sum;
}

bool mx::isContraction(linalg::GenericOp op) {
  return op.hasPureTensorSemantics() && op.getNumReductionLoops() > 0 &&
         op.getNumDpsInputs() >= 2 && !op.hasIndexSemantics() &&
         llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) &&
         llvm::all_of(llvm::seq(op->getNumResults()), [&](unsigned result) {
           AffineMap map =
               op.getIndexingMapMatchingResult(op->getResult(result));
           return getAccumulation(op, result) && map.isProjectedPermutation() &&
                  map == op.getIndexingMapsArray().back();
         });
}

SmallVector<int64_t> mx::getStaticLoopSizes(linalg::GenericOp op) {
  SmallVector<int64_t> sizes(op.getNumLoops(), ShapedType::kDynamic);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         op.getShape(&operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && ShapedType::isStatic(size))
        sizes[loop.getPosition()] = size;
  return sizes;
}
