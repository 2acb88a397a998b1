//===- Quantized.cpp - Dynamically quantised operators --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are what `onnxruntime.quantization.quantize_dynamic` writes. Each
// product is imported as its plain operator, on widened operands and with a
// marked location. `--reduce-precision` brings it back to bytes.
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Precision.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

namespace {
/// How the elements of a tensor share their scales and zero points.
struct Granularity {
  /// The axis that a list runs along.
  int64_t axis;
  /// How many neighbours along it share an entry, if there is one per block.
  int64_t blockSize = 0;
  /// Whether a matrix is for the first and last axes of a stack of matrices.
  bool isPerColumn = false;
};
} // namespace

/// Returns a scale or a zero point in a shape that broadcasts against `tensor`.
static Value align(Node &node, Value parameter, Value tensor,
                   Granularity granularity) {
  Shape shape = node.getShape(tensor);
  auto [axis, blockSize, isPerColumn] = granularity;
  if (product(node.getShape(parameter)).is(1))
    return reshape(node, parameter, {});
  if (blockSize) {
    Expr size = std::exchange(shape[axis], ceilDiv(shape[axis], blockSize));
    parameter = node.requireShape(parameter, shape, "a scale or zero point");
    if (!parameter)
      return {};
    return remap(node, parameter, axis, size,
                 [&](Expr position) { return position / blockSize; });
  }
  if (isPerColumn && getRank(parameter) == 2)
    return unsqueeze(node, parameter, 1);
  if (getRank(parameter) != 1)
    return parameter;
  Shape list(std::max<int64_t>(getRank(tensor) - axis, 1), 1);
  list.front() = node.getSize(parameter, 0);
  return reshape(node, parameter, list);
}

/// Builds the input `index` less its zero point, in `i32`. Fails with null.
static Value center(Node &node, size_t index, size_t zeroIndex,
                    Granularity granularity, unsigned maxBits = 8) {
  const OnnxValue &input = node.getOnnxInputs()[index];
  if (!input.declared.isInteger() || input.declared.isInteger(1) ||
      input.declared.getIntOrFloatBitWidth() > maxBits) {
    node.refuse() << "input " << index << " must be integers of at most "
                  << maxBits << " bits, but is " << getTypeName(input.declared);
    return {};
  }
  Shape shape = node.getShape(input.tensor);
  SmallVector<Operand> operands = {broadcast(node, input.tensor, shape)};
  if (Value zero = node.getInput(zeroIndex)) {
    if (node.getOnnxInputs()[zeroIndex].declared != input.declared) {
      node.refuse() << "input " << index
                    << " and its zero point differ in type";
      return {};
    }
    if (zero = align(node, zero, input.tensor, granularity); !zero)
      return {};
    operands.push_back(broadcast(node, zero, shape));
  }
  auto widen = [&](Expr element) {
    return convert(
        node, {node, element.getValue(), input.declared.isUnsignedInteger()},
        node.getI32Type());
  };
  return map(node, shape, operands, [&](Elements in) {
    return in.size() == 1 ? widen(in[0]) : widen(in[0]) - widen(in[1]);
  });
}

/// Builds `centered * scale`. Fails with null.
static Value rescale(Node &node, Value centered, Value scale,
                     Granularity granularity) {
  if (!centered || !(scale = align(node, scale, centered, granularity)))
    return {};
  Shape shape = node.getShape(centered);
  return map(node, shape,
             {broadcast(node, centered, shape), broadcast(node, scale, shape)},
             [&](Elements in) {
               return convert(node, in[0], in[1].getType()) * in[1];
             });
}

static void markQuantized(Node &node) {
  node.setLoc(addPrecisionMark(node.getLoc(), PrecisionMark::Quantized));
}

static LogicalResult importDequantizeLinear(Node &node) {
  Value scale = node.getInput(1);
  Granularity granularity{0, node.getInt("block_size").value_or(0)};
  if (granularity.blockSize < 0 || granularity.blockSize > kMaxElements)
    return node.refuse() << "'block_size' cannot be " << granularity.blockSize;
  Type declared = node.getOnnxInputs()[1].declared;
  if (node.getInt("output_dtype").value_or(0) != 0 &&
      node.getDataType("output_dtype", std::nullopt) != declared)
    return node.refuse() << "'output_dtype' must be the type of the scale";

  if (product(node.getShape(scale)).is(1)) {
    node.disregard({"axis"});
    granularity.blockSize = 0;
  } else {
    FailureOr<int64_t> axis =
        node.getAxis("axis", getRank(node.getInput(0)), 1);
    if (failed(axis))
      return failure();
    granularity.axis = *axis;
  }
  return node.setOutputs(
      rescale(node, center(node, 0, 2, granularity, /*maxBits=*/32), scale,
              granularity));
}

static LogicalResult importDynamicQuantizeLinear(Node &node) {
  markQuantized(node);
  Value x = node.getInput(0);
  SmallVector<int64_t> axes = getRange(0, getRank(x));
  Value least = reduce(node, x, axes, Reduction::Min);
  Value greatest = reduce(node, x, axes, Reduction::Max);
  // The definition divides by zero on silence. ONNX Runtime takes a scale of 1.
  Value scale = elementwise(node, {least, greatest}, [](Elements in) {
    Expr range = max(in[1], 0) - min(in[0], 0);
    return select(range == 0, 1, range / 255);
  });

  Type byte = node.getIntegerType(8, /*isSigned=*/false);
  auto round = apply<math::RoundEvenOp>;
  // A NaN has no byte, and is carried by the scale.
  auto saturate = [&](Expr level) {
    return convert(node, select(level > 0, min(level, 255), 0), byte);
  };
  Value zero = elementwise(node, {least, scale}, [&](Elements in) {
    return saturate(round(-min(in[0], 0) / in[1]));
  });
  Value y = elementwise(node, {x, scale, zero}, [&](Elements in) {
    Expr level(node, in[2].getValue(), /*isUnsigned=*/true);
    return saturate(round(in[0] / in[1]) +
                    convert(node, level, in[0].getType()));
  });
  return node.setOnnxOutputs({{y, byte}, node.inherit(scale), {zero, byte}});
}

static LogicalResult importMatMulInteger(Node &node) {
  markQuantized(node);
  // A list of zero points is for the rows of A, or for the columns of B.
  auto getAxisFromEnd = [&](size_t input, int64_t distance) {
    return Granularity{
        std::max<int64_t>(getRank(node.getInput(input)) - distance, 0)};
  };
  Value a = center(node, 0, 2, getAxisFromEnd(0, 2));
  Value b = center(node, 1, 3, getAxisFromEnd(1, 1));
  if (node.hasFailed())
    return failure();
  // A zero point that changes within one sum would widen its range.
  for (auto [input, inner] : {std::pair(0, 1), {1, 2}}) {
    Value zero = node.getInput(input + 2);
    if (zero && getRank(zero) > 1)
      node.requireEqual(node.getSize(zero, getRank(zero) - inner), 1,
                        "a zero point's inner size and 1");
    else if (zero && getRank(node.getInput(input)) < 2)
      node.require(product(node.getShape(zero)) == 1,
                   "a vector must have a single zero point");
  }
  return node.importAs("MatMul", {a, b});
}

static LogicalResult importConvInteger(Node &node) {
  markQuantized(node);
  if (Value zero = node.getInput(2))
    node.require(product(node.getShape(zero)) == 1,
                 "x must have a single zero point");
  if (Value zero = node.getInput(3);
      zero && failed(node.requireRank(zero, 0, 1, "w_zero_point")))
    return failure();
  Value x = center(node, 0, 2, {0}), w = center(node, 1, 3, {0});
  return node.importAs("Conv", {x, w});
}

static LogicalResult importDynamicQuantizeLstm(Node &node) {
  enum { W = 1, R, WScale = 8, WZero, RScale, RZero };
  markQuantized(node);
  SmallVector<Value> inputs = node.getInputs();
  for (auto [weights, scale, zero] :
       {std::tuple(W, WScale, WZero), {R, RScale, RZero}}) {
    if (!node.getInput(scale) || !node.getInput(zero))
      return node.refuse() << "the weights need scales and zero points";
    if (failed(
            node.requireRank(inputs[weights], 3, 3, weights == W ? "W" : "R")))
      return failure();
    // The weights are [directions, inputs, units].
    Granularity granularity{.axis = 0, .isPerColumn = true};
    Value real = rescale(node, center(node, weights, zero, granularity),
                         inputs[scale], granularity);
    if (!real)
      return failure();
    inputs[weights] = transpose(node, real, {0, 2, 1});
  }
  return node.importAs("LSTM", ArrayRef(inputs).take_front(WScale));
}

void importer::addQuantizedOperators(OperatorTable &table) {
  table.add("ConvInteger", "AA?AA", importConvInteger);
  table.add("DequantizeLinear", "AF?A", importDequantizeLinear,
            "Integers of 8 to 32 bits, and a result of the scale's type");
  table.add("DynamicQuantizeLinear", "F", importDynamicQuantizeLinear);
  table.add("MatMulInteger", "AA?AA", importMatMulInteger);
  table.add("com.microsoft.DynamicQuantizeLSTM", "FAA?FIFFFFAFA",
            importDynamicQuantizeLstm);
}
