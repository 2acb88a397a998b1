//===- Files.h - Files and programs, with errors that name them -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_FILES_H
#define MX_SUPPORT_FILES_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::mx {

/// Reads a file, or standard input for `-`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(StringRef path);

struct OutputFile {
  std::string path;
  StringRef contents;
  bool isExecutable = false;
};

/// Writes the files beside their places, and moves them there only once all are
/// complete. The path `-` is standard output.
llvm::Error writeFiles(ArrayRef<OutputFile> files);

/// A new directory that is removed with this object.
class TemporaryDirectory {
public:
  static llvm::Expected<TemporaryDirectory> create();
  TemporaryDirectory(TemporaryDirectory &&other)
      : path(std::exchange(other.path, {})) {}
  ~TemporaryDirectory();

  /// Returns the path of a file in the directory.
  std::string getPath(StringRef name) const;

  /// Removes every one, in a process that is about to end. No more can be made.
  static void removeAll();

private:
  explicit TemporaryDirectory(StringRef path) : path(path) {}
  std::string path;
};

/// Returns a path relative to the folder that holds libMx.
std::string getInstalledPath(StringRef relative);

/// Runs a program that a wheel bundles, or else one of the LLVM that mx was
/// built with, or else one on `PATH`.
llvm::Error runLlvmTool(StringRef name, ArrayRef<StringRef> arguments);

} // namespace mlir::mx

#endif // MX_SUPPORT_FILES_H
