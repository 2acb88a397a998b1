//===- Generator.cpp - A code generator for oneDNN ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Translator.h"
#include "mx/Dataflow/CodeGenerator.h"
#include "mx/Plugin/Plugin.h"

using namespace mlir::mx::dataflow;
using namespace mx_dnnl;

/// Returns the operator of that kind which feeds `user` and nothing else.
static OperatorOp findFeeder(OperatorOp user, StringRef kind) {
  for (Value input : user.getInputs())
    if (auto op = input.getDefiningOp<OperatorOp>();
        op && op.getKind() == kind && op->hasOneUse())
      return op;
  return {};
}

namespace {

/// Claims MatMul, Add and an activation, or the first two.
struct ClaimDense final : OpRewritePattern<OperatorOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(OperatorOp last,
                                PatternRewriter &) const override {
    OperatorOp sum = getActivation(last) == Activation::None
                         ? last
                         : findFeeder(last, "Add");
    OperatorOp product =
        sum && sum.getKind() == "Add" ? findFeeder(sum, "MatMul") : nullptr;
    if (!product)
      return failure();
    return claim("Dense", {product, sum, last});
  }
};

class DnnlGenerator final : public CodeGenerator {
  void populateClaimPatterns(RewritePatternSet &patterns) const override {
    patterns.add<ClaimDense>(patterns.getContext());
  }

  std::optional<std::string> findObstacle(OperatorOp op) const override {
    std::string obstacle = Translator(op).getObstacle();
    return obstacle.empty() ? std::nullopt : std::optional(obstacle);
  }

  FailureOr<std::string> compile(StageOp stage) const override {
    Translator translator(stage);
    if (!translator.getObstacle().empty())
      return emitError(stage.getLoc(), translator.getObstacle());
    return translator.getProgram();
  }

  DeviceRuntime getRuntime() const override {
    return {"mx_dnnl_device",
            "libdnnl-runtime.a",
            {"libdnnl.so.2", "libgomp.so.1", "libstdc++.so.6"}};
  }
};

} // namespace

MX_PLUGIN("dnnl", registry) {
  registry.addExtension(+[](MLIRContext *, DataflowDialect *dialect) {
    dialect->addCodeGenerator("dnnl", std::make_shared<DnnlGenerator>());
  });
}
