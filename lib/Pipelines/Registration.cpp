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
#include "mx/Plugin/Passes.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;

void mx::registerDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerOnnxOperators(registry);
  registerDerivativeRules(registry);
  registry.insert<dataflow::DataflowDialect>();
  registry.insert<halide::HalideDialect>();
  registry.insert<host::HostDialect>();
  registry.insert<lstm::LstmDialect>();
  addLinalgLowering(registry, populateLstmToLinalg);
  registry.insert<text::TextDialect>();
  addLinalgLowering(registry, populateTextToLinalg);
}

void mx::registerPasses() {
  registerAllPasses();
  registerAutodiffPasses();
  registerLstmToLinalgPasses();
  registerMxTransformsPasses();
  registerTensorToHostPasses();
  host::registerHostPasses();
  registerHostToLLVMPasses();
  registerPluginPasses();
  dataflow::registerDataflowPasses();
}
