//===- LoopRule.h - Derivatives of scf.for ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_LOOPRULE_H
#define MX_LIB_AUTODIFF_LOOPRULE_H

#include "mx/Autodiff/Rules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::mx::autodiff {

/// Returns the active values that the regions of `op` use from outside.
SmallVector<Value> getActiveCaptures(Operation *op, const Sweep &sweep);

LogicalResult buildLoopTangent(scf::ForOp loop, Tangents &tangents);
LogicalResult buildLoopAdjoint(scf::ForOp loop, ValueRange seeds,
                               Adjoints &adjoints);

/// Cuts a loop of T iterations into about sqrt(T) runs of as many iterations.
/// Its adjoint then stores the state between runs, and repeats each run just
/// before reversing it.
void addCheckpoints(scf::ForOp loop, const Activity &activity);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_LOOPRULE_H
