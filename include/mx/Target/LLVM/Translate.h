//===- Translate.h - Host code and kernels to LLVM IR ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_LLVM_TRANSLATE_H
#define MX_TARGET_LLVM_TRANSLATE_H

#include "mlir/IR/BuiltinOps.h"
#include "mx/Machine/Processor.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::mx {

/// Creates a machine that emits position-independent code for `processor`.
std::unique_ptr<llvm::TargetMachine>
createTargetMachine(const Processor &processor);

/// Translates the result of the host pipeline, its kernels included, to an
/// optimised module that is ready for code generation. Its only external
/// definitions are those of `Runtime/Abi.h`. Returns null after a diagnostic.
std::unique_ptr<llvm::Module> translateToLLVM(ModuleOp module,
                                              const Processor &processor,
                                              llvm::LLVMContext &context);

/// Writes the large constants of a module for Linux as an object file, and
/// leaves hidden declarations in their place. This spares the time and memory
/// of copies.
void extractWeights(ModuleOp module, const Processor &processor,
                    raw_ostream &os);

using HostCallback = function_ref<LogicalResult(std::unique_ptr<llvm::Module>)>;

/// The same, but quicker: this returns the kernels as object files, and gives
/// the rest to `useHost`, on any thread, while they are being compiled. They
/// may be linked with no other model's.
FailureOr<std::vector<SmallString<0>>>
translateApart(ModuleOp module, const Processor &processor,
               llvm::LLVMContext &context, HostCallback useHost);

} // namespace mlir::mx

#endif // MX_TARGET_LLVM_TRANSLATE_H
