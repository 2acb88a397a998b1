//===- Regions.h - What branches and loops share ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_REGIONS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_REGIONS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Holds a subgraph's IR at the node's insertion point, until it is known what
/// kind of op it belongs in. Whatever has not been moved out goes with it.
class Draft {
public:
  explicit Draft(Node &node);
  Draft(const Draft &) = delete;
  ~Draft() { holder->erase(); }

  Block *getBlock() const { return &holder->getRegion(0).front(); }
  Operation *getHolder() const { return holder; }

  /// Moves the ops to the end of `block`, with `arguments` for the draft's own.
  void moveInto(Block *block, ValueRange arguments = {});

  /// Moves the arithmetic that computes `value` out in front, unless it
  /// depends on something else in the draft. Null stands for a literal.
  bool hoist(Value value, int depth = 0);

private:
  Operation *holder;
};

/// Whether an op is cheap, and safe to run where the model would not.
bool isScalarArithmetic(Operation *op);

/// Whether a tensor is a single integer or boolean. Control flow passes these
/// on as scalars, where sizes and conditions can be seen.
bool isScalarInteger(Value tensor);

/// Returns zeros of a type, to stand in for a value that is never read. Its
/// dynamic sizes are 0.
Value buildStandIn(Node &node, Type type);

/// Returns the tensor that says whether a value is there, optional or not.
Value getPresence(Node &node, const OnnxValue &value);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_REGIONS_H
