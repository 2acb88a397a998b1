//===- SplitContractions.cpp - One contraction for each slice -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OuterProducts.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_SPLITCONTRACTIONS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// How many element-wise ops may stand between a product and its slices.
static constexpr int kMaxDepth = 4;
static constexpr size_t kMaxSlices = 8;

static bool isSplittable(linalg::GenericOp op, AffineExpr loop) {
  unsigned position = cast<AffineDimExpr>(loop).getPosition();
  return op->getNumResults() == 1 && op.hasPureTensorSemantics() &&
         !op.hasIndexSemantics() &&
         llvm::all_of(op.getIndexingMapsArray(), [&](AffineMap map) {
           return llvm::all_of(map.getResults(), [&](AffineExpr index) {
             return index == loop || !index.isFunctionOfDim(position);
           });
         });
}

/// Returns whether cutting `tensor` along `dim` would end in cutting the
/// weights of a contraction, while its other operand stays whole.
static bool leadsToWeights(Value tensor, unsigned dim, int depth = 0) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || depth > kMaxDepth)
    return false;
  AffineExpr loop = op.getIndexingMapsArray().back().getResult(dim);
  if (!isa<AffineDimExpr>(loop) || !isSplittable(op, loop))
    return false;
  auto getDim = [&](OpOperand *operand) {
    return op.getMatchingIndexingMap(operand).getResultPosition(loop);
  };
  if (op.getNumReductionLoops() > 0)
    return isContraction(op) &&
           llvm::count_if(op.getDpsInputOperands(), getDim) == 1;
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    return getDim(input) && input->get().hasOneUse() &&
           leadsToWeights(input->get(), *getDim(input), depth + 1);
  });
}

/// Returns the only dimension that `slice` is known to shorten, if the others
/// are whole.
static std::optional<unsigned> getCutDim(tensor::ExtractSliceOp slice) {
  RankedTensorType whole = slice.getSourceType();
  if (!slice.hasUnitStride() || !slice.getOffsets().empty() ||
      slice.getType().getRank() != whole.getRank())
    return std::nullopt;
  std::optional<unsigned> cut;
  for (auto [dim, size] : llvm::enumerate(slice.getStaticSizes())) {
    if (size == whole.getDimSize(dim))
      continue;
    if (cut || ShapedType::isDynamic(size) || whole.isDynamicDim(dim))
      return std::nullopt;
    cut = dim;
  }
  return cut;
}

/// Moves equal slices above the op that they all cut:
///
///   slice(matmul(x, w)) => matmul(x, slice(w))
static LogicalResult splitAtSlices(linalg::GenericOp op,
                                   PatternRewriter &rewriter) {
  if (op->getNumResults() != 1 || op->hasOneUse() || op->use_empty() ||
      op->getResult(0).hasNUsesOrMore(kMaxSlices + 1))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<tensor::ExtractSliceOp> slices;
  std::optional<unsigned> dim;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
    if (!slice || slice->getBlock() != op->getBlock() || !getCutDim(slice) ||
        (dim && slice.getType() != slices.front().getType()))
      return failure();
    dim = getCutDim(slice);
    slices.push_back(slice);
  }
  int64_t size = slices.front().getType().getDimSize(*dim);
  if (size * std::ssize(slices) >
          slices.front().getSourceType().getDimSize(*dim) ||
      !leadsToWeights(op->getResult(0), *dim))
    return failure();

  llvm::sort(slices, [&](auto x, auto y) {
    return x.getStaticOffset(*dim) < y.getStaticOffset(*dim);
  });
  AffineExpr loop = op.getIndexingMapsArray().back().getResult(*dim);
  for (tensor::ExtractSliceOp slice : slices) {
    SmallVector<Value> operands(op->getOperands());
    for (OpOperand &operand : op->getOpOperands())
      if (auto at = op.getMatchingIndexingMap(&operand).getResultPosition(loop))
        operands[operand.getOperandNumber()] = buildSlice(
            b, operand.get(), *at, b.getIndexAttr(slice.getStaticOffset(*dim)),
            b.getIndexAttr(size));
    Operation *part = clone(b, op, operands.back().getType(), operands);
    // The slice may also shorten a dynamic dimension.
    rewriter.modifyOpInPlace(slice, [&] {
      SmallVector<int64_t> offsets(slice.getStaticOffsets());
      offsets[*dim] = 0;
      slice.setStaticOffsets(offsets);
      slice.getSourceMutable().set(part->getResult(0));
    });
    if (isEqualConstantIntOrValueArray(slice.getMixedSizes(),
                                       getSizes(b, part->getResult(0))))
      rewriter.replaceOp(slice, part);
  }
  return success();
}

namespace {

struct SplitContractions final
    : mx::impl::SplitContractionsBase<SplitContractions> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(splitAtSlices);
    tensor::populateFoldTensorEmptyPatterns(patterns);
    (void)applyPatternsGreedily(getOperation(), std::move(patterns));
    getOperation().walk(blockOuterProducts);
  }
};

} // namespace
