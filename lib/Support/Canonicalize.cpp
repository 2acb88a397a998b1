//===- Canonicalize.cpp - Canonicalisation that is safe -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Canonicalize.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

ArrayRef<std::string> mx::getUnsoundPatterns() {
  // It gives a tensor that a loop carries the sizes of its initial value, even
  // if the tensor grows. Clang and GCC spell its name differently.
  static const std::string labels[] = {
      "(anonymous namespace)::ForOpTensorCastFolder",
      "{anonymous}::ForOpTensorCastFolder"};
  return labels;
}

namespace {
/// Makes static the constants of a slice that drops dimensions. Upstream's
/// pattern would drop the first ones of size 1, whichever the op had dropped.
template <typename SliceOp>
struct FoldReducingSlice final : OpRewritePattern<SliceOp> {
  explicit FoldReducingSlice(MLIRContext *context)
      : OpRewritePattern<SliceOp>(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(SliceOp op,
                                PatternRewriter &rewriter) const override {
    constexpr bool kExtracts = std::is_same_v<SliceOp, tensor::ExtractSliceOp>;
    llvm::SmallBitVector dropped = op.getDroppedDims();
    SmallVector<OpFoldResult> offsets = op.getMixedOffsets(),
                              sizes = op.getMixedSizes(),
                              strides = op.getMixedStrides();
    bool folds = succeeded(foldDynamicOffsetSizeList(offsets));
    folds |= succeeded(foldDynamicOffsetSizeList(sizes));
    folds |= succeeded(foldDynamicStrideList(strides));
    RankedTensorType whole = kExtracts ? op.getSourceType() : op.getType();
    if (dropped.none() || !folds ||
        !verifyInBoundsSlice(whole.getShape(), offsets, sizes, strides).isValid)
      return failure();

    SmallVector<int64_t> shape;
    for (auto [dim, size] : llvm::enumerate(decomposeMixedValues(sizes).first))
      if (!dropped[dim])
        shape.push_back(size);
    RankedTensorType part = whole.clone(shape);
    if constexpr (kExtracts) {
      Value slice = SliceOp::create(rewriter, op.getLoc(), part, op.getSource(),
                                    offsets, sizes, strides);
      rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(), slice);
    } else {
      Value source =
          tensor::CastOp::create(rewriter, op.getLoc(), part, op.getSource());
      rewriter.replaceOpWithNewOp<SliceOp>(op, source, op.getDest(), offsets,
                                           sizes, strides);
    }
    return success();
  }
};

struct SoundCanonicalizer final
    : PassWrapper<SoundCanonicalizer, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SoundCanonicalizer)

  StringRef getName() const override { return "Canonicalizer"; }

  LogicalResult initialize(MLIRContext *context) override {
    patterns = mx::getSoundPatterns(context);
    return success();
  }

  void runOnOperation() override {
    (void)applyPatternsGreedily(
        getOperation(), patterns,
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal));
  }

  FrozenRewritePatternSet patterns;
};
} // namespace

FrozenRewritePatternSet mx::getSoundPatterns(MLIRContext *context,
                                             ArrayRef<std::string> omitted) {
  RewritePatternSet patterns(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    name.getCanonicalizationPatterns(patterns, context);
  patterns.add<FoldReducingSlice<tensor::ExtractSliceOp>,
               FoldReducingSlice<tensor::InsertSliceOp>>(context);
  SmallVector<std::string> disabled(getUnsoundPatterns());
  llvm::append_range(disabled, omitted);
  return {std::move(patterns), disabled};
}

std::unique_ptr<Pass> mx::createSoundCanonicalizer() {
  return std::make_unique<SoundCanonicalizer>();
}
