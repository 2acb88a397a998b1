//===- Quantized.cpp - Quantised operators --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are what `onnxruntime.quantization` writes. Each product is imported as
// its plain operator, on widened operands and with a marked location.
// `--reduce-precision` brings it back to bytes.
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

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

/// Reads the attributes of QuantizeLinear or DequantizeLinear that say it.
static FailureOr<Granularity> getGranularity(Node &node) {
  int64_t blockSize = node.getInt("block_size").value_or(0);
  if (blockSize < 0 || blockSize > kMaxElements)
    return node.refuse() << "'block_size' cannot be " << blockSize;
  Value x = node.getInput(0), scale = node.getInput(1);
  // A list of open length along no axis can only be of one.
  if (product(node.getShape(scale)).is(1) ||
      (getRank(x) < 2 && !node.getInt("axis"))) {
    node.disregard({"axis"});
    return Granularity{0};
  }
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), 1);
  if (failed(axis))
    return failure();
  return Granularity{*axis, blockSize};
}

/// Reads a type that is `fallback` if the attribute is 0 or missing.
static Type getTypeOr(Node &node, StringRef name, Type fallback) {
  return node.getInt(name).value_or(0) ? node.getDataType(name, std::nullopt)
                                       : fallback;
}

static LogicalResult importDequantizeLinear(Node &node) {
  FailureOr<Granularity> granularity = getGranularity(node);
  Type declared =
      getTypeOr(node, "output_dtype", node.getOnnxInputs()[1].declared);
  if (node.hasFailed())
    return failure();
  if (!declared.isFloat())
    return node.refuse() << "'output_dtype' must be a float";
  Value y = rescale(node, center(node, 0, 2, *granularity, /*maxBits=*/32),
                    node.getInput(1), *granularity);
  if (!y)
    return failure();
  return node.setOnnxOutputs(
      {{convertElements(node, y, getComputeType(declared)), declared}});
}

/// Returns `real` rounded to even, moved by `zero`, which is an `i32`, and
/// saturated in the type `declared`. A NaN gives the lowest level.
static Expr buildLevel(Node &node, Expr real, Expr zero, Type declared) {
  unsigned width = declared.getIntOrFloatBitWidth();
  int64_t low = declared.isUnsignedInteger() ? 0 : llvm::minIntN(width);
  Expr shift = convert(node, zero, real.getType());
  Expr least = low - shift, greatest = least + llvm::maxUIntN(width);
  // Each of these is one instruction.
  real = select(real > least, real, least);
  real = select(real < greatest, real, greatest);
  // This sum has no digits left for a fraction, and ends in the integer's bits.
  auto type = cast<FloatType>(real.getType());
  Expr sum = real + std::ldexp(1.5, type.getFPMantissaWidth() - 1);
  Expr bits(node,
            arith::BitcastOp::create(node, node.getIntegerType(type.getWidth()),
                                     sum.getValue()));
  return convert(node, convert(node, bits, zero.getType()) + zero, declared);
}

/// Gives the levels that `toLevel` makes of `x` and `factor`, rounded, moved by
/// the zero point in input `zeroIndex` and saturated.
static LogicalResult setLevels(Node &node, Value x, Value factor,
                               size_t zeroIndex, Granularity granularity,
                               function_ref<Expr(Expr, Expr)> toLevel) {
  markQuantized(node);
  Value zero = node.getInput(zeroIndex);
  Type declared = getTypeOr(node, "output_dtype",
                            zero ? node.getOnnxInputs()[zeroIndex].declared
                                 : node.getIntegerType(8, /*isSigned=*/false));
  if (!x || !factor || !declared)
    return failure();
  if (!declared.isInteger(8) && !declared.isInteger(16))
    return node.refuse() << "quantising to " << getTypeName(declared)
                         << " is not supported";
  if (zero && declared != node.getOnnxInputs()[zeroIndex].declared)
    return node.refuse() << "'output_dtype' is not the type of the zero point";
  Shape shape = node.getShape(x);
  SmallVector<Operand> operands = {broadcast(node, x, shape)};
  for (Value parameter : {factor, zero})
    if (parameter && (parameter = align(node, parameter, x, granularity)))
      operands.push_back(broadcast(node, parameter, shape));
  if (node.hasFailed())
    return failure();

  Value y = map(node, shape, operands, [&](Elements in) {
    Expr level =
        zero ? Expr(node, in[2].getValue(), declared.isUnsignedInteger())
             : Expr(0);
    return buildLevel(node, toLevel(in[0], in[1]),
                      convert(node, level, node.getI32Type()), declared);
  });
  return node.setOnnxOutputs({{y, declared}});
}

/// Gives `x` in units of the scale in input `index`, whose zero point follows.
static LogicalResult setQuantized(Node &node, Value x, size_t index,
                                  Granularity granularity = {0}) {
  Value scale = node.getInput(index);
  Type precision =
      scale ? getTypeOr(node, "precision", getElementType(scale)) : Type();
  if (!precision || !precision.isFloat())
    return node.refuse()
           << "it needs a scale, and a 'precision' that is a float";
  return setLevels(node, x, scale, index + 1, granularity, [&](Expr a, Expr b) {
    auto round = [&](Expr number) {
      return convert(node, convert(node, number, precision),
                     getComputeType(precision));
    };
    return round(round(a) / round(b));
  });
}

static LogicalResult importQuantizeLinear(Node &node) {
  // This concerns 8-bit floats alone.
  node.disregard({"saturate"});
  FailureOr<Granularity> granularity = getGranularity(node);
  return failed(granularity)
             ? failure()
             : setQuantized(node, node.getInput(0), 1, *granularity);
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
  Type i32 = node.getI32Type();
  // A NaN has no byte, and is carried by the scale.
  Value zero = elementwise(node, {least, scale}, [&](Elements in) {
    return buildLevel(node, -min(in[0], 0) / in[1], convert(node, 0, i32),
                      byte);
  });
  Value y = elementwise(node, {x, scale, zero}, [&](Elements in) {
    Expr level(node, in[2].getValue(), /*isUnsigned=*/true);
    return buildLevel(node, in[0] / in[1], convert(node, level, i32), byte);
  });
  return node.setOnnxOutputs({{y, byte}, node.inherit(scale), {zero, byte}});
}

namespace {
/// Where the operands of a product and their zero points are among the inputs.
struct Factors {
  size_t a, aZero, b, bZero;
};
} // namespace

static constexpr Factors kIntegerFactors = {0, 2, 1, 3};
/// Each zero point follows a scale.
static constexpr Factors kLinearFactors = {0, 2, 3, 5};

/// Fails with null.
static Value multiplyIntegers(Node &node, Factors at) {
  markQuantized(node);
  // A list of zero points is for the rows of A, or for the columns of B.
  auto getAxisFromEnd = [&](size_t input, int64_t distance) {
    return Granularity{
        std::max<int64_t>(getRank(node.getInput(input)) - distance, 0)};
  };
  Value a = center(node, at.a, at.aZero, getAxisFromEnd(at.a, 2));
  Value b = center(node, at.b, at.bZero, getAxisFromEnd(at.b, 1));
  if (node.hasFailed())
    return {};
  // A zero point that changes within one sum would widen its range.
  for (auto [input, zeroIndex, inner] :
       {std::tuple(at.a, at.aZero, 1), {at.b, at.bZero, 2}}) {
    Value zero = node.getInput(zeroIndex);
    if (zero && getRank(zero) > 1)
      node.requireEqual(node.getSize(zero, getRank(zero) - inner), 1,
                        "a zero point's inner size and 1");
    else if (zero && getRank(node.getInput(input)) < 2)
      node.require(product(node.getShape(zero)) == 1,
                   "a vector must have a single zero point");
  }
  return node.buildAs("MatMul", {a, b});
}

/// Returns an image with its channels second. Fails with null.
static Value toChannelsFirst(Node &node, Value x) {
  if (!x || failed(node.requireRank(x, 3, kMaxRank, "X")))
    return {};
  return node.getFlag("channels_last") ? moveAxis(node, x, getRank(x) - 1, 1)
                                       : x;
}

static Value restoreChannels(Node &node, Value y) {
  return y && node.getFlag("channels_last")
             ? moveAxis(node, y, 1, getRank(y) - 1)
             : y;
}

/// Gives an image with its channels second. Fails with null.
static Value convolveIntegers(Node &node, Factors at) {
  markQuantized(node);
  if (Value zero = node.getInput(at.aZero))
    node.require(product(node.getShape(zero)) == 1,
                 "x must have a single zero point");
  if (Value zero = node.getInput(at.bZero);
      zero && failed(node.requireRank(zero, 0, 1, "w_zero_point")))
    return {};
  Value x = toChannelsFirst(node, center(node, at.a, at.aZero, {0}));
  return node.buildAs("Conv", {x, center(node, at.b, at.bZero, {0})});
}

/// Adds a bias of integers, which may be null, to the sums of a product.
static Value addBias(Node &node, Value sums, Value bias,
                     Granularity granularity) {
  if (!sums || !bias)
    return sums;
  if (getElementType(bias) != getElementType(sums)) {
    node.refuse() << "the bias must be int32";
    return {};
  }
  bias = align(node, bias, sums, granularity);
  Shape shape = node.getShape(sums);
  return map(node, shape,
             {broadcast(node, sums, shape), broadcast(node, bias, shape)},
             [](Elements in) { return in[0] + in[1]; });
}

/// Gives the sums of a product in units of the output's scale, which is input
/// `index`. As in ONNX Runtime, the scales become one factor first.
static LogicalResult setRequantized(Node &node, Value sums, Value aScale,
                                    size_t index, int64_t columns,
                                    double alpha = 1) {
  if (!sums)
    return failure();
  Value factor = elementwise(
      node,
      {aScale, node.getInput(kLinearFactors.bZero - 1), node.getInput(index)},
      [&](Elements in) { return in[0] * alpha * in[1] / in[2]; });
  return setLevels(
      node, sums, factor, index + 1, {columns}, [&](Expr sum, Expr f) {
        return convert(node, {node, sum.getValue()}, f.getType()) * f;
      });
}

static LogicalResult importQLinearMatMul(Node &node) {
  Value sums = multiplyIntegers(node, kLinearFactors),
        aScale = node.getInput(1);
  if (!sums)
    return failure();
  if (getRank(aScale) == 1 && !node.getSize(aScale, 0).is(1))
    aScale = unsqueeze(node, aScale, 1);
  return setRequantized(node, sums, aScale, 6,
                        std::max<int64_t>(getRank(sums) - 1, 0));
}

static LogicalResult importQLinearConv(Node &node) {
  Value sums = addBias(node, convolveIntegers(node, kLinearFactors),
                       node.getInput(8), {1});
  sums = restoreChannels(node, sums);
  if (!sums)
    return failure();
  return setRequantized(node, sums, node.getInput(1), 6,
                        node.getFlag("channels_last") ? getRank(sums) - 1 : 1);
}

static LogicalResult importQGemm(Node &node) {
  enum { A, AScale, AZero, B, BScale, BZero, C, YScale };
  markQuantized(node);
  if (failed(node.requireRank(node.getInput(A), 2, 2, "A")) ||
      failed(node.requireRank(node.getInput(B), 2, 2, "B")))
    return failure();
  node.require(product(node.getShape(node.getInput(AZero))) == 1,
               "A must have a single zero point");
  Value a = center(node, A, AZero, {0});
  Value b = center(node, B, BZero, {node.getFlag("transB") ? 0 : 1});
  for (auto [matrix, flag] : {std::pair(&a, "transA"), {&b, "transB"}})
    if (*matrix && node.getFlag(flag))
      *matrix = transpose(node, *matrix, {1, 0});
  Value sums =
      addBias(node, node.buildAs("MatMul", {a, b}), node.getInput(C), {1});
  double alpha = node.getFloat("alpha").value_or(1);
  if (node.getInput(YScale))
    return setRequantized(node, sums, node.getInput(AScale), YScale, 1, alpha);
  Value factor =
      elementwise(node, {node.getInput(AScale), node.getInput(BScale)},
                  [&](Elements in) { return in[0] * alpha * in[1]; });
  return node.setOutputs(rescale(node, sums, factor, {1}));
}

/// Builds the real numbers of the input `index`, whose scale and zero point
/// follow it. Fails with null.
static Value dequantize(Node &node, size_t index) {
  Value scale = node.getInput(index + 1);
  if (!node.getInput(index) || !scale || !getElementType(scale).isF32()) {
    node.refuse() << "input " << index << " needs a scale of float32";
    return {};
  }
  return rescale(node, center(node, index, index + 2, {0}), scale, {0});
}

/// Returns the operator that does what `name` does, between quantised tensors.
/// `count` of them follow `skipped` plain inputs.
static auto betweenLevels(StringRef name, size_t count, size_t skipped = 0) {
  return [=](Node &node) {
    SmallVector<Value> inputs(
        ArrayRef<Value>(node.getInputs()).take_front(skipped));
    for (size_t index : llvm::seq(count))
      inputs.push_back(dequantize(node, skipped + 3 * index));
    bool isPool = name.ends_with("Pool");
    if (isPool)
      inputs.front() = toChannelsFirst(node, inputs.front());
    Value y = node.buildAs(name, inputs);
    return setQuantized(node, isPool ? restoreChannels(node, y) : y,
                        skipped + 3 * count);
  };
}

static LogicalResult importQLinearConcat(Node &node) {
  SmallVector<Value> inputs;
  for (size_t index = 2; index < node.getNumInputs(); index += 3)
    inputs.push_back(dequantize(node, index));
  return setQuantized(node, node.buildAs("Concat", inputs), 0);
}

static LogicalResult importQLinearSoftmax(Node &node) {
  // Before opset 13, the axis and all after it were flattened into one.
  return importFunction(
      node, Twine(R"(<opset, axis: int = -1> (q, sx, zx, sy, zy) => (y) {
        x = DequantizeLinear(q, sx, zx)
      )") +
                (node.getInt("opset").value_or(13) < 13
                     ? R"(
        rows = Flatten<axis: int = @axis>(x)
        flat = Softmax(rows)
        shape = Shape(x)
        real = Reshape(flat, shape))"
                     : "real = Softmax<axis: int = @axis>(x)") +
                " y = QuantizeLinear(real, sy, zy) }");
}

/// Returns field `index` of a row of packed bytes, whose first is the lowest.
static Expr unpackField(Node &node, Value rows, Expr row, Expr index,
                        int64_t bits) {
  Expr byte(node, extract(node, rows, {row, index / (8 / bits)}).getValue(),
            /*isUnsigned=*/true);
  Type i32 = node.getI32Type();
  return (convert(node, byte, i32) >>
          convert(node, index % (8 / bits) * bits, i32)) &
         ((1 << bits) - 1);
}

static LogicalResult importMatMulNBits(Node &node) {
  enum { A, B, Scales, Zeros, Groups, Bias };
  int64_t k = node.getInt("K").value_or(0), n = node.getInt("N").value_or(0);
  int64_t bits = node.getInt("bits").value_or(4),
          block = node.getInt("block_size").value_or(0);
  // This allows less accuracy, and does not ask for it.
  node.disregard({"accuracy_level"});
  if (!llvm::is_contained({2, 4, 8}, bits) || block < 8 || block % 8 ||
      block > kMaxElements)
    return node.refuse() << "'bits' or 'block_size' is out of range";
  Value zeros = node.getInput(Zeros);
  if (node.getInput(Groups) || !getElementType(node.getInput(B)).isInteger(8) ||
      (zeros && !getElementType(zeros).isInteger(8)))
    return node.refuse() << "only packed bytes, without g_idx, are supported";
  Shape shape = node.requireSizes({k, n});
  Expr blocks = ceilDiv(shape[0], block);
  Value packed =
      reshape(node, node.getInput(B), {shape[1], blocks * block * bits / 8});
  Value scales = reshape(node, node.getInput(Scales), {shape[1], blocks});
  if (zeros)
    zeros = reshape(node, zeros, {shape[1], ceilDiv(blocks * bits, 8)});
  if (node.hasFailed())
    return failure();
  Value weights = generate(node, shape, [&](Elements at) {
    Expr scale = extract(node, scales, {at[1], at[0] / block});
    Expr zero = zeros ? unpackField(node, zeros, at[1], at[0] / block, bits)
                      : 1 << (bits - 1);
    return convert(node, unpackField(node, packed, at[1], at[0], bits) - zero,
                   scale.getType()) *
           scale;
  });
  Value y = node.buildAs("MatMul", {node.getInput(A), weights});
  return node.getInput(Bias) ? node.importAs("Add", {y, node.getInput(Bias)})
                             : node.setOutputs(y);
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
  for (std::string domain : {"", "com.microsoft."}) {
    table.add(domain + "DequantizeLinear", "AF?A", importDequantizeLinear,
              "Integers of 8 to 32 bits");
    table.add(domain + "QLinearConv", "AFAAFAFA?I", importQLinearConv);
    table.add(domain + "QuantizeLinear", "NR?A", importQuantizeLinear,
              "Integers of 8 or 16 bits");
  }
  table.add("ConvInteger", "AA?AA", [](Node &node) {
    return node.setOutputs(
        restoreChannels(node, convolveIntegers(node, kIntegerFactors)));
  });
  table.add("DynamicQuantizeLinear", "F", importDynamicQuantizeLinear);
  table.add("MatMulInteger", "AA?AA", [](Node &node) {
    return node.setOutputs(multiplyIntegers(node, kIntegerFactors));
  });
  table.add("QLinearMatMul", "AFAAFAFA", importQLinearMatMul);

  for (StringRef name :
       {"AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid"})
    table.add(("com.microsoft.QLinear" + name).str(), "AFAFA",
              betweenLevels(name, 1));
  for (StringRef name : {"Add", "Mul"})
    table.add(("com.microsoft.QLinear" + name).str(), "AFAAFAFA",
              betweenLevels(name, 2));
  table.add("com.microsoft.QLinearWhere", "BAFAAFAFA",
            betweenLevels("Where", 2, /*skipped=*/1));
  table.add("com.microsoft.QLinearConcat", "FAAAA+", importQLinearConcat);
  table.add("com.microsoft.QLinearSoftmax", "AFAFA", importQLinearSoftmax);
  table.add("com.microsoft.QGemm", "AFAAFA?IFA", importQGemm);
  table.add(
      "com.microsoft.MatMulNBits", "FAF?AIF", importMatMulNBits,
      "Zero points that are packed, and no `g_idx`. It multiplies floats");
  table.add("com.microsoft.NhwcMaxPool", "N", [](Node &node) {
    Value x = node.getInput(0);
    if (failed(node.requireRank(x, 3, kMaxRank, "X")))
      return failure();
    Value y = node.buildAs("MaxPool", moveAxis(node, x, getRank(x) - 1, 1));
    return node.setOutputs(y ? moveAxis(node, y, 1, getRank(x) - 1) : y);
  });
  table.define("com.microsoft.MatMulIntegerToFloat", "AAFF?AAF", R"(
    (a, b, a_scale, b_scale, a_zero, b_zero, bias) => (y) {
      sums = MatMulInteger(a, b, a_zero, b_zero)
      real = CastLike(sums, a_scale)
      scale = Mul(a_scale, b_scale)
      product = Mul(real, scale)
      y = Sum(product, bias)
    })");
  table.define("com.microsoft.DynamicQuantizeMatMul", "FAF?AF", R"(
    (x, b, b_scale, b_zero, bias) => (y) {
      a, a_scale, a_zero = DynamicQuantizeLinear(x)
      y = com.microsoft.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero,
                                             b_zero, bias)
    })");
  table.add("com.microsoft.DynamicQuantizeLSTM", "FAA?FIFFFFAFA",
            importDynamicQuantizeLstm);
}
