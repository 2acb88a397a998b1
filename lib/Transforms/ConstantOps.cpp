//===- ConstantOps.cpp - What can be computed at compile time -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ConstantOps.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

mx::ConstantOps::ConstantOps(Operation *root) {
  root->walk([&](Operation *op) {
    if (isa<RegionBranchOpInterface>(op) || !isMemoryEffectFree(op))
      return;
    SetVector<Value> inputs(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    if (llvm::all_of(inputs, [&](Value input) { return contains(input); }))
      ops.insert(op);
  });
}
