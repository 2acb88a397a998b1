//===- Functions.h - Operators that are functions of others -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_FUNCTIONS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_FUNCTIONS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Imports a node as a call of a function in ONNX's text syntax, from its list
/// of attributes on. The body is of the newest opset.
///
///     <alpha: float = 1.0> (x) => (y) { y = Swish<alpha: float = @alpha>(x) }
LogicalResult importFunction(Node &node, const Twine &function);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_FUNCTIONS_H
