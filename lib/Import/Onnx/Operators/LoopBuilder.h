//===- LoopBuilder.h - Building the loop of Loop and Scan -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H

#include "Regions.h"

namespace mlir::mx::importer {

/// What one pass through a loop's body gives.
struct Iteration {
  /// Whether another pass may follow.
  Expr proceeds = true;
  /// The carried values, then the tensors that are stacked.
  Values values;
};

/// Imports the body at the node's insertion point, given the number of the pass
/// and the carried values. It may be called more than once.
using BodyFn = function_ref<FailureOr<Iteration>(Expr, const Values &)>;

/// Builds a loop of at most `limit` passes, and none unless `enters`. Returns
/// the final carried values, then the stacks.
FailureOr<Values> buildLoop(Node &node, Expr limit, Expr enters,
                            const Values &inits, BodyFn body);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_LOOPBUILDER_H
