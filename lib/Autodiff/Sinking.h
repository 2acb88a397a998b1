//===- Sinking.h - Moving work below a loop ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_SINKING_H
#define MX_LIB_AUTODIFF_SINKING_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::mx::autodiff {

/// Takes out of `loop`, which counts from 0 in steps of 1, the sums that it
/// only adds to, and computes them afterwards over all iterations at once:
///
///   for t: dW += dG(t)^T * X[t]     =>     for t: dGs[t] = dG(t)
///          dX[t] += dG(t) * W              dW += dGs^T * X;  dX += dGs * W
///
/// One large product reuses what it loads, where a small one for each step
/// would stream the whole of `dW` through the cache every time.
void sinkAccumulations(scf::ForOp loop);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_SINKING_H
