//===- Convolutions.cpp - Conv and ConvTranspose --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Activations.h"
#include "Windows.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Grouping and phases must leave the ranks within the limit.
static constexpr int64_t kMaxSpatialDims = 4;

/// Builds one contraction of a padded `x` [N, C, ...] with `w` [M, C/groups,
/// kernel..., phases...], and gives [N, M, ...]. Each window yields `phases`
/// neighbouring outputs, and `w` lacks the dimension where that is one.
static Value convolve(Node &node, Value x, Value w, const Window &window,
                      int64_t groups, ArrayRef<int64_t> phases) {
  Shape xShape = node.getShape(x), wShape = node.getShape(w);
  Shape flat = {xShape[0], wShape[0]}, shape = flat;
  Value bias = node.getInput(2);
  if (bias)
    bias = node.requireShape(bias, wShape[0], "B");
  if (node.hasFailed())
    return {};

  unsigned numLoops = 0;
  auto addLoop = [&] { return node.getAffineDimExpr(numLoops++); };
  SmallVector<AffineExpr> xAt = {addLoop()}, wAt, positions, phaseLoops;
  if (groups > 1) {
    auto split = [&](Shape &sizes, size_t dim) {
      sizes[dim] = sizes[dim] / groups;
      sizes.insert(sizes.begin() + dim, groups);
    };
    split(xShape, 1);
    xShape[2] = wShape[1];
    split(wShape, 0);
    split(shape, 1);
    wAt.push_back(xAt.emplace_back(addLoop()));
  }
  wAt.push_back(addLoop());
  size_t numChannelDims = wAt.size();
  for (auto [size, count] : llvm::zip_equal(window.output, phases)) {
    positions.push_back(addLoop());
    shape.push_back(size);
    flat.push_back(size * count);
    if (count > 1) {
      phaseLoops.push_back(addLoop());
      shape.push_back(count);
    }
  }
  wAt.push_back(xAt.emplace_back(addLoop()));
  for (auto [dim, position] : llvm::enumerate(positions))
    xAt.push_back(
        window.getPosition(dim, position, wAt.emplace_back(addLoop())));
  wAt.append(phaseLoops);

  Value init;
  if (bias) {
    Operand channels{
        reshape(node, bias, ArrayRef(wShape).take_front(numChannelDims)),
        getProjection(node, shape.size(), getRange(1, 1 + numChannelDims))};
    init = map(node, shape, channels, [](Elements in) { return in[0]; });
  } else {
    init = fill(node, shape, 0, getElementType(x));
  }
  auto read = [&](Value tensor, ArrayRef<Expr> sizes, ArrayRef<AffineExpr> at) {
    return Operand{reshape(node, tensor, sizes),
                   AffineMap::get(numLoops, 0, at, node.getContext())};
  };
  Operand image = read(x, xShape, xAt), filter = read(w, wShape, wAt);
  Value result = contract(
      node, {init, getProjection(node, numLoops, getRange(0, shape.size()))},
      image, filter);
  return reshape(node, result, flat);
}

/// Checks what both directions have in common, and reads `group`.
static FailureOr<Window> readWindow(Node &node, int64_t &groups) {
  Value x = node.getInput(0), w = node.getInput(1);
  if (failed(node.requireRank(x, 3, 2 + kMaxSpatialDims, "X")) ||
      failed(node.requireRank(w, getRank(x), getRank(x), "W")))
    return failure();
  groups = node.getInt("group").value_or(1);
  if (groups < 1 || groups > kMaxElements)
    return node.refuse() << "'group' cannot be " << groups;
  if (groups > 1)
    node.require(node.getSize(w, 0) % groups == 0,
                 "'group' does not divide the first size of W");

  Window window(node, getKernelShape(node, w));
  if (node.hasFailed())
    return failure();
  return window;
}

static Value buildConv(Node &node) {
  int64_t groups;
  FailureOr<Window> window = readWindow(node, groups);
  if (failed(window))
    return {};
  Value x = node.getInput(0), w = node.getInput(1);
  node.requireEqual(node.getSize(x, 1), node.getSize(w, 1) * groups,
                    "the channels of X and W");
  window->slide(node, ArrayRef<Expr>(node.getShape(x)).drop_front(2));
  return convolve(node, window->pad(node, x, 0), w, *window, groups,
                  SmallVector<int64_t>(window->kernel.size(), 1));
}

static LogicalResult importFusedConv(Node &node) {
  Value result = buildConv(node);
  if (result && node.getInput(3))
    result = elementwise(node, {result, node.getInput(3)},
                         [](Elements x) { return x[0] + x[1]; });
  std::optional<StringRef> activation = node.getString("activation");
  if (result && activation)
    result = applyActivation(
        node, result, *activation,
        node.getFloats("activation_params").value_or(ArrayRef<float>()));
  return node.setOutputs(result);
}

/// Fills in the `output` of a transposed window, and the `low` that is cut off.
static void spread(Node &node, Window &window, ArrayRef<Expr> input) {
  SmallVector<int64_t> extra =
      getWindowAttribute(node, "output_padding", input.size(), 0);
  ArrayRef<int64_t> given =
      node.getInts("output_shape").value_or(ArrayRef<int64_t>());
  if (given.size() == input.size() + 2)
    given = given.drop_front(2);
  if (!given.empty() && given.size() != input.size()) {
    node.mismatch() << "'output_shape' does not suit the rank of X";
    return;
  }
  for (auto [dim, size, stride] : llvm::enumerate(input, window.strides)) {
    Expr beyond = window.getExtent(dim) + (extra[dim] - stride);
    if (!given.empty()) {
      window.output.push_back(given[dim]);
      window.splitPadding(dim, size * stride + beyond - given[dim]);
    } else if (window.padsToSame()) {
      window.output.push_back(size * stride);
      window.splitPadding(dim, beyond);
    } else {
      window.output.push_back(size * stride +
                              (beyond - window.low[dim] - window.high[dim]));
    }
  }
  window.output = node.requireSizes(window.output);
}

// The outputs q * stride + r of one phase r meet only the taps j * stride + r:
//
//   y[q, r] = sum over j of x[q - j] * w[j * stride + r]
//
// That is a plain convolution with the taps reversed, which neither scatters
// nor multiplies the zeros of an upsampled input.
static LogicalResult importConvTranspose(Node &node) {
  int64_t groups;
  FailureOr<Window> window = readWindow(node, groups);
  if (failed(window))
    return failure();
  Value x = node.getInput(0), w = node.getInput(1);
  Expr channels = node.requireEqual(node.getSize(x, 1), node.getSize(w, 0),
                                    "the channels of X and W");
  Shape input(ArrayRef<Expr>(node.getShape(x)).drop_front(2));
  spread(node, *window, input);
  if (node.hasFailed())
    return failure();

  Window plain = *window;
  for (auto [dim, stride] : llvm::enumerate(window->strides)) {
    if (stride > 1) {
      plain.kernel[dim] = ceilDiv(window->getExtent(dim), stride);
      plain.strides[dim] = plain.dilations[dim] = 1;
    }
    Expr first = window->low[dim] / stride;
    plain.output[dim] =
        ceilDiv(window->low[dim] % stride + window->output[dim], stride);
    plain.low[dim] = plain.getExtent(dim) - 1 - first;
    plain.high[dim] = plain.output[dim] + first - input[dim];
  }

  Expr outputs = node.getSize(w, 1), inputs = channels / groups;
  Shape shape = {outputs * groups, inputs};
  shape.append(plain.kernel);
  llvm::copy_if(window->strides, std::back_inserter(shape),
                [](int64_t stride) { return stride > 1; });
  Value taps = generate(node, node.requireSizes(shape), [&](Elements at) {
    Shape source = {at[1], at[0]};
    if (groups > 1)
      source = {at[0] / max(outputs, 1) * inputs + at[1],
                at[0] % max(outputs, 1)};
    Elements phases = at.drop_front(2 + input.size());
    Expr exists = true;
    for (auto [dim, stride] : llvm::enumerate(window->strides)) {
      Expr tap = plain.kernel[dim] - 1 - at[2 + dim];
      if (stride > 1) {
        Expr offset = tap * stride + phases.consume_front();
        exists = exists & (offset % window->dilations[dim] == 0) &
                 (offset < window->getExtent(dim));
        tap = min(offset / window->dilations[dim], window->kernel[dim] - 1);
      }
      source.push_back(tap);
    }
    return select(exists, extract(node, w, source), 0);
  });

  Value y = convolve(node, plain.pad(node, x, 0), taps, plain, groups,
                     window->strides);
  if (!y)
    return failure();
  Box box(node, y);
  for (auto [dim, stride] : llvm::enumerate(window->strides))
    box.narrow(2 + dim, window->low[dim] % stride, window->output[dim]);
  return node.setOutputs(box.extract());
}

void mx::importer::addConvolutionOperators(OperatorTable &table) {
  table.add("Conv", "FF?F",
            [](Node &node) { return node.setOutputs(buildConv(node)); });
  table.add("ConvTranspose", "FF?F", importConvTranspose);
  table.add("com.microsoft.FusedConv", "FF?FF", importFusedConv);
}
