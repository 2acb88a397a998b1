//===- State.h - Dividing packed state among layers -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DATAFLOW_STATE_H
#define MX_LIB_DATAFLOW_STATE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::mx::dataflow {

/// Gives each state an `UnpackOp` and a `PackOp`. If the function only slices a
/// state and concatenates its next value, each slice is a piece of its own.
LogicalResult splitStates(func::FuncOp function);

} // namespace mlir::mx::dataflow

#endif // MX_LIB_DATAFLOW_STATE_H
