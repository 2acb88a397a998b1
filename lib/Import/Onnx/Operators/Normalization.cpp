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
  // A vector is a batch of one channel.
  if (SmallVector<Value> in = node.getInputs(); getRank(in[0]) == 1) {
    in[0] = unsqueeze(node, in[0], 1);
    Value y = node.buildAs("BatchNormalization", in);
    return node.setOutputs(y ? squeeze(node, y, 1) : y);
  }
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

static LogicalResult importGroupNormalization(Node &node) {
  Value x = node.getInput(0);
  int64_t groups = node.getInt("num_groups").value_or(0);
  // Statistics are never computed in fewer than 32 bits.
  node.disregard({"stash_type"});
  if (groups < 1 || groups > kMaxElements)
    return node.refuse() << "'num_groups' cannot be " << groups;
  if (failed(node.requireRank(x, 2, kMaxRank - 1, "X")))
    return failure();
  Shape shape = node.getShape(x), grouped = shape;
  node.require(shape[1] % groups == 0, "the groups do not divide the channels");
  grouped[1] = shape[1] / groups;
  grouped.insert(grouped.begin() + 1, groups);

  // Until opset 21, a scale and a bias are for a whole group.
  Shape parameters = {groups, node.getOpset() < 21 ? 1 : grouped[2]};
  Expr count = product(parameters);
  parameters.resize(grouped.size() - 1, 1);
  Value scale = node.requireShape(node.getInput(1), count, "the scale");
  Value bias = node.requireShape(node.getInput(2), count, "the bias");
  if (node.hasFailed())
    return failure();
  x = reshape(node, x, grouped);
  auto [mean, variance] = getMoments(node, x, getRange(2, grouped.size()));
  Value y = normalize(node, x, mean, getInverseDeviation(node, variance),
                      reshape(node, scale, parameters),
                      reshape(node, bias, parameters));
  return node.setOutputs(reshape(node, y, shape));
}

static LogicalResult importLpNormalization(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), -1);
  int64_t p = node.getInt("p").value_or(2);
  if (failed(axis))
    return failure();
  if (p != 1 && p != 2)
    return node.refuse() << "'p' must be 1 or 2";
  // In 64 bits, no square of a float32 overflows or vanishes.
  Value powers = elementwise(node, x, [&](Elements in) {
    Expr wide = convert(node, in[0], node.getF64Type());
    return p == 1 ? abs(wide) : wide * wide;
  });
  Value norms =
      elementwise(node, reduceKeepingDims(node, powers, *axis, Reduction::Sum),
                  [&](Elements sum) {
                    Expr norm = p == 1 ? sum[0] : apply<math::SqrtOp>(sum[0]);
                    return select(norm == 0, 1, norm);
                  });
  return node.setOutputs(elementwise(node, {x, norms}, [&](Elements in) {
    return convert(node, convert(node, in[0], in[1].getType()) / in[1],
                   in[0].getType());
  }));
}

static LogicalResult importLrn(Node &node) {
  Value x = node.getInput(0);
  int64_t size = node.getInt("size").value_or(0);
  double alpha = node.getFloat("alpha").value_or(1e-4F);
  double beta = node.getFloat("beta").value_or(0.75);
  double bias = node.getFloat("bias").value_or(1);
  if (size < 1 || size > kMaxElements)
    return node.refuse() << "'size' cannot be " << size;
  if (failed(node.requireRank(x, 2, kMaxRank, "X")))
    return failure();
  Shape low(getRank(x), 0), high = low;
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  Value padded = pad(node, x, low, high, 0);
  Value sums = reduceWindows(node, node.getShape(x), {size}, Reduction::Sum,
                             getElementType(x), [&](Elements at) {
                               Shape source(at.drop_back());
                               source[1] = source[1] + at.back();
                               Expr element = extract(node, padded, source);
                               return element * element;
                             });
  return node.setOutputs(elementwise(node, {x, sums}, [&](Elements in) {
    return in[0] / power(bias + alpha / size * in[1], beta);
  }));
}

void mx::importer::addNormalizationOperators(OperatorTable &table) {
  table.add("BatchNormalization", "FRRRR", importBatchNormalization,
            "No training outputs before opset 14");
  table.add("GroupNormalization", "FFF", importGroupNormalization);
  table.add("InstanceNormalization", "FFF", importInstanceNormalization);
  table.add("LayerNormalization", "FF?F", importLayerNormalization);
  table.add("LpNormalization", "F", importLpNormalization);
  table.add("LRN", "F", importLrn);
  table.add("LogSoftmax", "F",
            [](Node &node) { return importSoftmax(node, /*isLog=*/true); });
  table.add("Softmax", "F",
            [](Node &node) { return importSoftmax(node, /*isLog=*/false); });
}
