//===- Lowering.h - From linalg to host code ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PIPELINES_LOWERING_H
#define MX_PIPELINES_LOWERING_H

#include "mlir/Pass/PassManager.h"
#include "mx/Conversion/LinalgToHalide/Passes.h"
#include "mx/Support/Precision.h"

namespace mlir::mx {

enum class Backend {
  /// Optimised kernels.
  Halide,
  /// Upstream's loops and no optimisation: the oracle for the other.
  Loops
};

struct LoweringOptions {
  /// A name that `Processor::lookup` knows. Without one, the module keeps its
  /// own target.
  std::string target;
  Backend backend = Backend::Halide;
  Precision precision = Precision::F32;
  /// Whether each kernel reports its time to the runtime.
  bool profile = false;
  /// The options of `--hoist-projections` and `--convert-linalg-to-halide`.
  unsigned chunkRows = 96;
  Intermediates intermediates = Intermediates::Tile;
  unsigned tileRows = 0;
  /// Whether `--apply-winograd` runs.
  bool winograd = true;
  /// The option of `--form-strips`. With 0, that pass does not run.
  std::optional<unsigned> stripWidth;
  /// The option of `--switch-precision`. Without one, that pass does not run.
  std::optional<SmallVector<std::string>> switchedPrecisions;
  /// Whether the module or its nodes have precisions of their own.
  bool hasOwnPrecisions = false;
};

/// Inlines, folds, hoists, merges and packs. The result is still linalg on
/// tensors.
void buildOptimizationPipeline(OpPassManager &pm,
                               const LoweringOptions &options);

/// Forms and schedules kernels, leaving tensors in the host code.
void buildKernelPipeline(OpPassManager &pm, const LoweringOptions &options);

/// Plans memory and lowers the entry function to `mxrt_main` in the LLVM
/// dialect. The kernels stay beside it.
void buildHostPipeline(OpPassManager &pm, const LoweringOptions &options);

} // namespace mlir::mx

#endif // MX_PIPELINES_LOWERING_H
