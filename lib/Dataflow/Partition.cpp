//===- Partition.cpp - The partitioning pass ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Placement.h"
#include "State.h"

#include "mlir/Dialect/PDL/IR/PDL.h"
#include "mlir/Dialect/PDLInterp/IR/PDLInterp.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Dataflow/Passes.h"
#include "mx/Dataflow/Plan.h"
#include "mx/Import/Onnx/Operators.h"
#include "mx/Support/Interface.h"
#include "mx/Support/Patterns.h"
#include "mx/Support/Signature.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::mx::dataflow {
#define GEN_PASS_DEF_PARTITIONPASS
#include "mx/Dataflow/Passes.h.inc"
} // namespace mlir::mx::dataflow

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::dataflow;

static std::string getTitle(OperatorOp op) {
  StringRef name = getNodeName(op);
  return name.empty() ? op.getKind().str()
                      : llvm::formatv("{0} '{1}'", op.getKind(), name).str();
}

static void remarkOnOperators(Block &body, const Refusals &refusals,
                              const Device &device) {
  body.walk<WalkOrder::PreOrder>([&](OperatorOp op) {
    // Sizes and their checks are no operators of the source.
    if (llvm::none_of(op.getResultTypes(), llvm::IsaPred<ShapedType>))
      return WalkResult::skip();
    if (auto stage = op->getParentOfType<StageOp>())
      remark::passed(op.getLoc(), getRemark("Offloaded"))
          << llvm::formatv("{0} runs on {1}, chip {2}", getTitle(op),
                           device.name, stage.getChip())
                 .str();
    else
      remark::missed(op.getLoc(), getRemark("Host"))
          << getTitle(op) + " stays on the host: " + refusals.lookup(op);
    return WalkResult::skip();
  });
}

/// Warns of each rule whose operator is none of ONNX's, MLIR's or the model's.
static void warnOfUnknownKinds(Block &body, const Device &device) {
  MLIRContext *context = body.getParent()->getContext();
  SmallVector<StringRef> known = getOnnxOperatorNames(context);
  known.push_back("*");
  body.walk([&](Operation *op) {
    if (auto claimed = dyn_cast<OperatorOp>(op))
      known.push_back(claimed.getKind());
    if (auto kind = op->getAttrOfType<StringAttr>(kOperatorAttr))
      known.push_back(kind);
  });
  for (auto [index, rule] : llvm::enumerate(device.rules)) {
    StringRef kind = rule.kind;
    if (isKnownOp(kind.lower(), context) ||
        llvm::any_of(known, [&](StringRef name) {
          return name.equals_insensitive(kind);
        }))
      continue;
    StringRef nearest =
        *llvm::min_element(known, [&](StringRef a, StringRef b) {
          return a.edit_distance_insensitive(kind) <
                 b.edit_distance_insensitive(kind);
        });
    InFlightDiagnostic warning =
        emitWarning(UnknownLoc::get(context))
        << "device " << device.name << ": 'ops[" << index << "]' names '"
        << kind << "', which is no operator that mx knows, and matches nothing";
    if (nearest.edit_distance_insensitive(kind) <= 2)
      warning << "; did you mean '" << nearest << "'?";
  }
}

static void remarkOnPlan(func::FuncOp function, const Device &device) {
  if (!function.getContext()->getRemarkEngine())
    return;
  Plan plan(function, device);
  for (const Plan::Piece &piece : plan.pieces) {
    if (piece.firstStep > piece.lastStep)
      continue;
    auto state = cast<BlockArgument>(piece.read.getDefiningOp()->getOperand(0));
    std::string title =
        llvm::formatv("{0} of state '{1}'", piece.read.getType(),
                      getArgumentName(function, state.getArgNumber()));
    if (piece.firstStep != piece.lastStep)
      remark::missed(function.getLoc(), getRemark("State"))
          << llvm::formatv("{0} goes round through {1} steps, which take one "
                           "frame at a time",
                           title, piece.lastStep - piece.firstStep + 1)
                 .str();
    else if (!cast<ShapedType>(piece.read.getType()).hasStaticShape())
      remark::missed(function.getLoc(), getRemark("State"))
          << title + " keeps frames from overlapping until --shape fixes it";
    else
      remark::passed(function.getLoc(), getRemark("State"))
          << title + " is resident on " + plan.steps[piece.firstStep].name;
  }
  llvm::json::Object report = describe(plan, device);
  if (const llvm::json::Object *estimate = report.getObject("estimate"))
    remark::analysis(function.getLoc(), getRemark("Estimate"))
        << llvm::formatv("an estimated {0:f0} frames per second and {1:f2} us "
                         "of latency, with {2} as the bottleneck",
                         *estimate->getNumber("fps"),
                         *estimate->getNumber("latency_us"),
                         *estimate->getString("bottleneck"))
               .str();
}

namespace {

struct PartitionPass final : dataflow::impl::PartitionPassBase<PartitionPass> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    FailureOr<LoadedDevice> loaded = loadDevice(device, context);
    if (failed(loaded))
      return failure();
    target = std::move(loaded->device);
    generator = loaded->generator;

    RewritePatternSet patterns(context);
    if (generator)
      generator->populateClaimPatterns(patterns);
    if (!target.patterns.empty() &&
        failed(loadClaimPatterns(target.patterns, patterns)))
      return failure();
    claims = std::move(patterns);
    return success();
  }

  void runOnOperation() override {
    FailureOr<func::FuncOp> function = getEntryFunction(getOperation());
    if (failed(function) || failed(partition(*function)))
      signalPassFailure();
  }

  LogicalResult partition(func::FuncOp function) {
    Block &body = function.front();
    if (!function.getBody().hasOneBlock())
      return emitError(function.getLoc(),
                       "can only partition a function of one block");
    if (llvm::any_of(body, llvm::IsaPred<SubgraphOp, OperatorOp, UnpackOp>))
      return emitError(function.getLoc(), "the model is partitioned already");

    inlinePlainCalls(function);
    eraseDeadOps(body);
    if (failed(splitStates(function)))
      return failure();
    eraseDeadOps(body);

    Weights weights(body);
    formOperators(body, weights);
    applyClaimPatterns(body, claims);
    warnOfUnknownKinds(body, target);
    Refusals refusals = placeOperators(body, weights, target, generator);
    remarkOnOperators(body, refusals, target);
    if (!graph.empty())
      if (llvm::Error error = llvm::writeToOutput(graph, [&](raw_ostream &os) {
            printGraph(body, refusals, os);
            return llvm::Error::success();
          }))
        return emitError(UnknownLoc::get(&getContext()),
                         toString(std::move(error)));

    dissolveAll(body);
    eraseDeadOps(body);
    remarkOnPlan(function, target);
    return success();
  }

  Device target;
  const CodeGenerator *generator = nullptr;
  FrozenRewritePatternSet claims;
};

} // namespace
