//===- Fuzzer.cpp - A libFuzzer target for the importer -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/Diagnostics.h"
#include "mx/Import/Onnx/Import.h"

using namespace mlir;

/// A context never frees an attribute, and a new one costs more than an import.
static constexpr int kImportsPerContext = 500;

/// MLIR is built without ASan, so it would not unpoison what our copies of its
/// inline allocators poison.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}

static MLIRContext *getContext() {
  static std::optional<MLIRContext> context;
  static int imports = 0;
  if (imports++ % kImportsPerContext == 0) {
    DialectRegistry registry;
    mx::registerOnnxOperators(registry);
    context.emplace(registry, MLIRContext::Threading::DISABLED);
  }
  return &*context;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // The folder cannot exist, so no model reaches a file as its external data.
  llvm::MemoryBufferRef file(
      StringRef(reinterpret_cast<const char *>(data), size),
      "/dev/null/model.onnx");
  MLIRContext *context = getContext();

  // A refusal names the file. Any other error is the verifier's, about our IR.
  bool isRefused = false;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    std::string message = diagnostic.str();
    isRefused = StringRef(message).starts_with(file.getBufferIdentifier());
    if (!isRefused)
      llvm::report_fatal_error("invalid IR: " + Twine(message));
  });
  if (!mx::importOnnx(file, context) && !isRefused)
    llvm::report_fatal_error("the import failed without a message");
  return 0;
}
