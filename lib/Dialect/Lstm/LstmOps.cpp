//===- LstmOps.cpp - Shapes and verification ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Lstm/Lstm.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::mx::lstm;

static constexpr ActivationKind kGatedDefaults[] = {
    ActivationKind::Sigmoid, ActivationKind::Tanh, ActivationKind::Tanh};

const Layer mx::lstm::kLstm = {"LSTM", 4, 2, kGatedDefaults};
const Layer mx::lstm::kGru = {"GRU", 3, 1, {kGatedDefaults, 2}};
const Layer mx::lstm::kRnn = {"RNN", 1, 1, {kGatedDefaults + 1, 1}};

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// Lists the operands of an op or an adaptor. The first to have an axis has it
/// with a factor of 1.
template <typename OpT>
static SmallVector<ShapedOperand> listOperands(OpT op, const Layer &layer) {
  Extent steps{Axis::Steps}, rows{Axis::Rows}, inputs{Axis::Inputs},
      units{Axis::Units}, gates{Axis::Units, layer.numGates};
  SmallVector<ShapedOperand> operands = {
      {"input", op.getInput(), {steps, rows, inputs}},
      {"recurrent weights", op.getRecurrentWeights(), {gates, units}},
      {"input weights", op.getInputWeights(), {gates, inputs}},
      {"bias", op.getBias(), {gates}},
      {"recurrent bias", op.getRecurrentBias(), {gates}},
      {"hidden state", op.getHidden(), {rows, units}}};
  if (cast<ShapedType>(operands[0].value.getType()).getRank() == 2)
    operands[0].shape = {rows, inputs};
  if constexpr (requires { op.getCell(); }) {
    operands.push_back({"cell state", op.getCell(), {rows, units}});
    operands.push_back({"peepholes", op.getPeepholes(), {{Axis::Units, 3}}});
  }
  if constexpr (requires { op.getLengths(); })
    operands.push_back({"lengths", op.getLengths(), {rows}});
  llvm::erase_if(operands, [](auto &operand) { return !operand.value; });
  return operands;
}

/// Returns the first static size that `operands` give for `axis`, if any.
/// Multiples count only if there is no other.
static int64_t getStaticSize(ArrayRef<ShapedOperand> operands, Axis axis) {
  int64_t implied = ShapedType::kDynamic;
  for (const ShapedOperand &operand : operands) {
    auto type = cast<ShapedType>(operand.value.getType());
    for (auto [extent, size] : llvm::zip(operand.shape, type.getShape())) {
      if (extent.axis != axis || ShapedType::isDynamic(size))
        continue;
      if (extent.factor == 1)
        return size;
      if (ShapedType::isDynamic(implied))
        implied = size / extent.factor;
    }
  }
  return implied;
}

template <typename Adaptor>
static LogicalResult inferResultTypes(Adaptor adaptor, const Layer &layer,
                                      SmallVectorImpl<Type> &types) {
  if (!llvm::all_of(adaptor.getOperands().getTypes(),
                    llvm::IsaPred<RankedTensorType>))
    return failure();
  SmallVector<ShapedOperand> operands = listOperands(adaptor, layer);
  auto input = cast<ShapedType>(adaptor.getInput().getType());
  int64_t rows = getStaticSize(operands, Axis::Rows);
  int64_t units = getStaticSize(operands, Axis::Units);
  if (input.getRank() == 3)
    types.push_back(input.clone({input.getDimSize(0), rows, units}));
  types.append(layer.numStates, input.clone({rows, units}));
  return success();
}

static void nameResults(RecurrentOp op, OpAsmSetValueNameFn setName) {
  static constexpr StringLiteral kNames[] = {"y", "h", "c"};
  for (auto [result, name] : llvm::zip(
           op->getResults(), ArrayRef(kNames).drop_front(!op.isSequence())))
    setName(result, name);
}

bool RecurrentOp::isSequence() {
  return cast<ShapedType>(getInput().getType()).getRank() == 3;
}

ActivationAttr RecurrentOp::getActivation(unsigned index) {
  if (ActivationsAttr activations = getActivationsAttr())
    return activations[index];
  return ActivationAttr::get(getContext(),
                             getLayer().defaultActivations[index]);
}

SmallVector<ShapedOperand> RecurrentOp::getShapedOperands() {
  return listOperands(*this, getLayer());
}

//===----------------------------------------------------------------------===//
// Verification
//===----------------------------------------------------------------------===//

static LogicalResult verifyShapes(RecurrentOp op) {
  SmallVector<ShapedOperand> operands = op.getShapedOperands();
  for (const ShapedOperand &operand : operands) {
    auto type = cast<ShapedType>(operand.value.getType());
    for (auto [dim, extent] : llvm::enumerate(operand.shape)) {
      if (type.isDynamicDim(dim))
        continue;
      int64_t expected = extent.factor * getStaticSize(operands, extent.axis);
      if (type.getDimSize(dim) != expected)
        return op.emitOpError() << "expects dimension " << dim << " of the "
                                << operand.name << " to be " << expected
                                << ", but it is " << type.getDimSize(dim);
    }
  }
  return success();
}

static LogicalResult verifyActivations(RecurrentOp op) {
  ActivationsAttr activations = op.getActivationsAttr();
  if (!activations)
    return success();
  size_t expected = op.getLayer().defaultActivations.size();
  if (activations.size() != expected)
    return op.emitOpError() << "expects " << expected
                            << " activations, but has " << activations.size();
  for (ActivationAttr activation : activations) {
    int64_t count = getNumParameters(activation.getKind());
    if (activation.getParameters().size() != count)
      return op.emitOpError() << "expects " << count << " parameters for "
                              << stringifyEnum(activation.getKind());
  }
  return success();
}

LogicalResult mx::lstm::detail::verifyRecurrentOp(Operation *operation) {
  auto op = cast<RecurrentOp>(operation);
  Type element = getElementTypeOrSelf(op.getInput());
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (Type other = getElementTypeOrSelf(value);
        other != element && value != op.getLengths())
      return op.emitOpError() << "expects one element type, but has " << element
                              << " and " << other;
  if (FloatAttr clip = op.getClipAttr(); clip && !(clip.getValueAsDouble() > 0))
    return op.emitOpError("expects a positive clip");
  return success(succeeded(verifyShapes(op)) &&
                 succeeded(verifyActivations(op)));
}

#include "mx/Dialect/Lstm/LstmInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Lstm/LstmOps.cpp.inc"
