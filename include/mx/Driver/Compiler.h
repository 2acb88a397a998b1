//===- Compiler.h - From a model file to a library --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DRIVER_COMPILER_H
#define MX_DRIVER_COMPILER_H

// Every failure here has been reported as a diagnostic.

#include "mlir/Support/Timing.h"
#include "mx/Driver/Options.h"
#include "mx/Plugin/Stages.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::mx {

/// Returns whether a model is MLIR, as text or bytecode, rather than ONNX.
bool isMlirModel(llvm::MemoryBufferRef model);

/// Imports or parses a model, and applies the options that change its
/// signature: shapes, constants and states.
OwningOpRef<ModuleOp> loadModel(llvm::MemoryBufferRef model,
                                MLIRContext *context,
                                const CompileOptions &options);

/// Adds the passes that bring the IR from the previous stage to `stage`.
void buildStage(PassManager &pm, Stage stage, const CompileOptions &options);

/// Takes a freshly loaded module to the stage `last`.
LogicalResult lowerModel(ModuleOp module, Stage last,
                         const CompileOptions &options, TimingScope &timing);

enum class CodeKind { LlvmIr, Assembly, Archive, SharedLibrary };

struct CompiledModel {
  std::unique_ptr<llvm::MemoryBuffer> code;
  /// Empty for WebAssembly.
  std::string header;
  /// What else belongs beside the library, by what follows its stem.
  std::vector<std::pair<std::string, std::string>> companions = {};
};

/// Compiles a freshly loaded module. `name` is a C identifier.
FailureOr<CompiledModel> compileModel(OwningOpRef<ModuleOp> module,
                                      StringRef name, CodeKind kind,
                                      const CompileOptions &options,
                                      TimingScope &timing);

} // namespace mlir::mx

#endif // MX_DRIVER_COMPILER_H
