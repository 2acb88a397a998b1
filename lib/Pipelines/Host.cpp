//===- Host.cpp - From tensors to the LLVM dialect ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Pipelines/Lowering.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Conversion/HostToLLVM/Passes.h"
#include "mx/Conversion/TensorToHost/Passes.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;

static void addCleanup(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(mx::createSoundCanonicalizer());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}

void mx::buildHostPipeline(OpPassManager &pm, const LoweringOptions &options) {
  pm.addPass(createSetTarget({options.target}));
  pm.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  // Equal sizes become one value, which shows which slices are contiguous.
  addCleanup(pm);
  pm.addPass(createConvertTensorToHostPass());
  pm.addPass(createSymbolDCEPass());

  // A size that has left its loop lets its buffer be reserved before the loop.
  addCleanup(pm);
  pm.addNestedPass<func::FuncOp>(createLoopInvariantCodeMotionPass());
  // A profile has one clock, so its kernels run one after another.
  if (!options.profile)
    pm.addPass(host::createParallelizeLoopsPass());
  pm.addNestedPass<func::FuncOp>(host::createPlanMemoryPass());
  if (options.profile)
    pm.addPass(host::createTimeKernelsPass());

  pm.addPass(host::createOutlineLoopsPass());
  addCleanup(pm);
  pm.addPass(createConvertHostToLLVMPass());
}
