//===- DataBuilder.h - The runtime's tables as LLVM constants ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LIBRARY_DATABUILDER_H
#define MX_LIB_TARGET_LIBRARY_DATABUILDER_H

#include "mlir/Support/LLVM.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace mlir::mx {

/// Builds C structures, member by member.
class DataBuilder {
public:
  using Constant = llvm::Constant;

  explicit DataBuilder(llvm::Module &module)
      : module(module), b(module.getContext()) {}

protected:
  Constant *getStruct(ArrayRef<Constant *> members) {
    return llvm::ConstantStruct::getAnon(b.getContext(), members);
  }

  /// Returns a pointer to what `convert` makes of each item.
  Constant *getArray(const auto &items, auto convert) {
    return addGlobal(getStruct(
        llvm::to_vector_of<Constant *>(llvm::map_range(items, convert))));
  }

  /// Returns a `size_t`.
  Constant *getSize(uint64_t value) {
    return llvm::ConstantInt::get(b.getIntPtrTy(module.getDataLayout()), value);
  }

  Constant *getIntegers(ArrayRef<int64_t> values) {
    return addGlobal(llvm::ConstantDataArray::get(b.getContext(), values));
  }

  Constant *getString(StringRef text) {
    return b.CreateGlobalString(text, "", /*AddressSpace=*/0, &module);
  }

  /// Returns a pointer to `bytes`, aligned to a cache line.
  Constant *getBytes(StringRef bytes) {
    llvm::GlobalVariable *data = addGlobal(llvm::ConstantDataArray::getString(
        b.getContext(), bytes, /*AddNull=*/false));
    data->setAlignment(llvm::Align(64));
    return data;
  }

  Constant *getNull() { return llvm::ConstantPointerNull::get(b.getPtrTy()); }

  llvm::GlobalVariable *addGlobal(Constant *value) {
    auto *global = new llvm::GlobalVariable(module, value->getType(),
                                            /*isConstant=*/true,
                                            llvm::GlobalValue::PrivateLinkage,
                                            value, "description");
    global->setAlignment(llvm::Align(8));
    return global;
  }

  llvm::Module &module;
  llvm::IRBuilder<> b;
};

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LIBRARY_DATABUILDER_H
