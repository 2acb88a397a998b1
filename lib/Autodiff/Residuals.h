//===- Residuals.h - Values that the reverse sweep reads --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_RESIDUALS_H
#define MX_LIB_AUTODIFF_RESIDUALS_H

// A rule uses primal values freely, even where they are out of scope, inside a
// loop or a branch that has ended. The functions here then bring each of them
// to the reverse sweep, by storing it or by computing it again.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::mx::autodiff {

/// Decides which values of `block` to store, so that the `needed` ones can be
/// had. One is stored unless cheap ops give it from what is `available`: at
/// first some values of the block, and in the end all that can be had cheaply.
SmallVector<Value> chooseStored(Block &block, DenseSet<Value> &available,
                                function_ref<bool(Value)> isNeeded,
                                function_ref<bool(Value)> canStore);

/// Brings the values of `forward` to `reverse`, which runs `count` iterations
/// from 0 and undoes the last first. With `recompute`, it stores only carried
/// values. Replaces `forward`.
LogicalResult supplyResiduals(scf::ForOp forward, scf::ForOp reverse,
                              Value count, bool recompute);

/// Brings the values of each branch of `forward` to that of `reverse`. Replaces
/// `forward`.
void supplyResiduals(scf::IfOp forward, scf::IfOp reverse);

/// Moves the branches of `op` to a new op, whose results match the
/// yields that the caller has widened. The caller replaces and erases `op`.
scf::IfOp widenIf(scf::IfOp op);

/// Cuts an adjoint function, whose first `numInputs` arguments and `numOutputs`
/// results are the primal ones, down to one of its halves.
void keepForwardHalf(func::FuncOp adjoint, unsigned numInputs,
                     unsigned numOutputs);
void keepBackwardHalf(func::FuncOp adjoint, unsigned numInputs,
                      unsigned numOutputs);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_RESIDUALS_H
