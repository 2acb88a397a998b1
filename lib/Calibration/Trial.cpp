//===- Trial.cpp - A model that is compiled to be run ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Calibration/Trial.h"

#include "mx/Driver/Compiler.h"

using namespace mlir;
using namespace mlir::mx;

FailureOr<Trial> Trial::compile(Invocation &invocation,
                                llvm::MemoryBufferRef source,
                                const CompileOptions &options) {
  OwningOpRef<ModuleOp> module =
      loadModel(source, &invocation.context, options);
  if (!module)
    return failure();
  FailureOr<CompiledModel> compiled =
      compileModel(std::move(module), "model", CodeKind::SharedLibrary, options,
                   invocation.timing);
  if (failed(compiled))
    return failure();
  Trial trial{std::move(compiled->code)};
  if (failed(invocation.report(loadLibraryFromMemory(trial.code->getBuffer())
                                   .moveInto(trial.model))))
    return failure();
  return trial;
}
