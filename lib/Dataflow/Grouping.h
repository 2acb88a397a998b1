//===- Grouping.h - Putting ops into a region and back ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DATAFLOW_GROUPING_H
#define MX_LIB_DATAFLOW_GROUPING_H

#include "mx/Dialect/Dataflow/Dataflow.h"

namespace mlir::mx::dataflow {

/// The values of a function's body that are the same in every call.
class Weights {
public:
  explicit Weights(Block &body);

  bool contains(Value value) const { return sourceBytes.contains(value); }
  bool contains(Operation *op) const {
    return op->getNumResults() > 0 && contains(op->getResult(0));
  }

  /// Returns the bytes that storing `weight` takes. A weight that was expanded
  /// from smaller constants is stored as those.
  int64_t getBytes(Value weight) const;

  /// Returns whether `op` is cheaper to repeat at each use than to pass.
  bool isRepeated(Operation *op) const;

private:
  DenseMap<Value, int64_t> sourceBytes;
};

/// Returns the values that `op` and its regions take from outside it.
SetVector<Value> getUsedValues(Operation *op);

/// Returns whether later ops rely on `op` although they use no result of it, as
/// a gather relies on the check of its indexes.
bool isBarrier(Operation *op);

/// Some ops of a block, and what making them contiguous would take.
struct Hull {
  explicit Hull(ArrayRef<Operation *> ops);

  /// Moves `followers` out of the way, so that `members` can be enclosed.
  void gather() const;

  /// The given ops and those on paths between them, in order.
  SmallVector<Operation *> members;
  /// The other ops that stand among the members and depend on one.
  SmallVector<Operation *> followers;
};

/// Creates an op with one empty region. It gets the result types, the operands
/// that vary, and those that are weights.
using GroupBuilder = function_ref<Operation *(OpBuilder &, Location, TypeRange,
                                              ValueRange, ValueRange)>;

/// Moves `ops` into a new op where the last of them stands. They are in order,
/// and no op among them depends on one. With `weights`, those are told apart
/// from the other operands.
Operation *enclose(ArrayRef<Operation *> ops, const Weights *weights,
                   GroupBuilder build);

/// Encloses `ops` in an operator.
OperatorOp encloseOperator(ArrayRef<Operation *> ops, StringRef kind);

/// Replaces an operator, a stage or a subgraph with its body.
void dissolve(Operation *group);

/// Dissolves the operators and stages of `body`, and those inside them.
void dissolveAll(Block &body);

} // namespace mlir::mx::dataflow

#endif // MX_LIB_DATAFLOW_GROUPING_H
