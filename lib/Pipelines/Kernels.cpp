//===- Kernels.cpp - From linalg to scheduled kernels ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Transforms/Passes.h"
#include "mx/Pipelines/Lowering.h"
#include "mx/Precision/Passes.h"
#include "mx/Scheduling/Passes.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;

void mx::buildOptimizationPipeline(OpPassManager &pm,
                                   const LoweringOptions &options) {
  pm.addPass(createSetTarget({options.target}));
  if (options.precision != Precision::F32)
    pm.addPass(createAssignPrecision({options.precision}));
  else if (options.backend == Backend::Loops && !options.hasOwnPrecisions &&
           !options.switchedPrecisions)
    return;
  pm.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  OpPassManager &function = pm.nest<func::FuncOp>();
  function.addPass(createSoundCanonicalizer());
  function.addPass(createCSEPass());
  function.addPass(createRerollLoops());
  function.addPass(createNormalizeTensors());
  function.addPass(createFactorScales());
  function.addPass(createCSEPass());

  // This precedes splitting, so that a cell's convolution is still one op.
  if (options.backend == Backend::Halide) {
    function.addPass(createChooseLayouts());
    function.addPass(createNormalizeTensors());
    // The indexes of Winograd's tiles and of packed weights cannot be cut.
    if (options.stripWidth != 0U)
      function.addPass(createFormStrips({options.stripWidth.value_or(0)}));
    if (options.winograd && !options.switchedPrecisions)
      function.addPass(createApplyWinograd());
    function.addPass(createNormalizeTensors());
  }

  // Siblings are recognised by their common operand, and projections by the
  // weights that have left the loop.
  function.addPass(createSplitContractions());
  function.addPass(createLoopInvariantCodeMotionPass());
  function.addPass(createMergeContractions());
  if (options.backend == Backend::Halide)
    function.addPass(createHoistProjections({.chunkRows = options.chunkRows}));

  // Narrowing follows merging, so that it sees the size of a whole cell, and
  // hoisting, so that it takes the inputs of many steps at once.
  if (options.switchedPrecisions)
    pm.addPass(createSwitchPrecision({*options.switchedPrecisions}));
  OpPassManager &narrowed = pm.nest<func::FuncOp>();
  narrowed.addPass(createReducePrecision());
  if (options.backend == Backend::Loops) {
    narrowed.addPass(createFoldConstants());
    narrowed.addPass(createCSEPass());
    return;
  }
  narrowed.addPass(createCSEPass());
  narrowed.addPass(createMergeContractions());

  // Packing follows hoisting, which changes the rows that share the weights.
  narrowed.addPass(createPackWeights());
  narrowed.addPass(createFoldConstants());
  narrowed.addPass(createLoopInvariantCodeMotionPass());
  narrowed.addPass(createSoundCanonicalizer());
  narrowed.addPass(createCSEPass());
}

void mx::buildKernelPipeline(OpPassManager &pm,
                             const LoweringOptions &options) {
  if (options.backend != Backend::Halide)
    return;
  pm.addPass(createSetTarget({options.target}));
  pm.addPass(createConvertLinalgToHalide(
      {.intermediates = options.intermediates, .schedule = false}));
  pm.addPass(createScheduleKernels(
      {.inlineReductions = options.intermediates == Intermediates::Inline,
       .tileRows = options.tileRows}));
}
