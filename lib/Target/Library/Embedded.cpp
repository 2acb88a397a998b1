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

MX_EMBED(mxLinuxX86, MX_RUNTIME_DIR "/linux-x86_64.bc");
MX_EMBED(mxLinuxArm, MX_RUNTIME_DIR "/linux-aarch64.bc");
MX_EMBED(mxMacX86, MX_RUNTIME_DIR "/macos-x86_64.bc");
MX_EMBED(mxMacArm, MX_RUNTIME_DIR "/macos-aarch64.bc");
MX_EMBED(mxWindows, MX_RUNTIME_DIR "/windows-x86_64.bc");
MX_EMBED(mxWasm, MX_RUNTIME_DIR "/wasm32.bc");
MX_EMBED(mxCortex, MX_RUNTIME_DIR "/cortex-m.bc");
MX_EMBED(mxHeader, MX_SOURCE_DIR "/include/mx/Runtime/Model.h");
MX_EMBED(mxLoader, MX_SOURCE_DIR "/lib/Runtime/Web/model.mjs");
MX_EMBED(mxLoaderTypes, MX_SOURCE_DIR "/lib/Runtime/Web/model.d.mts");

#define MX_GET(name) llvm::StringRef(name##Begin, name##End - name##Begin)

llvm::StringRef mlir::mx::getRuntimeBitcode(const llvm::Triple &triple) {
  if (triple.isOSLinux())
    return triple.isX86() ? MX_GET(mxLinuxX86) : MX_GET(mxLinuxArm);
  if (triple.isMacOSX())
    return triple.isX86() ? MX_GET(mxMacX86) : MX_GET(mxMacArm);
  if (triple.isOSWindows())
    return MX_GET(mxWindows);
  return triple.isWasm() ? MX_GET(mxWasm) : MX_GET(mxCortex);
}

llvm::StringRef mlir::mx::getInterfaceHeader() { return MX_GET(mxHeader); }
llvm::StringRef mlir::mx::getWebLoader() { return MX_GET(mxLoader); }
llvm::StringRef mlir::mx::getWebTypes() { return MX_GET(mxLoaderTypes); }
