//===- BatchStreams.cpp - Many streams in one call ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StreamAxis.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Streaming/Passes.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Support/Interface.h"

namespace mlir::mx {
#define GEN_PASS_DEF_BATCHSTREAMS
#include "mx/Streaming/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

static LogicalResult checkPorts(ModuleOp module, func::FuncOp function) {
  FailureOr<ModelInterface> interface = readInterface(module);
  if (failed(interface))
    return failure();
  auto refuse = [&] {
    return emitError(UnknownLoc::get(module.getContext()), "--batch-streams: ");
  };
  if (interface->batchesStreams)
    return refuse() << "the model batches streams already";
  if (interface->inputs.empty() && interface->states.empty())
    return refuse() << "the model has neither inputs nor state";
  if (!interface->rankedPorts.empty())
    return refuse() << "the rank of '"
                    << interface->outputs[interface->rankedPorts.front()].name
                    << "' varies; fix the inputs' shapes with --shape";
  if (!llvm::all_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                             function.getResultTypes()),
                    llvm::IsaPred<RankedTensorType>))
    return refuse() << "every input and output must be a tensor";
  return success();
}

/// Replaces the body of `function` with one for many streams.
static LogicalResult addStreamAxis(func::FuncOp function) {
  Block &lone = function.front();
  // The streams of one call all have the same optional values.
  auto ports = llvm::filter_to_vector(
      ValueRange(lone.getArguments()), [&](Value argument) {
        return !function.getArgAttr(
            cast<BlockArgument>(argument).getArgNumber(), kGivenAttr);
      });
  Variation variation(function, ports);

  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  Block *many = b.createBlock(&function.getBody(), function.getBody().end());
  for (BlockArgument argument : lone.getArguments())
    many->addArgument(variation.contains(argument)
                          ? getStackedType(argument.getType())
                          : argument.getType(),
                      argument.getLoc());
  Value count = tensor::DimOp::create(
      b, many->getArgument(cast<BlockArgument>(ports.front()).getArgNumber()),
      0);
  StreamAxis axis(b, variation, count);
  axis.bind(lone.getArguments(), many->getArguments());
  if (failed(axis.copyBlock(lone))) {
    many->erase();
    return failure();
  }
  auto results = llvm::map_to_vector(
      lone.getTerminator()->getOperands(),
      [&](Value result) { return axis.getStacked(result); });
  func::ReturnOp::create(b, function.getLoc(), results);

  lone.erase();
  function.setType(b.getFunctionType(many->getArgumentTypes(),
                                     ValueRange(results).getTypes()));
  function->setAttr(kBatchesStreamsAttr, b.getUnitAttr());
  return success();
}

namespace {
struct BatchStreams final : mx::impl::BatchStreamsBase<BatchStreams> {
  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module) {
    FailureOr<func::FuncOp> function = getEntryFunction(module);
    if (failed(function) || failed(checkPorts(module, *function)))
      return failure();
    OpPassManager before(ModuleOp::getOperationName());
    before.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    before.addPass(createConvertElementwiseToLinalgPass());
    before.addPass(createSoundCanonicalizer());
    before.addPass(createLinalgGeneralizeNamedOpsPass());
    before.addPass(createCSEPass());
    if (failed(runPipeline(before, module)))
      return failure();
    return addStreamAxis(*function);
  }
};
} // namespace
