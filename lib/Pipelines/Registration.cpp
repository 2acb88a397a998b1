//===- Registration.cpp - Dialects and passes -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Pipelines/Registration.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mx/Autodiff/Autodiff.h"
#include "mx/Conversion/HostToLLVM/Passes.h"
#include "mx/Conversion/LinalgToHalide/Passes.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"
#include "mx/Conversion/TensorToHost/Passes.h"
#include "mx/Conversion/TextToLinalg/TextToLinalg.h"
#include "mx/Dataflow/Passes.h"
#include "mx/Dialect/Dataflow/Dataflow.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Dialect/Lstm/Lstm.h"
#include "mx/Dialect/Text/Text.h"
#include "mx/Import/Onnx/Import.h"
#include "mx/Pipelines/Lowering.h"
#include "mx/Plugin/Passes.h"
#include "mx/Precision/Passes.h"
#include "mx/Scheduling/Passes.h"
#include "mx/Streaming/Passes.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;

void mx::registerDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerOnnxOperators(registry);
  registerDerivativeRules(registry);
  registerStreamingRules(registry);
  registry.insert<dataflow::DataflowDialect>();
  registry.insert<halide::HalideDialect>();
  registry.insert<host::HostDialect>();
  registry.insert<lstm::LstmDialect>();
  addLinalgLowering(registry, populateLstmToLinalg);
  registry.insert<text::TextDialect>();
  addLinalgLowering(registry, populateTextToLinalg);
}

namespace {
struct TargetOptions : PassPipelineOptions<TargetOptions> {
  Option<std::string> target{*this, "target",
                             llvm::cl::desc("Sets the module's mx.target")};
};
} // namespace

void mx::registerPasses() {
  registerAllPasses();
  registerAutodiffPasses();
  registerLstmToLinalgPasses();
  registerMxTransformsPasses();
  registerLinalgToHalidePasses();
  registerSchedulingPasses();
  registerTensorToHostPasses();
  host::registerHostPasses();
  registerHostToLLVMPasses();
  registerPluginPasses();
  registerPrecisionPasses();
  registerStreamingPasses();
  dataflow::registerDataflowPasses();
  PassPipelineRegistration<TargetOptions>(
      "optimize-tensors",
      "Inline, fold, hoist, merge and pack, as mx-compile does",
      [](OpPassManager &pm, const TargetOptions &options) {
        buildOptimizationPipeline(pm, {options.target});
      });
}
