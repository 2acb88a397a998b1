//===- Variation.h - Which values differ between streams --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_VARIATION_H
#define MX_LIB_STREAMING_VARIATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::mx::streaming {

/// Tells which values of a function differ from stream to stream. Sizes do not,
/// and nor does anything that follows from sizes and constants alone.
class Variation {
public:
  Variation(func::FuncOp function, ValueRange arguments);

  bool contains(Value value) const { return varying.contains(value); }

  /// Returns whether `op`, or an op in it, reads the elements of such a value.
  bool reaches(Operation *op) const;

  /// Returns whether all streams go through a loop or a branch together.
  bool isInLockstep(Operation *op) const;

private:
  void visit(Block &block);
  void follow(ValueRange sources, ValueRange targets);

  DenseSet<Value> varying;
};

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_VARIATION_H
