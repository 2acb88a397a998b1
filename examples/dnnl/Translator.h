//===- Translator.h - From operators to instructions ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_EXAMPLES_DNNL_TRANSLATOR_H
#define MX_EXAMPLES_DNNL_TRANSLATOR_H

#include "Program.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mx/Dialect/Dataflow/Dataflow.h"

namespace mx_dnnl {

using namespace mlir;
using mlir::mx::dataflow::OperatorOp;
using mlir::mx::dataflow::StageOp;

/// Returns the activation that an operator is, if any.
Activation getActivation(OperatorOp op);

/// Writes the program of a stage. It follows each result back to the inputs, so
/// that what an instruction absorbs, such as a bias, gets none of its own.
class Translator {
public:
  explicit Translator(StageOp stage);
  /// Tries an operator alone, for its obstacle.
  explicit Translator(OperatorOp op);

  /// Returns why the scope cannot be translated, or "".
  const std::string &getObstacle() const { return obstacle; }
  std::string getProgram() const;

private:
  ValueId refuse(const Twine &reason);
  ValueId add(const Instruction &instruction);

  /// Follows `value` through the boundaries of operators.
  Value resolve(Value value) const;
  ValueId translate(Value value);
  ValueId translateOp(OpResult result);

  /// Returns nothing unless `value` is a constant of `f32`.
  std::optional<std::vector<float>> readWeights(Value value) const;
  ValueId addWeights(ArrayRef<int64_t> shape, ArrayRef<float> elements);
  void setShape(Instruction &instruction, ArrayRef<OpFoldResult> sizes);

  // In Linalg.cpp.
  ValueId translateReshape(Operation *op);
  ValueId translateDense(OperatorOp dense);
  Instruction translateLinalg(linalg::LinalgOp op);
  void setInit(Instruction &instruction, Value init);
  void setLoops(int32_t *loops, AffineMap map, AffineMap resultMap);
  void setWindow(Instruction &instruction, linalg::LinalgOp op);

  // In Recurrence.cpp.
  ValueId translateRecurrence(OpResult result);

  Operation *scope;
  std::string obstacle;
  DenseMap<Value, ValueId> ids;
  ValueId inputCount = 0, valueCount = 0;
  std::vector<Instruction> instructions;
  std::vector<ValueId> results;
  std::vector<float> weights;
};

} // namespace mx_dnnl

#endif // MX_EXAMPLES_DNNL_TRANSLATOR_H
