//===- Library.h - From LLVM IR to a library and its header -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_LIBRARY_LIBRARY_H
#define MX_TARGET_LIBRARY_LIBRARY_H

#include "mx/Machine/Processor.h"
#include "mx/Support/Interface.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::mx {

/// What a library says about one model, beyond its interface.
struct ModelInfo {
  /// A C identifier.
  std::string name;
  int32_t threads = 1;

  /// Returns the name of the model's `mx_entry`.
  std::string getEntryName() const { return name + "_model"; }
};

/// Adds the `mxrt::Program` of the module's `mxrt_main`, and returns it. The
/// symbols of `Abi.h` become private, so that modules with a program each can
/// be linked together.
llvm::Expected<llvm::GlobalVariable *>
addProgram(llvm::Module &module, const ModelInterface &interface,
           const ModelInfo &info, const Processor &processor);

/// Adds an `mx_entry` that returns `program`. It runs on any processor.
void addEntry(llvm::GlobalVariable &program, StringRef name);

/// Links the runtime into `module`, hides all but `exports`, and drops what
/// they do not reach.
llvm::Error linkRuntime(llvm::Module &module, ArrayRef<std::string> exports);

/// Generates an object file or assembly.
llvm::Expected<SmallString<0>> generateCode(llvm::Module &module,
                                            llvm::TargetMachine &machine,
                                            llvm::CodeGenFileType type);

/// Links an object with ld.lld. It may refer to the system's C libraries and to
/// what `arguments` add to the command, and to nothing else.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkSharedLibrary(StringRef object, ArrayRef<std::string> arguments = {});

/// Wraps an object in an archive, as `<name>.o`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
createArchive(StringRef object, StringRef name);

/// Returns a C header that needs no other of mx's.
std::string createHeader(const ModelInterface &interface, const ModelInfo &info,
                         const Processor &processor);

} // namespace mlir::mx

#endif // MX_TARGET_LIBRARY_LIBRARY_H
