//===- ConstantOps.h - What can be computed at compile time -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_CONSTANTOPS_H
#define MX_LIB_TRANSFORMS_CONSTANTOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::mx {

/// The ops under `root` that depend on constants alone.
class ConstantOps {
public:
  explicit ConstantOps(Operation *root);

  bool contains(Operation *op) const { return ops.contains(op); }
  bool contains(Value value) const { return contains(value.getDefiningOp()); }

private:
  DenseSet<Operation *> ops;
};

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_CONSTANTOPS_H
