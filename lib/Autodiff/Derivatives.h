//===- Derivatives.h - Derivatives of whole functions -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_DERIVATIVES_H
#define MX_LIB_AUTODIFF_DERIVATIVES_H

#include "Activity.h"

#include <deque>
#include <map>

namespace mlir::mx {

/// What to build from a function.
struct DerivativeRequest {
  bool isTangent;
  /// The arguments to differentiate by, in the order of their derivatives.
  SmallVector<unsigned> arguments;
  /// The results to differentiate.
  SmallVector<unsigned> results;
};

/// Differentiates the functions of one module.
class Derivatives {
public:
  Derivatives(ModuleOp module, bool checkpoint)
      : symbols(module), analysis(module), checkpoint(checkpoint) {}

  /// Prepares a derivative that was passed in for use with its primal value.
  using AdmitFn = function_ref<Value(ImplicitLocOpBuilder &, Value primal,
                                     BlockArgument derivative)>;

  /// Adds arguments and results for the derivatives to `function`, after its
  /// own, and builds the derivatives of whatever it calls.
  LogicalResult differentiate(func::FuncOp function,
                              const DerivativeRequest &request, AdmitFn admit);

  /// Returns the derivative of the function that `call` calls, which is built
  /// once for each request. A tangent returns the primal results too; an
  /// adjoint repeats as much of the primal work as it needs.
  FailureOr<func::FuncOp> getCallee(func::CallOp call,
                                    const DerivativeRequest &request);

private:
  FailureOr<Activity> prepare(func::FuncOp function,
                              const DerivativeRequest &request);
  LogicalResult extend(func::FuncOp function, const DerivativeRequest &request,
                       AdmitFn admit);

  SymbolTable symbols;
  autodiff::ActivityAnalysis analysis;
  bool checkpoint;
  std::map<
      std::tuple<Operation *, SmallVector<unsigned>, SmallVector<unsigned>>,
      func::FuncOp>
      callees;
  /// Copies of callees that are still to be differentiated.
  std::deque<std::pair<func::FuncOp, DerivativeRequest>> pending;
};

} // namespace mlir::mx

#endif // MX_LIB_AUTODIFF_DERIVATIVES_H
