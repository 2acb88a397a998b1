//===- Stages.h - The named points of a compilation -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PLUGIN_STAGES_H
#define MX_PLUGIN_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace mlir::mx {

/// The forms that a model's IR takes, in order.
enum class Stage {
  /// Recurrent ops among linalg, tensor and scf.
  Imported,
  /// Only linalg, tensor and scf.
  Lowered,
  Differentiated,
  Partitioned,
  /// Inlined, folded, hoisted, merged and packed.
  Optimized,
  /// Scheduled kernels, called by host code on tensors.
  Kernels,
  /// The kernels, and host code in the LLVM dialect.
  Host
};

using PipelineHook = std::function<void(OpPassManager &)>;

/// Lets `hook` add passes on the module where the IR has reached `stage`. Call
/// it from an extension:
///
///     registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
///       addPassesAt(context, Stage::Lowered,
///                   [](OpPassManager &pm) { pm.addPass(createCSEPass()); });
///     });
void addPassesAt(MLIRContext *context, Stage stage, PipelineHook hook);

/// Calls the hooks of `stage`, in the order in which they were added.
void runPipelineHooks(PassManager &pm, Stage stage);

} // namespace mlir::mx

#endif // MX_PLUGIN_STAGES_H
