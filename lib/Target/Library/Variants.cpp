//===- Variants.cpp - One model for several processors --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Target/Library/Library.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace mlir;
using namespace mlir::mx;

static bool isWeight(const llvm::GlobalVariable &global) {
  return global.isConstant() && global.hasLocalLinkage() &&
         isa<llvm::ConstantDataSequential>(global.getInitializer());
}

llvm::Expected<llvm::GlobalVariable *>
mx::addVariant(llvm::Module &all, std::unique_ptr<llvm::Module> module,
               llvm::GlobalVariable &program) {
  // A context holds equal data once, so its address identifies it.
  DenseMap<llvm::Constant *, llvm::GlobalVariable *> earlier;
  for (llvm::GlobalVariable &global :
       llvm::make_filter_range(all.globals(), isWeight))
    earlier[global.getInitializer()] = &global;
  llvm::GlobalVariable &last = *std::prev(all.global_end());

  constexpr StringLiteral kName = "mxrt_variant";
  program.setLinkage(llvm::GlobalValue::ExternalLinkage);
  program.setName(kName);
  if (llvm::Linker::linkModules(all, std::move(module)))
    return llvm::createStringError("cannot link the variants");
  llvm::GlobalVariable *linked = all.getNamedGlobal(kName);
  linked->setLinkage(llvm::GlobalValue::PrivateLinkage);
  linked->setName("description");

  // A variant's own weights start a page, and the shared ones follow them, so
  // that the pages of the other variants are never read.
  constexpr uint64_t kPageBytes = 4096;
  bool isFirst = true;
  for (llvm::GlobalVariable *global :
       llvm::to_vector(llvm::make_pointer_range(llvm::make_range(
           std::next(last.getIterator()), all.global_end())))) {
    if (!isWeight(*global))
      continue;
    llvm::GlobalVariable *same = earlier.lookup(global->getInitializer());
    if (!same) {
      if (std::exchange(isFirst, false))
        global->setAlignment(llvm::Align(kPageBytes));
      continue;
    }
    same->setAlignment(std::max(same->getAlign().valueOrOne(),
                                all.getDataLayout().getPreferredAlign(global)));
    global->replaceAllUsesWith(same);
    global->eraseFromParent();
    all.removeGlobalVariable(same);
    all.insertGlobalVariable(same);
  }
  return linked;
}

void mx::addEntry(llvm::GlobalVariable &program, StringRef name) {
  addEntry(&program, name);
}

void mx::addEntry(ArrayRef<llvm::GlobalVariable *> variants, StringRef name) {
  llvm::Module &module = *variants.front()->getParent();
  llvm::IRBuilder<> b(module.getContext());
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(b.getPtrTy(), /*isVarArg=*/false),
      llvm::GlobalValue::ExternalLinkage, name, module);
  entry->setDoesNotThrow();
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", entry));
  if (variants.size() == 1) {
    b.CreateRet(variants.front());
    return;
  }
  auto *type = llvm::ArrayType::get(b.getPtrTy(), variants.size());
  auto *list = new llvm::GlobalVariable(
      module, type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage,
      llvm::ConstantArray::get(type,
                               llvm::to_vector_of<llvm::Constant *>(variants)),
      "variants");
  b.CreateRet(
      b.CreateCall(module.getOrInsertFunction("mxrt_choose", b.getPtrTy(),
                                              b.getPtrTy(), b.getInt64Ty()),
                   {list, b.getInt64(variants.size())}));
}
