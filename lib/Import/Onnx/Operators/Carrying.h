//===- Carrying.h - Carrying ONNX's values round a loop ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_CARRYING_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_CARRYING_H

#include "Regions.h"

namespace mlir::mx::importer {

/// A value that a loop hands from one pass to the next.
struct CarriedValue {
  OnnxValue init;
  /// The body's name for it.
  StringRef name;
  /// Whether the body looks at it.
  bool isRead = true;
};

/// What one pass through a loop's body gives.
struct Iteration {
  /// Whether another pass may follow.
  Expr proceeds = true;
  /// The carried values, then the tensors that are collected.
  Values values;
};

struct LoopResults {
  Values carried;
  /// A sequence of each tensor that is collected.
  Values scanned;
  /// Whether `carried` holds. Where the first pass changes a rank, it does so
  /// only if there was a pass.
  Expr isValid = true;
};

/// Imports the body at the node's insertion point, given the number of the pass
/// and the carried values. It may be called more than once.
using BodyFn = function_ref<FailureOr<Iteration>(Expr, const Values &)>;

/// Builds a loop of at most `limit` passes, and none unless `enters`.
FailureOr<LoopResults> buildLoop(Node &node, Expr limit, Expr enters,
                                 ArrayRef<CarriedValue> carried, BodyFn body);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_CARRYING_H
