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
#include "mx/Support/Constants.h"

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

/// Returns whether `call` has signed bytes in groups of four, and all of those
/// are constants whose pairs are small.
static bool passesSmallPairs(CallOp call, KernelOp kernel) {
  bool isFound = false;
  for (auto [input, argument] :
       llvm::zip(call.getInputs(), kernel.getBody()->getArguments())) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    if (!type || !type.getElementType().isInteger(8) ||
        llvm::none_of(argument.getUsers(),
                      [](Operation *load) {
                        return llvm::any_of(load->getUsers(),
                                            llvm::IsaPred<arith::ExtSIOp>);
                      }) ||
        type.getRank() == 0 || type.getShape().back() != 4)
      continue;
    std::optional<ConstantData> weights = readConstant(input);
    if (!weights || weights->isSplat || !hasSmallPairs(weights->bytes))
      return false;
    isFound = true;
  }
  return isFound;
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

    DenseMap<KernelOp, bool> arePairsSmall;
    module.walk([&](CallOp call) {
      auto [kernel, description] = scheduled.lookup(call.getKernel());
      if (!kernel)
        return;
      remark::passed(call.getLoc(),
                     remark::RemarkOpts::name("tile").category("tile"))
          << description;
      if (kernel.getPanels())
        alternate(call);
      if (processor->hasPairedBytes())
        arePairsSmall.try_emplace(kernel, true).first->second &=
            passesSmallPairs(call, kernel);
    });
    for (auto [kernel, areSmall] : arePairsSmall)
      if (areSmall)
        KernelOp(kernel)->setAttr(kSmallPairsAttr,
                                  UnitAttr::get(&getContext()));
  }
};
} // namespace
