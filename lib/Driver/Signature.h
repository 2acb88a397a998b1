//===- Signature.h - Options that change a signature ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DRIVER_SIGNATURE_H
#define MX_LIB_DRIVER_SIGNATURE_H

#include "mx/Driver/Options.h"

namespace mlir::mx {

/// Does for a model in MLIR what the ONNX importer does with `--shape` and
/// `--const`.
LogicalResult specializeInputs(ModuleOp module,
                               const OnnxImportOptions &options);

/// Adds the values of `--const` to the metadata, under `constants`.
void recordConstants(ModuleOp module, const OnnxImportOptions &options);

/// Gives the inputs that `--state` names `mx.state` and `mx.state_sizes`. Adds
/// to `decided` the dynamic states for which the model accepts only one shape.
LogicalResult markStates(ModuleOp module, const CompileOptions &options,
                         decltype(OnnxImportOptions::shapes) &decided);

} // namespace mlir::mx

#endif // MX_LIB_DRIVER_SIGNATURE_H
