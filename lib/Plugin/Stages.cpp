//===- Stages.cpp - The named points of a compilation ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Plugin/Stages.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectInterface.h"

using namespace mlir;
using namespace mlir::mx;

namespace {
/// A context's hooks, kept on the one dialect that it always has.
struct PipelineHooks final : DialectInterface::Base<PipelineHooks> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PipelineHooks)
  explicit PipelineHooks(Dialect *dialect) : Base(dialect) {}

  static PipelineHooks &get(MLIRContext *context) {
    Dialect *dialect = context->getLoadedDialect<BuiltinDialect>();
    if (auto *existing = dyn_cast<PipelineHooks>(dialect))
      return *existing;
    return dialect->addInterface<PipelineHooks>();
  }

  std::vector<std::pair<Stage, PipelineHook>> hooks;
};
} // namespace

void mx::addPassesAt(MLIRContext *context, Stage stage, PipelineHook hook) {
  PipelineHooks::get(context).hooks.emplace_back(stage, std::move(hook));
}

void mx::runPipelineHooks(PassManager &pm, Stage stage) {
  for (const auto &[point, hook] : PipelineHooks::get(pm.getContext()).hooks)
    if (point == stage)
      hook(pm);
}
