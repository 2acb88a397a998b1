//===- Describe.h - What an ONNX file declares ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_IMPORT_ONNX_DESCRIBE_H
#define MX_IMPORT_ONNX_DESCRIBE_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::mx {

/// Returns the `inputs` and `outputs` that a model declares, and its metadata
/// as `properties`, even if it can be imported only with fixed shapes. A port
/// is its name, its element type and its shape. What is not declared is null.
/// `overridable` has the ports of initializers, and `optional` names inputs.
llvm::Expected<llvm::json::Value> describeOnnx(llvm::MemoryBufferRef file,
                                               MLIRContext *context);

/// Returns the path of each file of external data, under the model's name for
/// it.
llvm::Expected<llvm::json::Value> listOnnxFiles(llvm::MemoryBufferRef file);

} // namespace mlir::mx

#endif // MX_IMPORT_ONNX_DESCRIBE_H
