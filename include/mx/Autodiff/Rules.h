//===- Rules.h - What a derivative rule works with --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_AUTODIFF_RULES_H
#define MX_AUTODIFF_RULES_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::mx {

class Derivatives;

using DependenceFn = function_ref<void(Value from, Value to)>;

/// The values that depend on a chosen input, and that an output depends on.
/// Only they have derivatives.
using Activity = DenseSet<Value>;

/// The derivatives of a function's values, while they are being built. Each has
/// the type and the sizes of its value.
class Sweep {
public:
  Sweep(Location loc, Activity activity, Derivatives &derivatives)
      : builder(loc, loc.getContext()), activity(std::move(activity)),
        derivatives(derivatives) {}

  /// A rule finds it at the right place, with its op's location.
  ImplicitLocOpBuilder &getBuilder() { return builder; }

  /// The derivatives of the module's functions.
  Derivatives &getDerivatives() { return derivatives; }

  bool isActive(Value primal) const { return activity.contains(primal); }

  /// Returns the derivative of `primal`, or null if it is zero.
  Value get(Value primal) const { return values.lookup(primal); }

  /// Returns the derivative of `primal`, and builds it if it is zero.
  Value getOrZero(Value primal);

  /// Sets the derivative of `primal`. Null stands for zero.
  void set(Value primal, Value derivative);

protected:
  ImplicitLocOpBuilder builder;
  Activity activity;
  Derivatives &derivatives;
  DenseMap<Value, Value> values;
};

class Tangents : public Sweep {
public:
  using Sweep::Sweep;

  /// Builds the tangent of each active op in `block`, just after that op.
  LogicalResult sweep(Block &block);

  /// Replaces `op` with the first results of one that computes more.
  void replaceOp(Operation *op, Operation *wider);
};

class Adjoints : public Sweep {
public:
  using Sweep::Sweep;

  /// Builds the adjoints of the ops in `block`, last first, where the builder
  /// stands.
  LogicalResult sweep(Block &block);

  /// Adds `term`, which may be null, to the adjoint of `primal` if that is
  /// active.
  void add(Value primal, Value term);
};

namespace detail {
void reportAllDependences(Operation *op, DependenceFn report);
LogicalResult reportMissingRule(Operation *op);
} // namespace detail

} // namespace mlir::mx

#include "mx/Autodiff/Interfaces.h.inc"

#endif // MX_AUTODIFF_RULES_H
