//===- HardGates.cpp - An overridden lowering, and a pass -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"
#include "mx/Dialect/Lstm/Lstm.h"
#include "mx/Plugin/Plugin.h"

using namespace mlir;
using namespace mlir::mx;

namespace {
/// Gives an LSTM with the default activations piecewise-linear gates. The
/// built-in pattern then lowers the changed op.
struct UseHardGates final : OpRewritePattern<lstm::SequenceOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(lstm::SequenceOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getActivationsAttr())
      return rewriter.notifyMatchFailure(op, "it has chosen its activations");
    using enum lstm::ActivationKind;
    auto gate =
        lstm::ActivationAttr::get(getContext(), HardSigmoid, {0.2, 0.5});
    auto tanh = lstm::ActivationAttr::get(getContext(), Tanh);
    rewriter.modifyOpInPlace(op, [&] {
      op.setActivationsAttr(
          lstm::ActivationsAttr::get(getContext(), {gate, tanh, tanh}));
    });
    return success();
  }
};

struct CountProducts final : PassWrapper<CountProducts, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CountProducts)
  StringRef getArgument() const override { return "count-products"; }

  void runOnOperation() override {
    int count = 0;
    getOperation()->walk([&](linalg::LinalgOp op) {
      count += linalg::isaContractionOpInterface(op);
    });
    getOperation()->emitRemark() << count << " matrix products";
  }
};
} // namespace

MX_PLUGIN("HardGates", registry) {
  addLinalgLowering(
      registry, [](ConversionTarget &, RewritePatternSet &patterns) {
        patterns.add<UseHardGates>(patterns.getContext(), /*benefit=*/2);
      });

  PassRegistration<CountProducts>();
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    addPassesAt(context, Stage::Lowered, [](OpPassManager &pm) {
      pm.addPass(std::make_unique<CountProducts>());
    });
  });
}
