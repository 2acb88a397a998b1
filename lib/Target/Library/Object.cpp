//===- Object.cpp - Generated code and runtime to one object --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Embedded.h"
#include "mx/Target/Library/Library.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace mlir;

llvm::Error mx::linkRuntime(llvm::Module &module,
                            ArrayRef<std::string> exports) {
  llvm::Expected<std::unique_ptr<llvm::Module>> runtime =
      llvm::parseBitcodeFile(
          {getRuntimeBitcode(module.getTargetTriple()), "runtime"},
          module.getContext());
  if (!runtime)
    return runtime.takeError();
  // Each of the runtime's functions names the baseline processor, and so is
  // safe to run before the model's instructions have been checked for.
  (*runtime)->setTargetTriple(module.getTargetTriple());
  // Arm's linker warns of sizes of `enum` and `wchar_t` that are not its own.
  if (module.getTargetTriple().isThumb())
    (*runtime)->getModuleFlagsMetadata()->eraseFromParent();
  if (llvm::Linker::linkModules(module, std::move(*runtime)))
    return llvm::createStringError("cannot link the runtime with the model");

  // A linker keeps one of the groups that share a name, even across models.
  for (llvm::GlobalObject &object : module.global_objects())
    object.setComdat(nullptr);
  llvm::internalizeModule(module, [&](const llvm::GlobalValue &symbol) {
    return llvm::is_contained(exports, symbol.getName());
  });
  if (module.getTargetTriple().isOSWindows())
    for (llvm::Function &function : module) {
      function.addFnAttr("probe-stack", "mxrt_probe_stack");
      function.setUWTableKind(llvm::UWTableKind::Default);
    }
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(module, analyses);
  return llvm::Error::success();
}

/// Code on x86-64 reaches data within 2 GiB of itself. Where the weights come
/// near that, they go where only 64-bit addresses are used.
static void moveLargeData(llvm::Module &module) {
  constexpr uint64_t kNearBytes = 1 << 30, kLargeBytes = 1 << 12;
  auto getBytes = [&](llvm::GlobalVariable &global) {
    return module.getDataLayout().getTypeAllocSize(global.getValueType());
  };
  uint64_t total = 0;
  for (llvm::GlobalVariable &global : module.globals())
    total += getBytes(global);
  if (total < kNearBytes || !module.getTargetTriple().isX86() ||
      !module.getTargetTriple().isOSLinux())
    return;
  for (llvm::GlobalVariable &global : module.globals())
    if (getBytes(global) >= kLargeBytes)
      global.setCodeModel(llvm::CodeModel::Large);
}

llvm::Expected<SmallString<0>> mx::generateCode(llvm::Module &module,
                                                llvm::TargetMachine &machine,
                                                llvm::CodeGenFileType type) {
  moveLargeData(module);
  SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, /*DwoOut=*/nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for " +
                                   module.getTargetTriple().str());
  passes.run(module);
  return code;
}
