//===- LinalgToHalide.cpp - Linalg on tensors as kernels ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Outline.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Conversion/LinalgToHalide/Passes.h"
#include "mx/Machine/CostModel.h"
#include "mx/Scheduling/Passes.h"
#include "mx/Support/Builders.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_CONVERTLINALGTOHALIDE
#include "mx/Conversion/LinalgToHalide/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

llvm::cl::ValuesClass mx::getIntermediatesValues() {
  return llvm::cl::values(
      clEnumValN(Intermediates::Tile, "tile", "For a tile of registers"),
      clEnumValN(Intermediates::Inline, "inline", "Where each vector is used"),
      clEnumValN(Intermediates::Root, "root", "Whole, by a kernel each"));
}

namespace {
/// Halide's arithmetic on 16-bit floats changes type or skips roundings, so
/// kernels only convert them:
///
///   %r = truncf (addf (extf %a), (extf %b))
struct WidenShortFloats final : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto isShort = llvm::IsaPred<BFloat16Type, Float16Type>;
    if (isa<arith::BitcastOp, arith::ExtFOp, arith::SelectOp, arith::TruncFOp>(
            op) ||
        op->getNumResults() != 1 ||
        (llvm::none_of(op->getOperandTypes(), isShort) &&
         llvm::none_of(op->getResultTypes(), isShort)))
      return failure();
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands)
      if (isShort(operand.getType()))
        operand = arith::ExtFOp::create(b, b.getF32Type(), operand);
    Type type = op->getResult(0).getType();
    Value result =
        mlir::clone(b, op, isShort(type) ? b.getF32Type() : type, operands)
            ->getResult(0);
    rewriter.replaceOp(
        op, isShort(type) ? arith::TruncFOp::create(b, type, result) : result);
    return success();
  }
};
} // namespace

/// Maps the bits of floats to integers in the same order, and back.
static Value flipNegatives(ImplicitLocOpBuilder &b, Value bits) {
  Value sign =
      arith::ShRSIOp::create(b, bits, arith::ConstantIntOp::create(b, 31, 32));
  Value rest = arith::ConstantIntOp::create(b, INT32_MAX, 32);
  return arith::XOrIOp::create(b, bits, arith::AndIOp::create(b, sign, rest));
}

/// Halide keeps a partial maximum or minimum in each lane only for integers. So
/// that of a long row compares floats as those, and a NaN beats every number.
static LogicalResult compareAsIntegers(linalg::GenericOp op,
                                       PatternRewriter &rewriter) {
  constexpr int64_t kMinLength = 32;
  Block *body = op.getBody();
  Operation *extreme = &body->front();
  if (!isa<arith::MaximumFOp, arith::MinimumFOp>(extreme) ||
      !extreme->getResult(0).getType().isF32() ||
      !op.hasPureTensorSemantics() || op->getNumOperands() != 2 ||
      !isa<linalg::YieldOp>(extreme->getNextNode()) || !extreme->hasOneUse() ||
      !llvm::all_of(body->getArguments(),
                    [](Value x) { return x.hasOneUse(); }))
    return failure();
  int64_t length = 1;
  for (auto [size, kind] :
       llvm::zip_equal(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    length = linalg::isReductionIterator(kind)
                 ? std::min(length * estimateLength(size), kMinLength)
                 : 1;
  if (length < kMinLength || !op.getIndexingMapsArray().front().isIdentity())
    return failure();

  bool isMaximum = isa<arith::MaximumFOp>(extreme);
  auto getKey = [&](ImplicitLocOpBuilder &b, ValueRange in) -> Value {
    return arith::SelectOp::create(
        b, arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, in[0], in[0]),
        arith::ConstantIntOp::create(b, isMaximum ? INT32_MAX : INT32_MIN, 32),
        flipNegatives(b, arith::BitcastOp::create(b, b.getI32Type(), in[0])));
  };
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value init = buildMap(b, op.getOutputs(), getKey);
  auto keys = linalg::GenericOp::create(
      b, init.getType(), op.getInputs(), init, op.getIndexingMapsArray(),
      op.getIteratorTypesArray(),
      [&](OpBuilder &nested, Location loc, ValueRange in) {
        ImplicitLocOpBuilder inner(loc, nested);
        Value key = getKey(inner, in);
        linalg::YieldOp::create(
            inner, isMaximum ? inner.createOrFold<arith::MaxSIOp>(in[1], key)
                             : inner.createOrFold<arith::MinSIOp>(in[1], key));
      });
  Value result = buildMap(b, keys.getResults(),
                          [](ImplicitLocOpBuilder &b, ValueRange in) {
                            return arith::BitcastOp::create(
                                b, b.getF32Type(), flipNegatives(b, in[0]));
                          });
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op->getResult(0).getType(),
                                              result);
  return success();
}

/// Fills only the borders of a large padding, where upstream would fill it all.
static LogicalResult fillBorders(tensor::PadOp op, PatternRewriter &rewriter) {
  constexpr int64_t kMinElements = 1 << 13, kMinRun = 128;
  RankedTensorType type = op.getType();
  Value scalar = op.getConstantPaddingValue();
  llvm::SmallBitVector padded = op.getPaddedDims();
  if (!scalar || op->isAncestor(scalar.getParentBlock()->getParentOp()) ||
      padded.none() ||
      (type.hasStaticShape() && type.getNumElements() < kMinElements))
    return failure();
  // Each border costs a call for each run of the source.
  int64_t run = 1;
  for (int64_t size : type.getShape().drop_front(padded.find_last()))
    run = std::min(run * std::min(estimateLength(size), kMinRun), kMinRun);
  if (run < kMinRun)
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<OpFoldResult> sizes = getSizes(b, op), low = op.getMixedLowPad(),
                            inner = getSizes(b, op.getSource());
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  Value result = buildEmptyLike(b, op);
  auto insert = [&](Value part) {
    part = b.createOrFold<tensor::CastOp>(
        type.clone(decomposeMixedValues(sizes).first), part);
    result =
        tensor::InsertSliceOp::create(b, part, result, offsets, sizes, strides);
  };
  for (auto [dim, high] : llvm::enumerate(op.getMixedHighPad())) {
    OpFoldResult end = affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), b.getAffineDimExpr(0) + b.getAffineDimExpr(1),
        {low[dim], inner[dim]});
    for (auto border : {std::pair(offsets[dim], low[dim]), {end, high}}) {
      std::tie(offsets[dim], sizes[dim]) = border;
      if (!isZeroInteger(sizes[dim]))
        insert(buildFill(b, sizes, scalar));
    }
    offsets[dim] = low[dim];
    sizes[dim] = inner[dim];
  }
  insert(op.getSource());
  rewriter.replaceOp(op, result);
  return success();
}

/// Leaves generics, views and insertions: a concatenation or a padding is then
/// written in place by the kernels of its parts.
static void prepare(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  linalg::populateDecomposePadPatterns(patterns);
  patterns.add(fillBorders, /*benefit=*/2);
  populateAffineToStdConversionPatterns(patterns);
  populateNormalizeTensorsPatterns(patterns);
  patterns.add<WidenShortFloats>(function.getContext());
  patterns.add(compareAsIntegers);
  (void)applyPatternsGreedily(function, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
}

static void eraseDeadOps(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {

struct ConvertLinalgToHalide final
    : mx::impl::ConvertLinalgToHalideBase<ConvertLinalgToHalide> {
  using Base::Base;

  static OpPassManager buildInlining() {
    OpPassManager pm(ModuleOp::getOperationName());
    pm.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    pm.addNestedPass<func::FuncOp>(createCSEPass());
    return pm;
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    OpPassManager inlining = buildInlining();
    if (failed(runPipeline(inlining, module)))
      return signalPassFailure();

    Outliner outliner(module);
    for (func::FuncOp function : module.getOps<func::FuncOp>()) {
      prepare(function);
      outliner.outline(
          formGroups(function.getBody(), intermediates != Intermediates::Root));
      eraseDeadOps(function);
    }

    if (!schedule)
      return;
    OpPassManager scheduling(ModuleOp::getOperationName());
    scheduling.addPass(createScheduleKernels(
        {target, intermediates == Intermediates::Inline, tileRows}));
    if (failed(runPipeline(scheduling, module)))
      signalPassFailure();
  }
};

} // namespace
