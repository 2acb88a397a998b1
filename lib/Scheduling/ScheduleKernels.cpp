//===- ScheduleKernels.cpp - The pass, and its table of recipes -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Recipes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"
#include "mx/Scheduling/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_SCHEDULEKERNELS
#include "mx/Scheduling/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// The first that takes a kernel schedules it.
static constexpr Recipe *kRecipes[] = {scheduleProduct, scheduleReduction,
                                       scheduleTransposition, scheduleMap};

/// Schedules `kernel`, and returns the description of its tile.
static std::string applyRecipe(KernelOp kernel, const Processor &processor,
                               const ScheduleOptions &options) {
  KernelWork work(kernel, processor);
  for (Recipe *recipe : kRecipes)
    if (std::optional<std::string> description = recipe(work, options))
      return *description;
  llvm_unreachable("the recipes cover every kernel");
}

void halide::addSchedules(KernelOp kernel, const Processor &processor,
                          const ScheduleOptions &options) {
  applyRecipe(kernel, processor, options);
}

/// Has `call` take its panels backwards at the odd steps of its loop.
static void alternate(CallOp call) {
  auto loop = dyn_cast<scf::ForOp>(call->getParentOp());
  if (!loop || call.getBackwards())
    return;
  ImplicitLocOpBuilder b(call.getLoc(), call);
  Value step = loop.getInductionVar();
  call.getBackwardsMutable().assign(
      step.getType().isIndex()
          ? arith::IndexCastOp::create(b, b.getI1Type(), step)
          : b.createOrFold<arith::TruncIOp>(b.getI1Type(), step));
}

namespace {
struct ScheduleKernels final : mx::impl::ScheduleKernelsBase<ScheduleKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Processor> processor = getProcessor(module, target);
    if (failed(processor))
      return signalPassFailure();
    if (tileRows > processor->vectorRegisters) {
      module.emitError("a tile cannot have more rows than the target's ")
          << processor->vectorRegisters << " registers";
      return signalPassFailure();
    }

    llvm::StringMap<std::pair<KernelOp, std::string>> scheduled;
    for (KernelOp kernel : module.getOps<KernelOp>())
      if (kernel.getOps<ScheduleOp>().empty())
        scheduled[kernel.getSymName()] = {
            kernel,
            applyRecipe(kernel, *processor, {inlineReductions, tileRows})};

    module.walk([&](CallOp call) {
      auto [kernel, description] = scheduled.lookup(call.getKernel());
      if (!kernel)
        return;
      remark::passed(call.getLoc(),
                     remark::RemarkOpts::name("tile").category("tile"))
          << description;
      if (kernel.getPanels())
        alternate(call);
    });
  }
};
} // namespace
