//===- SystemLibraries.h - Stand-ins for what a system has ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LIBRARY_SYSTEMLIBRARIES_H
#define MX_LIB_TARGET_LIBRARY_SYSTEMLIBRARIES_H

#include "mx/Support/Files.h"
#include "llvm/Object/ObjectFile.h"

namespace mlir::mx {

/// Writes a stand-in for each library of its system that `object` needs, and
/// returns the linker's arguments for them. So linking takes no development
/// files of any system, and ties a model to no recent version of one.
llvm::Expected<SmallVector<std::string>> writeSystemLibraries(
    ArrayRef<std::unique_ptr<llvm::object::ObjectFile>> objects,
    const TemporaryDirectory &directory);

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LIBRARY_SYSTEMLIBRARIES_H
