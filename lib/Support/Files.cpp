//===- Files.cpp - Files and programs, with errors that name them ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <dlfcn.h>
#include <mutex>

using namespace mlir;
using namespace mlir::mx;
namespace fs = llvm::sys::fs;

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mx::readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    return llvm::createFileError(path, buffer.getError());
  return std::move(*buffer);
}

static llvm::Error writeAndFlush(llvm::raw_fd_ostream &os,
                                 const OutputFile &file) {
  os << file.contents;
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  return code ? llvm::createFileError(file.path, code) : llvm::Error::success();
}

llvm::Error mx::writeFiles(ArrayRef<OutputFile> files) {
  SmallVector<std::pair<std::string, StringRef>> moves;
  llvm::scope_exit discard([&] {
    for (const auto &move : moves)
      (void)fs::remove(move.first);
  });

  for (const OutputFile &file : files) {
    fs::file_type type = fs::get_file_type(file.path);
    bool isStream =
        file.path == "-" || (type != fs::file_type::regular_file &&
                             type != fs::file_type::file_not_found &&
                             type != fs::file_type::status_error);
    SmallString<128> path(file.path);
    if (!isStream) {
      SmallString<16> suffix;
      fs::createUniquePath(".%%%%%%%%.tmp", suffix, /*MakeAbsolute=*/false);
      path += suffix;
    }
    int descriptor = 1;
    unsigned mode =
        fs::all_read | fs::all_write | (file.isExecutable ? fs::all_exe : 0);
    if (path != "-")
      if (std::error_code code = fs::openFileForWrite(
              path, descriptor,
              isStream ? fs::CD_OpenExisting : fs::CD_CreateNew, fs::OF_None,
              mode))
        return llvm::createFileError(file.path, code);
    if (!isStream) {
      llvm::sys::RemoveFileOnSignal(path);
      moves.emplace_back(path.str(), file.path);
    }
    llvm::raw_fd_ostream os(descriptor, /*shouldClose=*/true);
    if (llvm::Error error = writeAndFlush(os, file))
      return error;
  }

  for (const auto &[from, to] : moves)
    if (std::error_code code = fs::rename(from, to))
      return llvm::createFileError(to, code);
  return llvm::Error::success();
}

static std::mutex directoriesMutex;
static llvm::StringSet<> &getDirectories() {
  static llvm::StringSet<> directories;
  return directories;
}

llvm::Expected<TemporaryDirectory> TemporaryDirectory::create() {
  std::lock_guard lock(directoriesMutex);
  SmallString<128> path;
  if (std::error_code code = fs::createUniqueDirectory("mx", path))
    return llvm::createFileError(path, code);
  getDirectories().insert(path);
  return TemporaryDirectory(path);
}

TemporaryDirectory::~TemporaryDirectory() {
  if (path.empty())
    return;
  std::lock_guard lock(directoriesMutex);
  getDirectories().erase(path);
  (void)fs::remove_directories(path);
}

void TemporaryDirectory::removeAll() {
  directoriesMutex.lock();
  // Another thread, or the linker, may be adding a file meanwhile.
  constexpr int kTries = 10;
  for (StringRef path : getDirectories().keys())
    for (int tries = 0; tries < kTries && fs::exists(path); ++tries)
      (void)fs::remove_directories(path);
}

std::string TemporaryDirectory::getPath(StringRef name) const {
  return (path + "/" + name).str();
}

std::string mx::getInstalledPath(StringRef relative) {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(&getInstalledPath), &library);
  return (llvm::sys::path::parent_path(library.dli_fname) + "/" + relative)
      .str();
}

llvm::Error mx::runLlvmTool(StringRef name, ArrayRef<StringRef> arguments) {
  auto program = llvm::sys::findProgramByName(
      name, {getInstalledPath("../libexec"), MX_LLVM_TOOLS_DIR});
  if (!program)
    program = llvm::sys::findProgramByName(name);
  if (!program)
    return llvm::createStringError("cannot find " + name + " of LLVM " +
                                   Twine(LLVM_VERSION_MAJOR) +
                                   " in " MX_LLVM_TOOLS_DIR " or on PATH");
  SmallVector<StringRef> command = {*program};
  llvm::append_range(command, arguments);
  std::string why;
  if (llvm::sys::ExecuteAndWait(*program, command, /*Env=*/std::nullopt,
                                /*Redirects=*/{}, /*SecondsToWait=*/0,
                                /*MemoryLimit=*/0, &why) != 0)
    return llvm::createStringError(name + " failed" +
                                   (why.empty() ? "" : ": " + why));
  return llvm::Error::success();
}
