//===- Ordering.h - Sorting and filtering, in scalar loops ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_ORDERING_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_ORDERING_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Reads an element of a tensor of positions.
Expr readPosition(Node &node, Value positions, ArrayRef<Expr> at);

/// Returns where a vector is not 0, as a vector of `i64`.
Value findNonZeros(Node &node, Value vector);

/// Whether item `a` of a row comes before item `b`. No two may tie.
using PrecedesFn = function_ref<Expr(Expr row, Expr a, Expr b)>;
/// Gives the `index` that stands for a position of a row.
using ItemFn = function_ref<Expr(Expr row, Expr position)>;

/// Returns the first `k` of `count` items in order, for each of `rows`. It
/// takes one pass with a heap of `k`.
Value selectFirst(
    Node &node, Expr rows, Expr count, Expr k, PrecedesFn precedes,
    ItemFn getItem = [](Expr, Expr position) { return position; });

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_ORDERING_H
