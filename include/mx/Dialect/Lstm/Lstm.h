//===- Lstm.h - The lstm dialect --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_LSTM_LSTM_H
#define MX_DIALECT_LSTM_LSTM_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir {
class ConversionTarget;
} // namespace mlir

#include "mx/Dialect/Lstm/LstmDialect.h.inc"
#include "mx/Dialect/Lstm/LstmEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "mx/Dialect/Lstm/LstmAttrs.h.inc"

namespace mlir::mx::lstm {

/// Returns how many numbers an activation takes: alpha, and then beta.
unsigned getNumParameters(ActivationKind kind);

/// What tells the kinds of layer apart, other than their equations.
struct Layer {
  StringLiteral name;
  int64_t numGates;
  int64_t numStates;
  ArrayRef<ActivationKind> defaultActivations;
};
extern const Layer kLstm, kGru, kRnn;

/// The sizes that a layer's operands must agree on.
enum class Axis { Steps, Rows, Inputs, Units };
inline constexpr size_t kNumAxes = 4;

/// A dimension of an operand, whose size is `factor` times that of `axis`.
struct Extent {
  Axis axis;
  int64_t factor = 1;
};

struct ShapedOperand {
  /// What messages call it.
  StringLiteral name;
  Value value;
  SmallVector<Extent, 3> shape;
};

/// Adds the canonicalisation patterns that drop an op's operands and
/// activations where they only spell out a default.
void populateOmitDefaultsPatterns(RewritePatternSet &patterns);

namespace detail {
LogicalResult verifyRecurrentOp(Operation *op);
} // namespace detail

} // namespace mlir::mx::lstm

#include "mx/Dialect/Lstm/LstmInterfaces.h.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Lstm/LstmOps.h.inc"

#endif // MX_DIALECT_LSTM_LSTM_H
