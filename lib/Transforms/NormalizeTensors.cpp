//===- NormalizeTensors.cpp - One form for each computation ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_NORMALIZETENSORS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

static LogicalResult lowerGenerate(tensor::GenerateOp op,
                                   PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto sizes =
      getMixedValues(op.getType().getShape(), op.getDynamicExtents(), b);
  rewriter.replaceOp(op, buildFromBody(b, sizes, op.getBody().front()));
  return success();
}

static LogicalResult lowerSplat(tensor::SplatOp op, PatternRewriter &rewriter) {
  // A single element is scalar code already.
  if (op.getType().hasStaticShape() && op.getType().getNumElements() == 1)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto sizes = getMixedValues(op.getType().getShape(), op.getDynamicSizes(), b);
  rewriter.replaceOpWithNewOp<tensor::CastOp>(
      op, op.getType(), buildFill(b, sizes, op.getInput()));
  return success();
}

/// Takes a size from where the tensor's producers took it.
static LogicalResult resolveSize(tensor::DimOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> dim = op.getConstantIndex();
  auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
  if (!dim || !type || *dim < 0 || *dim >= type.getRank())
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  b.setInsertionPointAfter(op);
  OpFoldResult size = getSize(b, op.getSource(), *dim);
  if (size == OpFoldResult(op))
    return failure();
  rewriter.replaceOp(op, getValueOrCreateConstantIndexOp(b, op.getLoc(), size));
  return success();
}

/// Reads an element where it is stored, so that the view needs no memory.
static LogicalResult extractThroughView(tensor::ExtractOp op,
                                        PatternRewriter &rewriter) {
  View view{op.getTensor(),
            rewriter.getMultiDimIdentityMap(op.getIndices().size())};
  if (!view.stepBack())
    return failure();
  if (!isa<TensorType>(view.source.getType())) {
    rewriter.replaceOp(op, view.source);
    return success();
  }
  SmallVector<Value> operands(op.getIndices());
  llvm::append_range(operands, view.symbols);
  rewriter.replaceOpWithNewOp<tensor::ExtractOp>(
      op, view.source,
      *affine::expandAffineMap(rewriter, op.getLoc(), view.map, operands));
  return success();
}

/// Turns an op over one point into scalar code:
///
///   %r = tensor.from_elements (body (tensor.extract %a[0]))
static LogicalResult scalarize(linalg::GenericOp op,
                               PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics() ||
      llvm::any_of(getStaticLoopSizes(op),
                   [](int64_t size) { return size != 1; }) ||
      llvm::any_of(op->getResultTypes(), [](Type type) {
        return llvm::any_of(cast<ShapedType>(type).getShape(),
                            [](int64_t size) { return size != 1; });
      }))
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  SmallVector<Value> elements, origin(op.getNumLoops(), zero);
  for (OpOperand &operand : op->getOpOperands()) {
    elements.push_back(operand.get());
    if (!op.isScalar(&operand))
      elements.back() = tensor::ExtractOp::create(
          b, operand.get(),
          *affine::expandAffineMap(
              b, op.getLoc(), op.getMatchingIndexingMap(&operand), origin));
  }
  op.walk([&](linalg::IndexOp index) { rewriter.replaceOp(index, zero); });
  SmallVector<Value> results = cloneBody(b, *op.getBody(), elements);
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    result = tensor::FromElementsOp::create(b, type, result);
  rewriter.replaceOp(op, results);
  return success();
}

/// Replaces an initial value that the body never reads with an empty tensor, so
/// that it is no dependence.
static LogicalResult dropUnreadInits(linalg::GenericOp op,
                                     PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  bool changed = false;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    auto type = dyn_cast<RankedTensorType>(init.get().getType());
    if (!type || op.payloadUsesValueFromOperand(&init) ||
        init.get().getDefiningOp<tensor::EmptyOp>() ||
        !op.getMatchingIndexingMap(&init).isPermutation())
      continue;
    Value empty = buildEmptyLike(b, init.get());
    rewriter.modifyOpInPlace(op, [&] { init.set(empty); });
    changed = true;
  }
  return success(changed);
}

void mx::populateNormalizeTensorsPatterns(RewritePatternSet &patterns) {
  linalg::populateLinalgNamedOpsGeneralizationPatterns(patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  patterns.add(lowerGenerate);
  patterns.add(lowerSplat);
  patterns.add(resolveSize);
  patterns.add(extractThroughView);
  patterns.add(scalarize);
  patterns.add(dropUnreadInits);
}

namespace {

struct NormalizeTensors final
    : mx::impl::NormalizeTensorsBase<NormalizeTensors> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateNormalizeTensorsPatterns(patterns);
    populateCarriedValuePatterns(patterns);
    populateSingleStepPatterns(patterns);
    tensor::ExtractOp::getCanonicalizationPatterns(patterns, &getContext());
    scf::ForOp::getCanonicalizationPatterns(patterns, &getContext());
    // Every pattern keeps the meaning, so there is no need to converge.
    (void)applyPatternsGreedily(getOperation(),
                                {std::move(patterns), getUnsoundPatterns()},
                                GreedyRewriteConfig().setUseTopDownTraversal());
  }
};

} // namespace
