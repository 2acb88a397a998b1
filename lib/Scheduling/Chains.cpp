//===- Chains.cpp - Cuts long chains of dependent functions ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chains.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::mx::halide;

static bool isSlow(Operation *op) {
  return isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp,
             math::TanhOp, math::ErfOp>(op);
}

/// Returns the ops of the expressions behind `op`, each after its operands.
static SetVector<Operation *> getExpressions(Operation *op) {
  SetVector<Operation *> slice;
  (void)getBackwardSlice(op, &slice, BackwardSliceOptions([](Operation *part) {
                           return !isa<RefOp>(part);
                         }));
  return slice;
}

FuncOp mx::halide::cutChains(KernelOp kernel) {
  // The most slow functions that lie on one path to each op, itself included.
  SetVector<Operation *> expressions = getExpressions(kernel.getOutput());
  DenseMap<Operation *, int> depths;
  for (Operation *op : expressions) {
    int depth = 0;
    for (Value operand : op->getOperands())
      depth = std::max(depth, depths.lookup(operand.getDefiningOp()));
    depths[op] = depth + isSlow(op);
  }

  // One cut is made, at the first such argument.
  const auto *outer = llvm::find_if(
      expressions, [&](Operation *op) { return depths.at(op) == 2; });
  if (outer == expressions.end())
    return {};
  Value argument = (*outer)->getOperand(0);
  ImplicitLocOpBuilder b(argument.getLoc(), argument.getContext());
  b.setInsertionPointAfterValue(argument);
  auto func = FuncOp::create(b, b.getType<StageType>(), "inner", argument);
  Value read = RefOp::create(b, argument.getType(), func).getResult(0);
  argument.replaceUsesWithIf(read, [&](OpOperand &use) {
    return use.getOwner() == kernel.getOutput() ||
           expressions.contains(use.getOwner());
  });
  return func;
}

FuncOp mx::halide::cutOutput(KernelOp kernel) {
  FuncOp output = kernel.getOutput();
  ImplicitLocOpBuilder b(output.getLoc(), output);
  auto func =
      FuncOp::create(b, b.getType<StageType>(), "inner", output.getValues());
  output.getValuesMutable().assign(
      RefOp::create(b, output.getValues().getTypes(), func).getResults());
  return func;
}
