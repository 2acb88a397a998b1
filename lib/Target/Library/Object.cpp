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
  if (llvm::Linker::linkModules(module, std::move(*runtime)))
    return llvm::createStringError("cannot link the runtime with the model");

  // A linker keeps one of the groups that share a name, even across models.
  for (llvm::GlobalObject &object : module.global_objects())
    object.setComdat(nullptr);
  llvm::internalizeModule(module, [&](const llvm::GlobalValue &symbol) {
    return llvm::is_contained(exports, symbol.getName());
  });
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(module, analyses);
  return llvm::Error::success();
}

llvm::Expected<SmallString<0>> mx::generateCode(llvm::Module &module,
                                                llvm::TargetMachine &machine,
                                                llvm::CodeGenFileType type) {
  SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, /*DwoOut=*/nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for " +
                                   module.getTargetTriple().str());
  passes.run(module);
  return code;
}
