//===- Embedded.h - Files that libMx carries --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LIBRARY_EMBEDDED_H
#define MX_LIB_TARGET_LIBRARY_EMBEDDED_H

#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Triple.h"

namespace mlir::mx {

/// Returns the bitcode of `lib/Runtime` for x86-64 or AArch64.
llvm::StringRef getRuntimeBitcode(const llvm::Triple &triple);

/// Returns the text of `mx/Runtime/Model.h`.
llvm::StringRef getInterfaceHeader();

/// Return the JavaScript that runs a WebAssembly module, and its declarations.
llvm::StringRef getWebLoader();
llvm::StringRef getWebTypes();

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LIBRARY_EMBEDDED_H
