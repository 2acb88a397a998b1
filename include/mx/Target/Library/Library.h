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
  /// The bytes that a context needs at most, or 0 if that depends on its calls.
  uint64_t arenaBytes = 0;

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

/// Adds an `mx_entry` that returns the last of `variants` that a processor
/// runs.
void addEntry(ArrayRef<llvm::GlobalVariable *> variants, StringRef name);

/// Links the module of `program` into `all`, and returns the program there.
/// Weights that `all` has already are not stored again.
llvm::Expected<llvm::GlobalVariable *>
addVariant(llvm::Module &all, std::unique_ptr<llvm::Module> module,
           llvm::GlobalVariable &program);

/// Returns `ModelInfo::arenaBytes` for a module that has no program yet.
uint64_t getArenaBytes(const llvm::Module &module,
                       const ModelInterface &interface);

/// Links the runtime into `module`, hides all but `exports`, and drops what
/// they do not reach.
llvm::Error linkRuntime(llvm::Module &module, ArrayRef<std::string> exports);

/// Generates an object file or assembly.
llvm::Expected<SmallString<0>> generateCode(llvm::Module &module,
                                            llvm::TargetMachine &machine,
                                            llvm::CodeGenFileType type);

/// Links an object with lld. It may refer to its system's C libraries and to
/// what `arguments` add to the command, and to nothing else. Windows and macOS
/// record the library's `fileName`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkSharedLibrary(StringRef object, ArrayRef<std::string> arguments = {},
                  StringRef fileName = "model");

/// The same, for several objects.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
linkSharedLibrary(ArrayRef<StringRef> objects, ArrayRef<std::string> arguments,
                  StringRef fileName);

/// Returns what a program for Windows links with in order to use a DLL.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
createImportLibrary(StringRef fileName, ArrayRef<std::string> exports);

/// Joins libraries or archives for macOS, each of another architecture.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
createUniversalLibrary(ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> libraries);

/// Wraps an object in an archive, as `<name>.o`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
createArchive(StringRef object, StringRef name);

/// Returns a C header that needs no other of mx's.
std::string createHeader(const ModelInterface &interface, const ModelInfo &info,
                         const Processor &processor);

/// Returns a JavaScript module that runs the WebAssembly in `fileName`.
std::string createWebLoader(StringRef fileName);

/// Returns its declarations for TypeScript.
std::string createWebTypes(const ModelInterface &interface);

} // namespace mlir::mx

#endif // MX_TARGET_LIBRARY_LIBRARY_H
