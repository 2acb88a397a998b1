//===- LoopBuilder.h - Building a loop over tensors -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H

#include "Regions.h"

namespace mlir::mx::importer {

/// What one pass through a loop's body gives, or all of them.
struct TensorIteration {
  /// Whether another pass may follow, or else how many there were.
  Expr control = true;
  /// These keep their types and ranks.
  SmallVector<Value> carried;
  /// Stacks that are joined to those of the other passes.
  Pieces stacks;
};

/// Imports the body at the node's insertion point, given the number of the pass
/// and the carried tensors. It may be called more than once.
using TensorBodyFn = function_ref<FailureOr<TensorIteration>(Expr, ValueRange)>;

/// Builds a loop of at most `limit` passes, and none unless `enters`.
FailureOr<TensorIteration> buildTensorLoop(Node &node, Expr limit, Expr enters,
                                           ValueRange inits, TensorBodyFn body);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H
