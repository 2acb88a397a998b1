//===- Embedded.cpp - Files that libMx carries ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Embedded.h"

/// Defines `<name>Begin` and `<name>End` around the bytes of a file.
#define MX_EMBED(name, path)                                                   \
  asm(".pushsection .rodata\n.balign 16\n" #name "Begin:\n.incbin \"" path     \
      "\"\n" #name "End:\n.popsection");                                       \
  extern "C" [[gnu::visibility("hidden")]] const char name##Begin[], name##End[]

MX_EMBED(mxX86Runtime, MX_RUNTIME_DIR "/x86_64.bc");
MX_EMBED(mxArmRuntime, MX_RUNTIME_DIR "/aarch64.bc");
MX_EMBED(mxHeader, MX_INTERFACE_HEADER);

static llvm::StringRef between(const char *begin, const char *end) {
  return {begin, size_t(end - begin)};
}

llvm::StringRef mlir::mx::getRuntimeBitcode(const llvm::Triple &triple) {
  return triple.isAArch64() ? between(mxArmRuntimeBegin, mxArmRuntimeEnd)
                            : between(mxX86RuntimeBegin, mxX86RuntimeEnd);
}

llvm::StringRef mlir::mx::getInterfaceHeader() {
  return between(mxHeaderBegin, mxHeaderEnd);
}
