//===- Activity.h - Which values have derivatives ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_ACTIVITY_H
#define MX_LIB_AUTODIFF_ACTIVITY_H

#include "mx/Autodiff/Rules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::mx::autodiff {

/// Whether values of `type` can vary smoothly: all but integers and their
/// tensors.
bool isDifferentiable(Type type);

/// Follows dependences forwards from chosen arguments and backwards from chosen
/// results. What both reach is active.
class ActivityAnalysis {
public:
  /// Notes which results of each called function depend on which arguments.
  explicit ActivityAnalysis(ModuleOp module);

  /// Reports an error if a chosen argument could reach a result unseen.
  FailureOr<Activity> analyze(func::FuncOp function, const BitVector &arguments,
                              const BitVector &results) const;

private:
  struct Graph;
  Graph buildGraph(func::FuncOp function) const;

  /// By the function's name: pairs of an argument and a result.
  DenseMap<StringAttr, SmallVector<std::pair<unsigned, unsigned>>> summaries;
};

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_ACTIVITY_H
