//===- Claims.cpp - Patterns that claim groups of operators ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Annotation.h"

#include "mlir/Dialect/PDL/IR/PDLOps.h"
#include "mlir/Dialect/PDL/IR/PDLTypes.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mx/Support/Patterns.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

static constexpr StringLiteral kClaim = "Claim";

FailureOr<OperatorOp> mx::dataflow::claim(StringRef kind,
                                          ArrayRef<Operation *> ops) {
  if (ops.empty() || !llvm::all_of(ops, [](Operation *op) {
        return isa_and_nonnull<OperatorOp>(op) &&
               !op->getParentOfType<OperatorOp>();
      }))
    return failure();
  Hull hull(ops);
  if (!llvm::all_of(hull.members,
                    [&](Operation *op) { return llvm::is_contained(ops, op); }))
    return failure();
  hull.gather();
  OperatorOp claimed = encloseOperator(hull.members, kind);
  claimed.setClaimed(true);
  return claimed;
}

/// `Rewrite Claim(kind: Attr, results: ValueRange)`. MLIR ends the
/// process if a rewrite fails, so a claim that cannot be made does nothing.
static void claimProducers(PatternRewriter &, Attribute kind,
                           ValueRange results) {
  SetVector<Operation *> ops;
  for (Value result : results)
    ops.insert(result ? result.getDefiningOp() : nullptr);
  (void)claim(cast<StringAttr>(kind), ops.getArrayRef());
}

/// Checks that a file's patterns do nothing but claim.
static LogicalResult verifyPatternOp(Operation *op) {
  if (isa<pdl::ApplyNativeConstraintOp, pdl::EraseOp, pdl::ReplaceOp>(op) ||
      (isa<pdl::OperationOp>(op) && isa<pdl::RewriteOp>(op->getParentOp())) ||
      (isa<pdl::RewriteOp>(op) && cast<pdl::RewriteOp>(op).getName()))
    return op->emitError("a device's pattern may only match and call Claim");
  auto call = dyn_cast<pdl::ApplyNativeRewriteOp>(op);
  if (!call)
    return success();
  auto kind = call.getArgs().size() == 2
                  ? call.getArgs()[0].getDefiningOp<pdl::AttributeOp>()
                  : nullptr;
  Type values = pdl::RangeType::get(pdl::ValueType::get(op->getContext()));
  if (call.getName() != kClaim || call.getNumResults() != 0 || !kind ||
      !isa_and_nonnull<StringAttr>(kind.getValueAttr()) ||
      call.getArgs()[1].getType() != values)
    return op->emitError("expected a call of Claim with a constant string and "
                         "a range of values");
  return success();
}

LogicalResult mx::dataflow::loadClaimPatterns(StringRef path,
                                              RewritePatternSet &patterns) {
  OwningOpRef<ModuleOp> module = readPatternFile(path, patterns.getContext());
  if (!module ||
      module
          ->walk([](Operation *op) { return WalkResult(verifyPatternOp(op)); })
          .wasInterrupted())
    return failure();
  PDLPatternModule pdl(std::move(module));
  pdl.registerRewriteFunction(kClaim, claimProducers);
  patterns.add(std::move(pdl));
  return success();
}

void mx::dataflow::applyClaimPatterns(Block &body,
                                      const FrozenRewritePatternSet &patterns) {
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(body.getParent()->getContext());
  SmallVector<OperatorOp> operators(body.getOps<OperatorOp>());
  for (OperatorOp op : llvm::reverse(operators))
    if (op->getBlock() == &body)
      (void)applicator.matchAndRewrite(op, rewriter);
}
