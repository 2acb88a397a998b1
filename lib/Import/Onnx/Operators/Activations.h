//===- Activations.h - Activations that other operators fuse ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_ACTIVATIONS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_ACTIVATIONS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Applies the operator `name`, whose attributes are `parameters` in order.
/// Those that are missing take their defaults. Fails with null.
Value applyActivation(Node &node, Value tensor, StringRef name,
                      ArrayRef<float> parameters);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_ACTIVATIONS_H
