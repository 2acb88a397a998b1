//===- Work.h - Estimates of a loop, computed before it runs ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DIALECT_HOST_WORK_H
#define MX_LIB_DIALECT_HOST_WORK_H

#include "mlir/IR/Builders.h"

namespace mlir::mx::host {

/// In floating-point operations.
struct Work {
  Value total;
  /// Of the largest kernel in an innermost loop.
  Value step;
};

/// Builds an estimate of the kernels in `op` from values that precede it,
/// taking each iteration of a loop to be like its first. Fails, and leaves dead
/// code, if that depends on what `op` computes.
FailureOr<Work> buildWork(ImplicitLocOpBuilder &b, Operation *op);

} // namespace mlir::mx::host

#endif // MX_LIB_DIALECT_HOST_WORK_H
