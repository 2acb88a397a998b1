//===- Normalization.cpp - Normalisation, Softmax and Dropout -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// Both broadcast against the tensor that they describe.
struct Moments {
  Value mean, variance;
};
} // namespace

static Moments getMoments(Node &node, Value x, ArrayRef<int64_t> axes) {
  Value mean = average(node, x, axes);
  Value squares = elementwise(node, {x, mean}, [](Elements in) {
    Expr deviation = in[0] - in[1];
    return deviation * deviation;
  });
  return {mean, average(node, squares, axes)};
}

static Value getInverseDeviation(Node &node, Value variance) {
  double epsilon = node.getFloat("epsilon").value_or(1e-5F);
  return elementwise(node, variance, [&](Elements in) {
    return 1 / apply<math::SqrtOp>(in[0] + epsilon);
  });
}

/// Builds `(x - mean) * inverse * scale + bias`, whose bias may be null.
static Value normalize(Node &node, Value x, Value mean, Value inverse,
                       Value scale, Value bias) {
  Shape shape = node.getShape(x);
  SmallVector<Operand> operands;
  for (Value tensor : {x, mean, inverse, scale, bias})
    if (tensor)
      operands.push_back(broadcast(node, tensor, shape));
  return map(node, shape, operands, [&](Elements in) {
    auto get = [&](size_t index) {
      return convert(node, in[index], in[0].getType());
    };
    Expr scaled = (in[0] - get(1)) * get(2) * get(3);
    return bias ? scaled + get(4) : scaled;
  });
}

/// Requires each input after the first to have the sizes of `count` dimensions
/// of the first, from its channels on, and lines it up with them.
static FailureOr<SmallVector<Value>> getChannelInputs(Node &node,
                                                      size_t count) {
  if (failed(node.requireRank(node.getInput(0), 2, kMaxRank, "X")))
    return failure();
  SmallVector<Value> inputs;
  for (size_t index : llvm::seq<size_t>(1, node.getNumInputs())) {
    Shape sizes(ArrayRef<Expr>(node.getShape(node.getInput(0)))
                    .drop_front()
                    .take_front(count));
    Value input =
        node.requireShape(node.getInput(index), sizes, "input " + Twine(index));
    if (!input)
      return failure();
    sizes = node.getShape(input);
    sizes.resize(getRank(node.getInput(0)) - 1, 1);
    inputs.push_back(reshape(node, input, sizes));
  }
  return inputs;
}

static LogicalResult importBatchNormalization(Node &node) {
  double momentum = node.getFloat("momentum").value_or(0.9F);
  FailureOr<SmallVector<Value>> inputs =
      getChannelInputs(node, node.getFlag("spatial", true) ? 1 : kMaxRank);
  if (failed(inputs))
    return failure();
  Value x = node.getInput(0);
  Moments moments{(*inputs)[2], (*inputs)[3]};
  SmallVector<Value> outputs(1);
  if (node.getFlag("training_mode")) {
    SmallVector<int64_t> axes = getRange(0, getRank(x));
    llvm::erase(axes, 1);
    moments = getMoments(node, x, axes);
    for (auto [index, current] :
         {std::pair(3, moments.mean), {4, moments.variance}}) {
      Value old = node.getInput(index);
      outputs.push_back(elementwise(
          node, {old, reshape(node, current, node.getShape(old))},
          [&](Elements in) {
            return in[0] * momentum +
                   convert(node, in[1], in[0].getType()) * (1 - momentum);
          }));
    }
  }
  outputs[0] = normalize(node, x, moments.mean,
                         getInverseDeviation(node, moments.variance),
                         (*inputs)[0], (*inputs)[1]);
  return node.setOutputs(outputs);
}

static LogicalResult importInstanceNormalization(Node &node) {
  FailureOr<SmallVector<Value>> inputs = getChannelInputs(node, 1);
  if (failed(inputs))
    return failure();
  Value x = node.getInput(0);
  auto [mean, variance] = getMoments(node, x, getRange(2, getRank(x)));
  return node.setOutputs(normalize(node, x, mean,
                                   getInverseDeviation(node, variance),
                                   (*inputs)[0], (*inputs)[1]));
}

static LogicalResult importLayerNormalization(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), -1);
  Type stash = node.getDataType("stash_type", /*FLOAT*/ 1);
  if (failed(axis) || !stash)
    return failure();
  if (!stash.isFloat())
    return node.refuse() << "'stash_type' must be a float";
  auto [mean, variance] = getMoments(node, x, getRange(*axis, getRank(x)));
  Value inverse = getInverseDeviation(node, variance);
  Values outputs = {node.inherit(
      normalize(node, x, mean, inverse, node.getInput(1), node.getInput(2)))};
  for (Value statistic : {mean, inverse})
    outputs.push_back({elementwise(node, statistic,
                                   [&](Elements in) {
                                     return convert(node, in[0],
                                                    getComputeType(stash));
                                   }),
                       stash});
  return node.setOnnxOutputs(outputs);
}

static LogicalResult importSoftmax(Node &node, bool isLog) {
  // Before opset 13, the axis and all after it were flattened into one.
  Value x = node.getInput(0);
  bool flattens = node.getOpset() < 13;
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), flattens ? 1 : -1);
  if (failed(axis))
    return failure();
  SmallVector<int64_t> axes =
      getRange(*axis, flattens ? getRank(x) : *axis + 1);

  Value peak = reduceKeepingDims(node, x, axes, Reduction::Max);
  Value powers = elementwise(node, {x, peak}, [](Elements in) {
    return apply<math::ExpOp>(in[0] - in[1]);
  });
  auto sum = [&](Value terms) {
    return reduceKeepingDims(node, terms, axes, Reduction::Sum);
  };
  if (!isLog)
    return node.setOutputs(
        elementwise(node, {powers, sum(powers)},
                    [](Elements in) { return in[0] / in[1]; }));

  // The peaks' ones are summed apart, or they would swallow the small terms
  // that are all there is to a log-probability near 0.
  Value ones = elementwise(node, {x, peak}, [](Elements in) {
    return select(in[0] == in[1], in[0].like(1), 0);
  });
  Value small = elementwise(node, {powers, ones},
                            [](Elements in) { return in[0] - in[1]; });
  Value logarithm = elementwise(node, {sum(small), sum(ones)}, [](Elements in) {
    return apply<math::Log1pOp>(in[0] + (in[1] - 1));
  });
  return node.setOutputs(
      elementwise(node, {x, peak, logarithm},
                  [](Elements in) { return in[0] - in[1] - in[2]; }));
}

static LogicalResult importDropout(Node &node) {
  node.disregard({"ratio", "seed"});
  if (Value training = node.getInput(2)) {
    Expr keepsAll =
        node.getInput(1) ? node.getScalar(node.getInput(1)) == 0 : false;
    Expr isInference = keepsAll | !node.getScalar(training);
    if (isInference.is(false))
      return node.refuse() << "dropping at random is not supported";
    node.require(isInference, "dropping at random is not supported");
  }
  Value x = node.getInput(0);
  Type mask = node.getOpset() < 10 ? getElementType(x) : node.getI1Type();
  return node.setOutputs({x, fill(node, node.getShape(x), 1, mask)});
}

void mx::importer::addNormalizationOperators(OperatorTable &table) {
  table.add("BatchNormalization", "FRRRR", importBatchNormalization,
            "No training outputs before opset 14");
  table.add("Dropout", "F?RB", importDropout,
            "In training mode, the ratio must be 0");
  table.add("InstanceNormalization", "FFF", importInstanceNormalization);
  table.add("LayerNormalization", "FF?F", importLayerNormalization);
  table.add("LogSoftmax", "F",
            [](Node &node) { return importSoftmax(node, /*isLog=*/true); });
  table.add("Softmax", "F",
            [](Node &node) { return importSoftmax(node, /*isLog=*/false); });
}
