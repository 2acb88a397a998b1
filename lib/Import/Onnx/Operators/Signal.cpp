//===- Signal.cpp - Spectra, and the mel scale ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fourier.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx::importer;

static void requireParts(Node &node, Expr parts) {
  node.require((parts == 1) | (parts == 2),
               "the last size of the signal must be 1 or 2");
}

/// Cuts [batch, time, parts] into [batch, frames, length, parts].
static Value cutFrames(Node &node, Value signal, Expr length, Expr step) {
  Shape own = node.getShape(signal);
  Shape shape =
      node.requireSizes({own[0], (own[1] - length) / step + 1, length, own[2]});
  if (!step.getInt())
    return generate(node, shape, [&](Elements at) {
      return extract(node, signal, {at[0], at[1] * step + at[2], at[3]});
    });
  auto loop = [&](unsigned index) { return node.getAffineDimExpr(index); };
  AffineMap source = AffineMap::get(
      4, 0, {loop(0), loop(1) * *step.getInt() + loop(2), loop(3)},
      node.getContext());
  return map(node, shape, Operand{signal, source},
             [](Elements in) { return in[0]; });
}

static LogicalResult importStft(Node &node) {
  Value signal = node.getInput(0), window = node.getInput(2);
  // PyTorch's exporter leaves out the last dimension of a real signal.
  if (failed(node.requireRank(signal, 2, 3, "the signal")) ||
      (window && failed(node.requireRank(window, 1, 1, "the window"))))
    return failure();
  if (getRank(signal) == 2)
    signal = unsqueeze(node, signal, 2);
  Shape shape = node.getShape(signal);
  Expr step = toIndex(node.getScalar(node.getInput(1)));
  Expr length = window ? node.getSize(window, 0) : shape[1];
  if (Value given = node.getInput(3)) {
    Expr number = toIndex(node.getScalar(given));
    length = window
                 ? node.requireEqual(length, number,
                                     "the lengths of the window and the frame")
                 : number;
  }
  requireParts(node, shape[2]);
  node.require((step >= 1) & (step <= kMaxElements),
               "frame_step is out of range");
  node.require((length >= 1) & (length <= shape[1]),
               "a frame is empty or longer than the signal");
  if (node.hasFailed())
    return failure();
  Expr bins = node.getFlag("onesided", true) ? length / 2 + 1 : length;
  return node.setOutputs(buildFourierTransform(
      node, cutFrames(node, signal, length, step),
      {.bins = bins,
       .window = window ? node.assumeShape(window, length) : window}));
}

/// Crops or pads the last axis but one.
static Value fitLength(Node &node, Value x, Expr length) {
  Shape shape = node.getShape(x), none(shape.size(), 0), extra = none;
  size_t axis = shape.size() - 2;
  if (isSame(shape[axis], length))
    return x;
  extra[axis] = length - std::exchange(shape[axis], length);
  return node.assumeShape(pad(node, x, none, extra, 0), shape);
}

/// Returns the whole spectrum of a real signal, given its first half.
static Value mirror(Node &node, Value half, Expr length) {
  half = fitLength(node, half, length / 2 + 1);
  Shape shape = node.getShape(half);
  size_t axis = shape.size() - 2;
  shape[axis] = length;
  return generate(node, shape, [&](Elements at) {
    Shape source(at);
    source[axis] = min(at[axis], length - at[axis]);
    Expr value = extract(node, half, source);
    return select((source[axis] != at[axis]) & (at.back() == 1), -value, value);
  });
}

static LogicalResult importDft(Node &node) {
  Value x = node.getInput(0);
  bool isInverse = node.getFlag("inverse"),
       isOneSided = node.getFlag("onesided");
  if (failed(node.requireRank(x, 2, kMaxRank, "the input")))
    return failure();
  Shape shape = node.getShape(x);
  Expr axis = node.getOpset() < 20 ? node.getInt("axis").value_or(1)
              : node.getInput(2)   ? toIndex(node.getScalar(node.getInput(2)))
                                   : -2;
  node.requireAxes(axis, shape.size());
  Expr parts = shape.pop_back_val();
  node.require(axis < shape.size(), "the axis cannot be the last");
  requireParts(node, parts);
  if (isOneSided)
    node.require(parts == (isInverse ? 2 : 1),
                 isInverse ? "half of a spectrum must be complex"
                           : "only a real signal has a one-sided spectrum");
  Shape split = splitAround(shape, axis);
  bool isReal = isInverse && isOneSided;
  Expr length = isReal ? 2 * (split[1] - 1) : split[1];
  if (Value given = node.getInput(1))
    length = toIndex(node.getScalar(given));
  node.require(length >= 1, "the transform is empty");
  length = node.requireSizes({split[0], length, split[2], 2})[1];
  if (node.hasFailed())
    return failure();

  x = moveAxis(node, reshape(node, x, {split[0], split[1], split[2], parts}), 1,
               2);
  Expr bins = isOneSided && !isInverse ? length / 2 + 1 : length;
  Value y = buildFourierTransform(
      node, isReal ? mirror(node, x, length) : fitLength(node, x, length),
      {bins, isInverse, isReal});
  if (!y)
    return failure();
  for (auto [dim, size] : llvm::enumerate(shape))
    size = select(axis == dim, bins, size);
  shape.push_back(isReal ? 1 : 2);
  return node.setOutputs(reshape(node, moveAxis(node, y, 2, 1), shape));
}

static LogicalResult importMelWeightMatrix(Node &node) {
  Type declared = node.getDataType("output_datatype", /*FLOAT*/ 1);
  auto getInteger = [&](size_t input) {
    return toIndex(node.getScalar(node.getInput(input)));
  };
  auto toReal = [&](Expr x) { return convert(node, x, node.getF64Type()); };
  Expr bands = getInteger(0), length = getInteger(1), rate = getInteger(2);
  node.require((length >= 0) & (rate > 0),
               "the length or the rate is out of range");
  Shape shape = node.requireSizes({length / 2 + 1, bands});
  if (node.hasFailed())
    return failure();

  // The scale's factor cancels, so this is in natural logarithms.
  auto getMel = [&](size_t input) {
    return apply<math::Log1pOp>(toReal(node.getScalar(node.getInput(input))) /
                                700);
  };
  Expr low = getMel(3), step = (getMel(4) - low) / toReal(bands + 2);
  Value edges = generate(node, shape[1] + 2, [&](Elements at) {
    Expr hertz = 700 * apply<math::ExpM1Op>(low + toReal(at[0]) * step);
    return apply<math::FloorOp>(toReal(length + 1) * hertz / toReal(rate));
  });
  Value weights = generate(node, shape, [&](Elements at) {
    auto getEdge = [&](int offset) {
      return extract(node, edges, at[1] + offset);
    };
    Expr bin = toReal(at[0]), left = getEdge(0), peak = getEdge(1),
         right = getEdge(2);
    Expr slope = select(bin < peak, (bin - left) / (peak - left),
                        (right - bin) / (right - peak));
    Expr weight =
        select(bin == peak, 1, select((bin > left) & (bin < right), slope, 0));
    return convert(node, weight, getComputeType(declared));
  });
  return node.setOnnxOutputs({{weights, declared}});
}

void mx::importer::addSignalOperators(OperatorTable &table) {
  table.add("DFT", "F?II", importDft);
  table.add("MelWeightMatrix", "IIIFF", importMelWeightMatrix);
  table.add("STFT", "FI?FI", importStft);
}
