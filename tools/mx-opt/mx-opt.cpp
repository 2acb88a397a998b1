//===- mx-opt.cpp - Runs passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mx/Pipelines/Registration.h"
#include "mx/Plugin/Plugin.h"
#include "mx/Support/Precision.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

namespace {
/// Passes keep precisions in locations, and files in attributes.
struct PrecisionKeeper final : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *op) override {
    if (!op->getParentOp() && failed(mx::loadPrecisions(op)))
      signalPassFailure(pass);
  }
  void runAfterPass(Pass *, Operation *op) override {
    if (!op->getParentOp())
      mx::storePrecisions(op);
  }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  mx::registerDialects(registry);
  mx::registerPasses();
  if (failed(mx::loadPluginsFromCommandLine(argc, argv, registry)))
    return 1;
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "Runs mx's passes\n", registry);
  const MlirOptMainConfig given = MlirOptMainConfig::createFromCLOptions();
  if (given.shouldShowDialects() || given.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, inputPath, outputPath, registry));

  llvm::InitLLVM llvm(argc, argv);
  MlirOptMainConfig config = given;
  config.setPassPipelineSetupFn([&](PassManager &pm) {
    pm.addInstrumentation(std::make_unique<PrecisionKeeper>());
    return given.setupPassPipeline(pm);
  });
  std::string why;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &why);
  std::unique_ptr<llvm::ToolOutputFile> output =
      input ? openOutputFile(outputPath, &why) : nullptr;
  if (!output) {
    llvm::errs() << why << '\n';
    return 1;
  }
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return 1;
  output->keep();
}
