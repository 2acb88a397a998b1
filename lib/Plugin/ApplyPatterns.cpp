//===- ApplyPatterns.cpp - Rewrites with no C++ ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/PDL/IR/PDL.h"
#include "mlir/Dialect/PDL/IR/PDLOps.h"
#include "mlir/Dialect/PDLInterp/IR/PDLInterp.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mx/Dialect/Lstm/Lstm.h"
#include "mx/Plugin/Passes.h"
#include "mx/Support/Patterns.h"

namespace mlir::mx {
#define GEN_PASS_DEF_APPLYPATTERNS
#include "mx/Plugin/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;

/// Patterns that rewrite each op more often than this are taken to cycle.
static constexpr int64_t kRewritesPerOp = 10;

/// Refuses what MLIR's interpreter of patterns would end the process for.
static LogicalResult verifyPatternOp(Operation *op) {
  auto rewrite = dyn_cast<pdl::RewriteOp>(op);
  if (isa<pdl::ApplyNativeConstraintOp, pdl::ApplyNativeRewriteOp>(op) ||
      (rewrite && rewrite.getName()))
    return op->emitError("a file of patterns cannot call native code; write a "
                         "plugin instead");
  if (isa<ModuleOp>(op->getParentOp()) && !isa<pdl::PatternOp>(op))
    return op->emitError("expected a pattern");
  auto created = dyn_cast<pdl::OperationOp>(op);
  if (created && isa<pdl::RewriteOp>(op->getParentOp()) &&
      !RegisteredOperationName::lookup(*created.getOpName(), op->getContext()))
    return op->emitError() << "unknown op '" << *created.getOpName() << "'";
  return success();
}

namespace {
struct ApplyPatterns final : mx::impl::ApplyPatternsBase<ApplyPatterns> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    OwningOpRef<ModuleOp> module = mx::readPatternFile(file, context);
    if (!module || module->getBody()
                       ->walk<WalkOrder::PreOrder>([](Operation *op) {
                         return WalkResult(verifyPatternOp(op));
                       })
                       .wasInterrupted())
      return failure();
    patterns = RewritePatternSet(PDLPatternModule(std::move(module)));
    return success();
  }

  void runOnOperation() override {
    int64_t budget = 0;
    getOperation()->walk([&](Operation *) { budget += kRewritesPerOp; });
    if (succeeded(applyPatternsGreedily(
            getOperation(), patterns,
            GreedyRewriteConfig().setMaxNumRewrites(budget))))
      return;
    emitError(getOperation()->getLoc())
        << "the patterns of '" << file << "' never stop matching";
    signalPassFailure();
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
