//===- Linker.cpp - Libraries from objects --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SystemLibraries.h"

#include "mx/Target/Library/Library.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/COFFImportFile.h"
#include "llvm/Object/MachO.h"
#include "llvm/Object/MachOUniversalWriter.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace mlir::mx;

using File = llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>;

/// Returns lld's arguments for the format of `object`.
static SmallVector<std::string>
getCommand(const llvm::object::ObjectFile &object, const std::string &output,
           StringRef fileName) {
  if (object.isELF())
    return {"-flavor",        "gnu",         "-shared",
            "--no-undefined", "--threads=1", "--eh-frame-hdr",
            "-znow",          "-o",          output};
  if (object.isCOFF())
    return {"-flavor",       "link",      "/dll",    "/noentry",
            "/nodefaultlib", "/noimplib", "/Brepro", "/out:" + output};
  if (object.isMachO())
    return {"-flavor",
            "darwin",
            "-dylib",
            "-arch",
            object.getArch() == llvm::Triple::x86_64 ? "x86_64" : "arm64",
            "-platform_version",
            "macos",
            "11.0",
            "11.0",
            "-install_name",
            ("@rpath/" + fileName).str(),
            "-o",
            output};
  // With the stack below the data, its overflow traps.
  return {"-flavor",     "wasm",          "--no-entry",
          "--strip-all", "--stack-first", "-zstack-size=1048576",
          "-o",          output};
}

File mx::linkSharedLibrary(StringRef object, ArrayRef<std::string> arguments,
                           StringRef fileName) {
  return linkSharedLibrary(ArrayRef(object), arguments, fileName);
}

File mx::linkSharedLibrary(ArrayRef<StringRef> objects,
                           ArrayRef<std::string> arguments,
                           StringRef fileName) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  SmallVector<std::unique_ptr<llvm::object::ObjectFile>> files;
  SmallVector<OutputFile> inputs;
  for (StringRef object : objects) {
    if (llvm::Error error =
            llvm::object::ObjectFile::createObjectFile({object, "model"})
                .moveInto(files.emplace_back()))
      return error;
    inputs.push_back(
        {directory->getPath(std::to_string(inputs.size()) + ".o"), object});
  }
  llvm::Expected<SmallVector<std::string>> system =
      writeSystemLibraries(files, *directory);
  if (!system)
    return system.takeError();
  if (llvm::Error error = writeFiles(inputs))
    return error;

  std::string output =
      directory->getPath(files.front()->isELF() ? "model.so" : fileName);
  SmallVector<std::string> command =
      getCommand(*files.front(), output, fileName);
  for (const OutputFile &input : inputs)
    command.push_back(input.path);
  llvm::append_range(command, *system);
  llvm::append_range(command, arguments);
  if (llvm::Error error =
          runLlvmTool("lld", llvm::to_vector_of<StringRef>(command)))
    return error;
  return readFile(output);
}

File mx::createImportLibrary(StringRef fileName,
                             ArrayRef<std::string> exports) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  std::vector<llvm::object::COFFShortExport> entries;
  for (const std::string &name : exports)
    entries.emplace_back().Name = name;
  std::string path = directory->getPath("model.lib");
  if (llvm::Error error = llvm::object::writeImportLibrary(
          fileName, path, entries, llvm::COFF::IMAGE_FILE_MACHINE_AMD64,
          /*MinGW=*/false))
    return error;
  return readFile(path);
}

File mx::createArchive(StringRef object, StringRef name) {
  std::string fileName = (name + ".o").str();
  llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, fileName));
  return llvm::writeArchiveToBuffer(member,
                                    llvm::SymtabWritingMode::NormalSymtab,
                                    member.detectKindFromObject(),
                                    /*Deterministic=*/true, /*Thin=*/false);
}

File mx::createUniversalLibrary(
    ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> libraries) {
  using namespace llvm::object;
  SmallVector<std::unique_ptr<Binary>> binaries;
  SmallVector<Slice> slices;
  for (const auto &library : libraries) {
    if (llvm::Error error =
            createBinary(*library).moveInto(binaries.emplace_back()))
      return error;
    auto *archive = dyn_cast<Archive>(binaries.back().get());
    llvm::Expected<Slice> slice =
        archive ? Slice::create(*archive)
                : Slice(cast<MachOObjectFile>(*binaries.back()));
    if (!slice)
      return slice.takeError();
    slices.push_back(*slice);
  }
  SmallString<0> bytes;
  llvm::raw_svector_ostream os(bytes);
  if (llvm::Error error = writeUniversalBinaryToStream(slices, os))
    return error;
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes));
}
