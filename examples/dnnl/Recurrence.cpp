//===- Recurrence.cpp - LSTM, GRU and RNN ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Translator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mx_dnnl;

/// Puts ONNX's gates in oneDNN's order.
static std::vector<float> reorderGates(ArrayRef<float> elements,
                                       ArrayRef<int> order) {
  std::vector<float> reordered;
  size_t size = elements.size() / order.size();
  for (int gate : order)
    llvm::append_range(reordered, elements.slice(gate * size, size));
  return reordered;
}

/// A layer is a call with the operands and the attributes of an op of the
/// `lstm` dialect. The device file has ruled out the attributes that are not
/// read here.
ValueId Translator::translateRecurrence(OpResult result) {
  Operation *call = result.getOwner();
  auto layer = cast<OperatorOp>(call->getParentOp());
  DictionaryAttr attributes = layer.getParametersAttr();
  auto segments =
      attributes ? attributes.getAs<DenseI32ArrayAttr>("operandSegmentSizes")
                 : nullptr;
  if (!segments)
    return refuse("it is not a recurrent layer");
  enum { X, W, R, Bias, RecurrentBias, Hidden, Cell, OperandCount };
  bool isLstm = layer.getKind() == "LSTM";
  Value operands[OperandCount];
  unsigned taken = 0;
  for (int index : llvm::seq<int>(isLstm ? OperandCount : Cell))
    if (segments[index])
      operands[index] = call->getOperand(taken++);
  if (taken != call->getNumOperands())
    return refuse("oneDNN is given no peepholes or lengths");

  std::vector<float> constants[Hidden];
  for (int index : {W, R, Bias, RecurrentBias}) {
    auto elements =
        operands[index] ? readWeights(operands[index]) : std::vector<float>();
    if (!elements || (index <= R && elements->empty()))
      return refuse("its weights are empty, or not constant");
    constants[index] = std::move(*elements);
  }

  Instruction recurrence{Opcode::Rnn};
  SmallVector<int> order = {0};
  if (isLstm) {
    recurrence.opcode = Opcode::Lstm;
    order = {0, 2, 3, 1};
  } else if (layer.getKind() == "GRU") {
    recurrence.opcode = attributes.contains("linear_before_reset")
                            ? Opcode::LinearBeforeResetGru
                            : Opcode::Gru;
    order = {0, 1, 2};
  }
  int64_t gates = order.size();
  int64_t inputs = cast<ShapedType>(operands[W].getType()).getDimSize(1);
  int64_t hidden = cast<ShapedType>(operands[R].getType()).getDimSize(1);
  if (inputs < 0 || hidden < 0)
    return refuse("its weights have dynamic sizes");

  // The biases add up, except one that the reset gate scales.
  std::vector<float> bias = constants[Bias];
  bool keepsLast = recurrence.opcode == Opcode::LinearBeforeResetGru;
  bias.resize((gates + keepsLast) * hidden);
  for (auto [index, value] : llvm::enumerate(constants[RecurrentBias]))
    bias[index + (keepsLast && int64_t(index) >= 2 * hidden ? hidden : 0)] +=
        value;

  recurrence.reverse = attributes.contains("reverse");
  recurrence.operands[0] = translate(operands[X]);
  recurrence.operands[1] =
      addWeights({gates, hidden, inputs}, reorderGates(constants[W], order));
  recurrence.operands[2] =
      addWeights({gates, hidden, hidden}, reorderGates(constants[R], order));
  recurrence.operands[3] = addWeights(
      {gates + keepsLast, hidden}, isLstm ? reorderGates(bias, order) : bias);
  for (int index : {Hidden, Cell})
    if (operands[index])
      recurrence.operands[index - 1] = translate(operands[index]);

  // A single step has no y.
  ValueId next = add(recurrence) +
                 (cast<ShapedType>(operands[X].getType()).getRank() == 2);
  for (Value each : call->getResults())
    ids[each] = next++;
  return ids[result];
}
