//===- Compiler.cpp - From a model file to a library ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Driver/Compiler.h"

#include "Signature.h"
#include "Stages.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"
#include "mx/Dataflow/Passes.h"
#include "mx/Dataflow/Plan.h"
#include "mx/Plugin/Passes.h"
#include "mx/Precision/Passes.h"
#include "mx/Streaming/Passes.h"
#include "mx/Support/Progress.h"
#include "mx/Support/Signature.h"
#include "mx/Target/LLVM/Translate.h"
#include "mx/Target/Library/Partition.h"
#include "mx/Transforms/Passes.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace mlir::mx;

bool mx::isMlirModel(llvm::MemoryBufferRef model) {
  return isBytecode(model) ||
         model.getBufferIdentifier().ends_with_insensitive(".mlir");
}

static OwningOpRef<ModuleOp> parseModel(llvm::MemoryBufferRef model,
                                        MLIRContext *context,
                                        const OnnxImportOptions &options) {
  StringRef text = model.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(text, context, model.getBufferIdentifier());
  if (!module || failed(loadPrecisions(*module)) ||
      failed(specializeInputs(*module, options)))
    return nullptr;
  return module;
}

/// A state may start as an initializer. A derivative has a port for each input,
/// and a batch a copy for each stream, so they take no initializers unasked.
static OnnxImportOptions getImportOptions(llvm::MemoryBufferRef model,
                                          const CompileOptions &options) {
  OnnxImportOptions import = options.import;
  import.offersInitializers &=
      options.mode == DerivativeMode::Primal && !options.batchStreams;
  // The pass reports a flag that cannot be read.
  for (StringRef text : options.streams)
    if (auto flag = llvm::expectedToOptional(StreamFlag::parse(text)))
      import.timeAxes[flag->name] = flag->axis;
  if (options.states.empty())
    return import;
  // The import reports a file that cannot be read.
  OnnxContents contents = llvm::expectedToOptional(listOnnxContents(model))
                              .value_or(OnnxContents());
  for (const std::string &name : contents.overridable)
    if (llvm::any_of(options.states, [&](StringRef pair) {
          return pair.ends_with("=" + name);
        }))
      import.overridable.push_back(name);
  return import;
}

OwningOpRef<ModuleOp> mx::loadModel(llvm::MemoryBufferRef model,
                                    MLIRContext *context,
                                    const CompileOptions &options) {
  OwningOpRef<ModuleOp> module =
      isMlirModel(model)
          ? parseModel(model, context, options.import)
          : importOnnx(model, context, getImportOptions(model, options));
  decltype(options.import.shapes) decided;
  if (!module || failed(markStates(*module, options, decided)))
    return nullptr;
  // Only a state of one shape can stay in a device's stage.
  if (!options.device.empty() && !decided.empty()) {
    CompileOptions fixed = options;
    for (auto &[name, shape] : decided)
      fixed.import.shapes[name] = shape;
    if (fixed.import.shapes != options.import.shapes)
      return loadModel(model, context, fixed);
  }
  recordConstants(*module, options.import);
  return module;
}

void mx::buildStage(PassManager &pm, Stage stage,
                    const CompileOptions &options) {
  switch (stage) {
  case Stage::Imported:
    pm.addPass(createSetTarget({options.lowering.target}));
    if (options.lowering.precision != Precision::F32 ||
        !options.nodePrecisions.empty())
      pm.addPass(
          createAssignPrecision({options.lowering.precision,
                                 llvm::to_vector(options.nodePrecisions)}));
    if (!options.keptNodes.empty())
      pm.addPass(createKeepPrecision({llvm::to_vector(options.keptNodes)}));
    break;
  case Stage::Lowered:
    if (!options.streams.empty())
      pm.addPass(createStream({llvm::to_vector(options.streams)}));
    pm.addPass(createConvertLstmToLinalg());
    break;
  case Stage::Differentiated:
    if (options.mode != DerivativeMode::Primal || options.checkpoint ||
        !options.import.exposedWeights.empty())
      pm.addPass(createAutodiff(
          {options.mode, options.import.exposedWeights, options.checkpoint}));
    if (options.batchStreams)
      pm.addPass(createBatchStreams());
    // Later stages know arith and math only on scalars.
    pm.addPass(createConvertElementwiseToLinalgPass());
    break;
  case Stage::Partitioned:
    if (!options.device.empty())
      pm.addPass(
          dataflow::createPartitionPass({options.device, options.deviceGraph}));
    break;
  case Stage::Optimized:
    buildOptimizationPipeline(pm, options.lowering);
    break;
  case Stage::Kernels:
    buildKernelPipeline(pm, options.lowering);
    break;
  case Stage::Host:
    buildHostPipeline(pm, options.lowering);
    break;
  }
  if (stage <= Stage::Lowered)
    for (const std::string &file : options.patternFiles)
      pm.addPass(createApplyPatterns({file}));
  runPipelineHooks(pm, stage);
}

namespace {
struct PassProgress final : PassInstrumentation {
  void runBeforePass(Pass *, Operation *) override { progress.advance(); }
  Progress progress{"running passes"};
};
} // namespace

LogicalResult mx::runStages(ModuleOp module, Stage first, Stage last,
                            const CompileOptions &options,
                            TimingScope &timing) {
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  // This fails only in a program that has not registered MLIR's flags.
  (void)applyPassManagerCLOptions(pm);
  pm.enableTiming(timing);
  pm.addInstrumentation(std::make_unique<PassProgress>());
  CompileOptions known = options;
  known.lowering.hasOwnPrecisions =
      module->hasAttr(kPrecisionAttr) || !options.nodePrecisions.empty();
  for (Stage stage : llvm::enum_seq_inclusive(
           first, last, llvm::force_iteration_on_noniterable_enum))
    buildStage(pm, stage, known);
  return pm.run(module);
}

/// Replaces a partitioned model with one module for each step that is compiled
/// for the host, and takes those to the stage `last`.
static LogicalResult lowerSteps(ModuleOp module, Stage last,
                                const CompileOptions &options,
                                TimingScope &timing) {
  FailureOr<dataflow::LoadedDevice> loaded =
      dataflow::loadDevice(options.device, module.getContext());
  if (failed(loaded))
    return failure();
  SymbolTable symbols(module);
  dataflow::Plan plan(*getEntryFunction(module), loaded->device);
  std::vector<OwningOpRef<ModuleOp>> steps;
  for (auto [index, step] : llvm::enumerate(plan.steps)) {
    if (step.stage && loaded->generator)
      continue;
    ModuleOp outlined = *steps.emplace_back(outline(step, symbols));
    if (failed(runStages(outlined, Stage::Optimized, last, options, timing)))
      return failure();
    outlined.setName(llvm::formatv("step {0}: {1}", index, step.name).str());
  }
  module.getBody()->clear();
  for (OwningOpRef<ModuleOp> &step : steps)
    module.push_back(step.release());
  return success();
}

LogicalResult mx::lowerModel(ModuleOp module, Stage last,
                             const CompileOptions &options,
                             TimingScope &timing) {
  if (options.device.empty() || last <= Stage::Partitioned)
    return runStages(module, Stage::Imported, last, options, timing);
  return success(
      succeeded(lowerModel(module, Stage::Partitioned, options, timing)) &&
      succeeded(lowerSteps(module, last, options, timing)));
}
