//===- Optimize.cpp - LLVM's passes for a model ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Optimize.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace mlir;

/// Halide has already unrolled, vectorised and simplified its loops. So these
/// give code as fast as O2's, in half the time.
static constexpr llvm::StringLiteral kKernelPasses =
    "function(sroa,early-cse),always-inline,globaldce,"
    "function(sroa,early-cse<memssa>,simplifycfg,"
    "instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg,"
    "loop(indvars,loop-deletion),sroa,gvn,correlated-propagation,"
    "instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),simplifycfg)";

namespace {
/// Tells the register allocator how often short and long loops really run. It
/// would take each to run 32 times, and so spill a sum's accumulators to keep
/// the constants of a more deeply nested loop over a few rows.
struct WeighLoops : llvm::PassInfoMixin<WeighLoops> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses) {
    auto &evolution =
        analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
    for (llvm::Loop *loop : analyses.getResult<llvm::LoopAnalysis>(function)
                                .getLoopsInPreorder()) {
      unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
      if (trips && (trips < 32 || evolution.getSmallConstantTripCount(loop)))
        llvm::setLoopEstimatedTripCount(loop, trips, /*InvocationWeight=*/1);
    }
    return llvm::PreservedAnalyses::none();
  }
};
} // namespace

void mx::optimize(llvm::Module &module, llvm::TargetMachine &machine,
                  CodeOrigin origin) {
  // Schedules decide what is unrolled; more only costs time and size.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = false;

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(calls);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  llvm::ModulePassManager passes;
  if (origin == CodeOrigin::Halide)
    llvm::cantFail(builder.parsePassPipeline(passes, kKernelPasses));
  else
    passes = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2);
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(WeighLoops()));
  passes.run(module, modules);
}
