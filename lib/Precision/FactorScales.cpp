//===- FactorScales.cpp - Dequantised products, on integers ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Levels.h"
#include "Narrow.h"
#include "Weights.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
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
  op->getResult(0).replaceAllUsesWith(
      b.createOrFold<tensor::CastOp>(init.getType(), result));
  op.erase();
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
  }
};
} // namespace
