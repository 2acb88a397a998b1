//===- Repetition.h - Steps that a trace has unrolled -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_REPETITION_H
#define MX_LIB_TRANSFORMS_REPETITION_H

#include "mlir/IR/Block.h"
#include "mlir/IR/Operation.h"

namespace mlir::mx {

/// Copies of one group of ops, each of which takes results of the one before.
/// They differ only in the offsets of their slices, which advance evenly.
struct Repetition {
  /// The ops of each step. Those at one position correspond, and each follows
  /// the ops that it uses.
  SmallVector<SmallVector<Operation *>> steps;

  /// A result that the next step takes.
  struct Carried {
    unsigned position, result;
    /// What the first step takes in its place.
    Value start;
  };
  SmallVector<Carried> carried;

  Value getValue(size_t step, unsigned position, unsigned result) const {
    return steps[step][position]->getResult(result);
  }
};

/// Returns the operands of `op`, and then what its regions use from outside.
SmallVector<Value> getInputs(Operation *op);

/// Offers repetitions of `minSteps` or more to `accept`, until it takes one.
/// Those that end last come first, since they include the most. Returns whether
/// it did.
bool findRepetition(Block &block, size_t minSteps,
                    function_ref<bool(const Repetition &)> accept);

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_REPETITION_H
