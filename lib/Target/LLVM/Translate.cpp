//===- Translate.cpp - From the LLVM dialect to LLVM IR -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Target/LLVM/Translate.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Target/Halide/Export.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <mutex>

using namespace mlir;
using namespace mlir::mx;

static void initializeTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
  });
}

std::unique_ptr<llvm::TargetMachine>
mx::createTargetMachine(const Processor &processor) {
  initializeTargets();
  llvm::Triple triple(processor.triple);
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    llvm::reportFatalUsageError(Twine(error));

  // The baseline processor, so that only the listed features are used.
  llvm::TargetOptions options;
  options.FunctionSections = options.DataSections =
      triple.isOSBinFormatELF() || triple.isWasm();
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, triple.isX86() ? "x86-64" : "generic",
      "+" + llvm::join(processor.features, ",+"), options,
      triple.isArch64Bit() ? llvm::Reloc::PIC_ : llvm::Reloc::Static));
}

/// Has every function compiled for one processor, so that any can be inlined.
static void retarget(llvm::Module &module, const Processor &processor,
                     llvm::TargetMachine &machine) {
  std::string vectorBits = std::to_string(processor.vectorBytes * 8);
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("target-features", machine.getTargetFeatureString());
    function.addFnAttr("tune-cpu", processor.tuning);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
    function.setDoesNotThrow();
  }
}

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

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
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
  llvm::ModulePassManager passes =
      builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2);
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(WeighLoops()));
  passes.run(module, modules);
}

std::unique_ptr<llvm::Module> mx::translateToLLVM(ModuleOp module,
                                                  const Processor &processor,
                                                  llvm::LLVMContext &context) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  OwningOpRef<ModuleOp> kernels = ModuleOp::create(module.getLoc());
  for (halide::KernelOp kernel :
       llvm::make_early_inc_range(module.getOps<halide::KernelOp>()))
    kernel->moveBefore(kernels->getBody(), kernels->getBody()->end());
  std::unique_ptr<llvm::Module> result =
      translateModuleToLLVMIR(module, context, "model");
  if (!result)
    return nullptr;

  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(processor);
  result->setTargetTriple(machine->getTargetTriple());
  result->setDataLayout(machine->createDataLayout());
  if (failed(halide::linkKernels(*kernels, processor, *result)))
    return nullptr;
  retarget(*result, processor, *machine);
  optimize(*result, *machine);
  return result;
}
