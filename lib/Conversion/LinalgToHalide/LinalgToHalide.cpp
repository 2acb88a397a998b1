//===- LinalgToHalide.cpp - Linalg on tensors as kernels ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Outline.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Conversion/LinalgToHalide/Passes.h"
#include "mx/Dialect/Halide/Schedule.h"
#include "mx/Target/CostModel.h"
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

/// Leaves generics, views and insertions: a concatenation or a padding is then
/// written in place by the kernels of its parts.
static void prepare(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  linalg::populateDecomposePadPatterns(patterns);
  populateAffineToStdConversionPatterns(patterns);
  populateNormalizeTensorsPatterns(patterns);
  patterns.add<WidenShortFloats>(function.getContext());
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
    FailureOr<Processor> processor = lookupProcessor(target, module.getLoc());
    OpPassManager inlining = buildInlining();
    if (failed(processor) || failed(runPipeline(inlining, module)))
      return signalPassFailure();
    if (tileRows > processor->vectorRegisters) {
      module.emitError("a tile cannot have more rows than the target's ")
          << processor->vectorRegisters << " registers";
      return signalPassFailure();
    }

    auto schedule = [&](halide::KernelOp kernel) {
      halide::addSchedules(kernel, *processor,
                           {intermediates == Intermediates::Inline, tileRows});
    };
    Outliner outliner(module, schedule);
    for (func::FuncOp function : module.getOps<func::FuncOp>()) {
      prepare(function);
      outliner.outline(
          formGroups(function.getBody(), intermediates != Intermediates::Root));
      eraseDeadOps(function);
    }
  }
};

} // namespace
