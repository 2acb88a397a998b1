//===- Translate.cpp - From the LLVM dialect to LLVM IR -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Target/LLVM/Translate.h"

#include "Optimize.h"
#include "Parts.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Support/Progress.h"
#include "mx/Target/Halide/Export.h"
#include "mx/Target/Library/Library.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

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

/// Translates a module that has either all the host's code or only kernels.
static std::unique_ptr<llvm::Module> translatePart(ModuleOp module,
                                                   CodeOrigin origin,
                                                   const Processor &processor,
                                                   llvm::LLVMContext &context) {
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
  optimize(*result, *machine, origin);
  return result;
}

/// Compiles kernels to bitcode or to an object, in a context of their own.
static LogicalResult compileKernels(ModuleOp part, const Processor &processor,
                                    bool wantsObject, SmallString<0> &bytes) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module =
      translatePart(part, CodeOrigin::Halide, processor, context);
  if (!module)
    return failure();
  if (!wantsObject) {
    llvm::raw_svector_ostream os(bytes);
    llvm::WriteBitcodeToFile(*module, os);
    return success();
  }
  if (llvm::Error error = generateCode(*module, *createTargetMachine(processor),
                                       llvm::CodeGenFileType::ObjectFile)
                              .moveInto(bytes))
    return emitError(part.getLoc(), llvm::toString(std::move(error)));
  return success();
}

/// Makes the launchers in some bitcode internal functions of `module`.
static LogicalResult linkBack(llvm::Module &module, StringRef bitcode) {
  std::unique_ptr<llvm::Module> part = llvm::cantFail(
      llvm::parseBitcodeFile({bitcode, "kernels"}, module.getContext()));
  return failure(llvm::Linker::linkModules(
      module, std::move(part), llvm::Linker::LinkOnlyNeeded,
      [](llvm::Module &linked, const llvm::StringSet<> &names) {
        for (StringRef name : names.keys())
          linked.getNamedValue(name)->setLinkage(
              llvm::GlobalValue::InternalLinkage);
      }));
}

/// Compiles the kernels on the other cores while one runs `useHost`.
static FailureOr<std::vector<SmallString<0>>>
translate(ModuleOp module, const Processor &processor,
          llvm::LLVMContext &context, bool wantsObjects, HostCallback useHost) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  SmallVector<OwningOpRef<ModuleOp>> parts = splitOffKernels(module);
  std::vector<SmallString<0>> compiled(parts.size());
  Progress progress("generating code", parts.size() + 1);
  auto runJob = [&](size_t job) {
    llvm::scope_exit done([&] { progress.advance(); });
    if (job > 0)
      return compileKernels(*parts[job - 1], processor, wantsObjects,
                            compiled[job - 1]);
    auto host = translatePart(module, CodeOrigin::Host, processor, context);
    return host ? useHost(std::move(host)) : failure();
  };
  if (failed(failableParallelForEachN(module.getContext(), 0, parts.size() + 1,
                                      runJob)))
    return failure();
  return compiled;
}

std::unique_ptr<llvm::Module> mx::translateToLLVM(ModuleOp module,
                                                  const Processor &processor,
                                                  llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> result;
  auto parts = translate(module, processor, context, /*wantsObjects=*/false,
                         [&](std::unique_ptr<llvm::Module> host) {
                           result = std::move(host);
                           return success();
                         });
  if (failed(parts))
    return nullptr;
  for (StringRef bitcode : *parts)
    if (failed(linkBack(*result, bitcode))) {
      module.emitError("cannot link the kernels");
      return nullptr;
    }
  return result;
}

FailureOr<std::vector<SmallString<0>>>
mx::translateApart(ModuleOp module, const Processor &processor,
                   llvm::LLVMContext &context, HostCallback useHost) {
  return translate(module, processor, context, /*wantsObjects=*/true, useHost);
}
