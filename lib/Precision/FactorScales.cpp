//===- FactorScales.cpp - Dequantised products, on integers ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Levels.h"
#include "Narrow.h"
#include "Weights.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Precision/Passes.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "mx/Transforms/Contractions.h"

namespace mlir::mx {
#define GEN_PASS_DEF_FACTORSCALES
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Returns whether `op` has a dequantised input, before its weights are read.
static bool readsDequantized(linalg::GenericOp op) {
  return llvm::any_of(op.getDpsInputs(), [](Value input) {
    return Dequantized::match(skipRearrangements(input)).has_value();
  });
}

/// Builds the weights in units of their channels' steps.
static Value buildLevels(ImplicitLocOpBuilder &b, Product &product,
                         Value steps) {
  Value weights = product.weights->get();
  SmallVector<OpFoldResult> sizes = getSizes(b, weights);
  return buildMap(
      b, sizes, {weights, steps},
      {b.getMultiDimIdentityMap(sizes.size()), product.getWeightChannelMap()},
      [](ImplicitLocOpBuilder &b, ValueRange in) {
        Value level = arith::DivFOp::create(b, in[0], in[1]);
        return arith::FPToSIOp::create(b, b.getI32Type(),
                                       math::RoundEvenOp::create(b, level));
      });
}

/// Where `sums` are quantised next, multiplies them by the inverse of the
/// scale. They are already rounded otherwise than the file's floats would be,
/// and a division takes longer than a short sum.
static void invertScale(Value sums) {
  while (sums.hasOneUse()) {
    auto map = dyn_cast<linalg::GenericOp>(*sums.user_begin());
    if (!map || map.getNumReductionLoops() || map->getNumResults() != 1)
      return;
    sums = map->getResult(0);
    if (!getElementTypeOrSelf(sums).isInteger(8))
      continue;
    return map.walk([](arith::DivFOp division) {
      FloatAttr scale;
      if (!division.getType().isF32() ||
          !matchPattern(division.getRhs(), m_Constant(&scale)))
        return;
      float inverse = 1 / scale.getValue().convertToFloat();
      if (!std::isnormal(inverse))
        return;
      IRRewriter rewriter(division);
      rewriter.replaceOpWithNewOp<arith::MulFOp>(
          division, division.getLhs(),
          arith::ConstantOp::create(rewriter, division.getLoc(),
                                    rewriter.getF32FloatAttr(inverse)));
    });
  }
}

static void rewrite(linalg::GenericOp op) {
  std::optional<Product> product = Product::match(op->getResult(0));
  if (!product || !hasIntegerForm(*product) ||
      !op.getMatchingIndexingMap(product->weights).isProjectedPermutation())
    return;
  Value activations = product->activations->get();
  std::optional<Dequantized> source =
      Dequantized::match(skipRearrangements(activations));
  ImplicitLocOpBuilder b(
      addPrecisionMark(op.getLoc(), PrecisionMark::Quantized), op);
  std::optional<ConstantData> channels =
      source ? evaluateConstant(product->buildChannels(b)) : std::nullopt;
  TypedAttr found = channels ? findSteps(*channels) : TypedAttr();
  if (!found)
    return;

  Value steps = arith::ConstantOp::create(b, found), init = product->getInit();
  SmallVector<OpFoldResult> sizes = getSizes(b, init);
  Value levels = buildLevels(b, *product, steps);
  Value sums = product->buildLike(
      b, replaceElements(activations, source->centered), levels,
      buildFill(b, sizes, arith::ConstantIntOp::create(b, 0, 32)));
  Value scale = source->buildScale(b);
  Value factors = buildMap(b, steps, [&](auto &b, ValueRange in) {
    return arith::MulFOp::create(b, in[0], scale);
  });
  AffineMap all = b.getMultiDimIdentityMap(sizes.size());
  Value result = buildMap(
      b, sizes, {sums, factors, init}, {all, product->getChannelMap(), all},
      [](ImplicitLocOpBuilder &b, ValueRange in) {
        Value sum = arith::SIToFPOp::create(b, b.getF32Type(), in[0]);
        return arith::AddFOp::create(b, arith::MulFOp::create(b, sum, in[1]),
                                     in[2]);
      });
  remark::passed(op.getLoc(),
                 remark::RemarkOpts::name("Integer").category("precision"))
      << "a product of dequantised operands is taken on their integers";
  invertScale(op->getResult(0));
  op->getResult(0).replaceAllUsesWith(
      b.createOrFold<tensor::CastOp>(init.getType(), result));
  op.erase();
}

/// Where a product shares a dequantised tensor with other ops, as in a residual
/// block, has those start from the bytes too, so that nothing wider is stored.
static void dequantizeLate(linalg::GenericOp op) {
  std::optional<Dequantized> source = op->getNumResults() == 1
                                          ? Dequantized::match(op->getResult(0))
                                          : std::nullopt;
  if (!source || source->centered.hasOneUse() || !op->hasOneUse())
    return;
  OpOperand *centered = llvm::find_if(op->getOpOperands(), [&](OpOperand &use) {
    return use.get() == source->centered;
  });
  if (!linalg::areElementwiseOpsFusable(centered))
    return;
  IRRewriter rewriter(
      op->getBlock()->findAncestorOpInBlock(**op->user_begin()));
  // Fusion would keep the result of a producer that has other users.
  Operation *copy = rewriter.clone(*source->centered.getDefiningOp());
  centered->set(copy->getResult(0));
  auto fused = linalg::fuseElementwiseOps(rewriter, centered);
  if (failed(fused))
    return;
  rewriter.replaceOp(op, fused->replacements.lookup(op->getResult(0)));
  rewriter.eraseOp(copy);
}

namespace {
struct FactorScales final : mx::impl::FactorScalesBase<FactorScales> {
  void runOnOperation() override {
    getOperation().walk([](linalg::GenericOp op) {
      if (op->getNumResults() == 1 && isContraction(op) &&
          hasOnly(op, Float32Type::get(op.getContext())) &&
          getPrecisionMark(op.getLoc()) != PrecisionMark::Kept &&
          !op->getParentOfType<LoopLikeOpInterface>() && readsDequantized(op))
        rewrite(op);
    });
    // The paddings that the products read would still count as users.
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, getOperation()->getRegions());
    getOperation().walk(dequantizeLate);
  }
};
} // namespace
