//===- Linker.cpp - An object to a shared library or an archive -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Files.h"
#include "mx/Target/Library/Library.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::mx;

/// All that a model may need, in the order in which they are searched.
static constexpr StringLiteral kSystemLibraries[] = {"libc.so.6", "libm.so.6",
                                                     "libgcc_s.so.1"};

/// Writes a stand-in for each system library that `object` needs, and returns
/// their paths. So linking takes neither development files nor, for another
/// architecture, a sysroot, and ties the model to no version of the C library.
static llvm::Expected<SmallVector<std::string>>
writeSystemStubs(StringRef object, const TemporaryDirectory &directory) {
  auto file = llvm::object::ELF64LEObjectFile::create({object, "model"});
  if (!file)
    return file.takeError();
  std::vector<std::string> missing;
  for (llvm::object::SymbolRef symbol : file->symbols())
    if (llvm::cantFail(symbol.getFlags()) & symbol.SF_Undefined)
      missing.push_back(llvm::cantFail(symbol.getName()).str());

  SmallVector<std::string> paths;
  for (StringLiteral name : kSystemLibraries) {
    llvm::ifs::IFSStub stub;
    stub.SoName = name.str();
    stub.Target.Arch = file->getELFFile().getHeader().e_machine;
    stub.Target.Endianness = llvm::ifs::IFSEndiannessType::Little;
    stub.Target.BitWidth = llvm::ifs::IFSBitWidthType::IFS64;
    auto library = llvm::sys::DynamicLibrary::getLibrary(name.data());
    llvm::erase_if(missing, [&](const std::string &symbol) {
      if (!library.getAddressOfSymbol(symbol.c_str()))
        return false;
      stub.Symbols.emplace_back(symbol).Type = llvm::ifs::IFSSymbolType::Func;
      return true;
    });
    llvm::sys::DynamicLibrary::closeLibrary(library);
    if (stub.Symbols.empty())
      continue;
    paths.push_back(directory.getPath(name));
    if (llvm::Error error = llvm::ifs::writeBinaryStub(paths.back(), stub))
      return error;
  }
  return paths;
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mx::linkSharedLibrary(StringRef object, ArrayRef<std::string> arguments) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  llvm::Expected<SmallVector<std::string>> stubs =
      writeSystemStubs(object, *directory);
  if (!stubs)
    return stubs.takeError();
  std::string input = directory->getPath("model.o");
  std::string output = directory->getPath("model.so");
  if (llvm::Error error = writeFiles({{input, object}}))
    return error;

  SmallVector<StringRef> command = {"-shared",     "--no-undefined",
                                    "--threads=1", "--eh-frame-hdr",
                                    "-znow",       input};
  llvm::append_range(command, *stubs);
  llvm::append_range(command, arguments);
  command.append({"-o", output});
  if (llvm::Error error = runLlvmTool("ld.lld", command))
    return error;
  return readFile(output);
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mx::createArchive(StringRef object, StringRef name) {
  std::string fileName = (name + ".o").str();
  llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, fileName));
  return llvm::writeArchiveToBuffer(
      member, llvm::SymtabWritingMode::NormalSymtab,
      llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false);
}
