//===- Step.h - One step of a recurrent layer -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LSTMTOLINALG_STEP_H
#define MX_LIB_CONVERSION_LSTMTOLINALG_STEP_H

#include "mx/Dialect/Lstm/Lstm.h"

#include "mlir/IR/Builders.h"

namespace mlir::mx::lstm {

/// Builds the activation of the scalar `x`.
Value buildActivation(ImplicitLocOpBuilder &b, ActivationAttr activation,
                      Value x);

/// Builds the constant `value` with the type of the scalar `like`.
Value buildNumber(ImplicitLocOpBuilder &b, Value like, double value);

/// Builds `x`, limited to `[low, high]`. NaN stays NaN.
Value buildClamp(ImplicitLocOpBuilder &b, Value x, double low, double high);

/// The equations of a layer, for its sequence op and its cell op alike.
class StepBuilder {
public:
  /// Slices the weights, which is work for outside the loop. The operands of
  /// `op` must have been checked against `rows` and `units`.
  StepBuilder(ImplicitLocOpBuilder &b, RecurrentOp op, OpFoldResult rows,
              OpFoldResult units);

  /// Builds the next state from an `N x I` input. The hidden state is first.
  SmallVector<Value> build(Value x, ValueRange state);

private:
  /// One gate's part of the operands. Those that are omitted are null.
  struct Gate {
    Value inputWeights, recurrentWeights, bias, peephole;
  };

  SmallVector<Value> buildLstm(Value x, Value hidden, Value cell);
  Value buildGru(Value x, Value hidden);

  Value broadcast(Value bias);
  Value contract(Value rows, Value weights, Value init);
  Value project(const Gate &gate, Value x, Value hidden);
  Value addPeephole(const Gate &gate, Value sum, Value cell);
  Value activate(unsigned index, Value tensor);

  ImplicitLocOpBuilder &b;
  RecurrentOp op;
  SmallVector<OpFoldResult> stateSizes;
  SmallVector<Gate> gates;
  /// The bias that a GRU's reset gate scales. No other is kept apart.
  Value resetBias;
};

} // namespace mlir::mx::lstm

#endif // MX_LIB_CONVERSION_LSTMTOLINALG_STEP_H
