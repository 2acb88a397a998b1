//===- Entry.h - The entry function of a model ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_ENTRY_H
#define MX_LIB_IMPORT_ONNX_ENTRY_H

#include "Model.h"
#include "mx/Import/Onnx/Import.h"

namespace mlir::mx::importer {

/// Adds `@main` to `module`. Its arguments are the model's inputs, the exposed
/// weights, `overridable`, and last those that callers do not see.
llvm::Error buildEntry(const Model &model, const OnnxImportOptions &options,
                       ArrayRef<const Initializer *> overridable,
                       ModuleOp module);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_ENTRY_H
