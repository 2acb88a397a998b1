//===- TextToLinalg.cpp - Lowering of text --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Conversion/TextToLinalg/TextToLinalg.h"
#include "mx/Dialect/Text/Text.h"
#include "mx/Support/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::mx;

static Value buildEmptySlot(ImplicitLocOpBuilder &b) {
  return arith::ConstantIntOp::create(b, int32_t(text::kEmptySlot), 32);
}

/// Converts between hashes and a stored window, in either direction.
static Value toggleStored(ImplicitLocOpBuilder &b, Value slots) {
  return buildMap(b, slots, [](ImplicitLocOpBuilder &inner, ValueRange in) {
    return arith::XOrIOp::create(inner, in[0], buildEmptySlot(inner));
  });
}

/// Takes a slice of these sizes, at an offset along the first dimension.
static Value sliceSteps(ImplicitLocOpBuilder &b, Value tensor,
                        OpFoldResult offset, ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  offsets[0] = offset;
  auto type = cast<RankedTensorType>(tensor.getType())
                  .clone(decomposeMixedValues(sizes).first);
  return tensor::ExtractSliceOp::create(b, type, tensor, offsets, sizes,
                                        strides);
}

/// Returns the hashes that precede the op's own.
static Value buildHistory(ImplicitLocOpBuilder &b, text::MixOp op,
                          ArrayRef<OpFoldResult> sizes) {
  Value window = op.getWindow();
  if (!window)
    return buildFill(b, sizes, buildEmptySlot(b));
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (auto dynamic = dyn_cast<Value>(size))
      cf::AssertOp::create(
          b,
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, dynamic,
                                tensor::DimOp::create(b, window, dim)),
          "text.mix: the window and the hashes differ in their batch size");
  return toggleStored(b, window);
}

static Value castTo(ImplicitLocOpBuilder &b, Type type, Value tensor) {
  return b.createOrFold<tensor::CastOp>(type, tensor);
}

namespace {
/// With a window of W and T hashes:
///
///   all            = concat(history, hashes)
///   features[t, r] = column0[r] * all[W + t] + column1[r] * all[W + t - 1] ...
///   next           = all[T : T + W]
///
/// Nothing is reduced, so the features fuse into the lookup that reads them.
struct LowerMix final : OpRewritePattern<text::MixOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(text::MixOp op,
                                PatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    text::Matrix matrix = *op.getCoefficients();
    int64_t slots = matrix.front().size();
    int64_t width =
        op.getWindow() ? op.getWindow().getType().getDimSize(0) : slots;
    SmallVector<OpFoldResult> sizes = getSizes(b, op.getHashes());
    SmallVector<OpFoldResult> windowSizes = sizes;
    windowSizes[0] = b.getIndexAttr(width);
    Value all = tensor::ConcatOp::create(
        b, 0, ValueRange{buildHistory(b, op, windowSizes), op.getHashes()});

    AffineMap loops = b.getMultiDimIdentityMap(sizes.size() + 1);
    SmallVector<Value> inputs;
    SmallVector<AffineMap> maps;
    for (int64_t slot : llvm::seq(slots)) {
      auto column = llvm::map_to_vector(
          matrix, [&](ArrayRef<uint32_t> row) { return int32_t(row[slot]); });
      inputs.push_back(
          arith::ConstantOp::create(b, b.getI32TensorAttr(column)));
      maps.push_back(loops.getMinorSubMap(1));
      inputs.push_back(sliceSteps(b, all, b.getIndexAttr(width - slot), sizes));
      maps.push_back(loops.getMajorSubMap(sizes.size()));
    }
    sizes.push_back(b.getIndexAttr(matrix.size()));
    Value features = buildMap(
        b, sizes, inputs, maps, [](ImplicitLocOpBuilder &inner, ValueRange in) {
          Value sum = arith::MulIOp::create(inner, in[0], in[1]);
          for (size_t i = 2; i < in.size(); i += 2)
            sum = arith::AddIOp::create(
                inner, sum, arith::MulIOp::create(inner, in[i], in[i + 1]));
          return sum;
        });

    SmallVector<Value> results = {
        castTo(b, op.getFeatures().getType(), features)};
    if (op.getWindow())
      results.push_back(
          castTo(b, op.getWindow().getType(),
                 toggleStored(b, sliceSteps(b, all, sizes[0], windowSizes))));
    rewriter.replaceOp(op, results);
    return success();
  }
};
} // namespace

void mx::populateTextToLinalg(ConversionTarget &target,
                              RewritePatternSet &patterns) {
  target.addIllegalDialect<text::TextDialect>();
  patterns.add<LowerMix>(patterns.getContext());
}
