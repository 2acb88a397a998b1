//===- Pooling.cpp - Max and average pooling ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Windows.h"

using namespace mlir;
using namespace mlir::mx::importer;

static FailureOr<Window> readWindow(Node &node) {
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 3, kMaxRank, "X")))
    return failure();
  if (!node.getInts("kernel_shape"))
    return node.refuse() << "the attribute 'kernel_shape' is missing";
  SmallVector<int64_t> kernel =
      getWindowAttribute(node, "kernel_shape", getRank(x) - 2, 1);
  Window window(node, node.requireSizes(Shape(kernel.begin(), kernel.end())));
  window.slide(node, ArrayRef<Expr>(node.getShape(x)).drop_front(2),
               node.getFlag("ceil_mode"));
  if (node.hasFailed())
    return failure();
  return window;
}

/// Reduces each window of some padded tensors. `body` gets their elements, then
/// those of `results`, which have the output's shape, and gives what to reduce.
static Value pool(
    Node &node, const Window &window, Reduction kind, ValueRange padded,
    ValueRange results = {},
    ScalarFn body = [](Elements in) { return in[0]; }) {
  Shape shape = node.getShape(padded.front());
  size_t rank = shape.size(), numLoops = rank + window.kernel.size();
  size_t leading = rank - window.kernel.size();
  llvm::copy(window.output, shape.begin() + leading);
  AffineMap output = getProjection(node, numLoops, getRange(0, rank));
  SmallVector<AffineExpr> at(output.getResults());
  for (auto [dim, position] :
       llvm::enumerate(MutableArrayRef(at).drop_front(leading)))
    position =
        window.getPosition(dim, position, node.getAffineDimExpr(rank + dim));

  SmallVector<Operand> operands;
  for (Value tensor : padded)
    operands.push_back(
        {tensor, AffineMap::get(numLoops, 0, at, node.getContext())});
  for (Value tensor : results)
    operands.push_back({tensor, output});
  // As in upstream's pooling ops, an operand that is not read sizes the window.
  Type element = getElementType(padded.front());
  operands.push_back({empty(node, window.kernel, element),
                      getProjection(node, numLoops, getRange(rank, numLoops))});
  Value init = fill(node, shape, getNeutral(node, kind, element), element);
  return accumulate(node, {init, output}, operands, [&](Elements in) {
    return combine(kind, in.back(), body(in));
  });
}

/// Returns where in the flattened input each maximum is first found.
static Value findMaxima(Node &node, const Window &window, Value padded,
                        Value maxima, bool isColumnMajor) {
  Shape shape = node.getShape(node.getInput(0));
  Type i64 = node.getI64Type();
  Value positions = generate(node, shape, [&](Elements at) {
    Expr position = 0;
    for (auto [index, size] : llvm::zip(at, shape))
      position = position * size + index;
    return convert(node, position, i64);
  });
  Value first = pool(node, window, Reduction::Min,
                     {window.pad(node, positions, kMaxElements), padded},
                     maxima, [](Elements in) {
                       return select((in[1] == in[2]) | isNan(in[1]), in[0],
                                     kMaxElements);
                     });
  if (!isColumnMajor)
    return first;
  return elementwise(node, first, [&](Elements in) {
    Expr rest = toIndex(in[0]), within = 0;
    for (Expr size : llvm::reverse(ArrayRef(shape).drop_front(2))) {
      within = within * size + rest % max(size, 1);
      rest = rest / max(size, 1);
    }
    return convert(node, rest * product(ArrayRef(shape).drop_front(2)) + within,
                   i64);
  });
}

static LogicalResult importMaxPool(Node &node) {
  FailureOr<Window> window = readWindow(node);
  if (failed(window))
    return failure();
  Value x = node.getInput(0);
  Value padded =
      window->pad(node, x, getNeutral(node, Reduction::Max, getElementType(x)));
  Value maxima = pool(node, *window, Reduction::Max, padded);
  bool isColumnMajor = node.getFlag("storage_order");
  if (!node.hasOutput(1))
    return node.setOutputs(maxima);
  return node.setOutputs(
      {maxima, findMaxima(node, *window, padded, maxima, isColumnMajor)});
}

static LogicalResult importAveragePool(Node &node) {
  FailureOr<Window> window = readWindow(node);
  if (failed(window))
    return failure();
  Value x = node.getInput(0);
  Value sums = pool(node, *window, Reduction::Sum, window->pad(node, x, 0));

  // Each window's count is the pooled sum of ones where elements count.
  Shape counted(ArrayRef<Expr>(node.getShape(x)).drop_front(2));
  if (node.getFlag("count_include_pad"))
    for (auto [size, low, high] : llvm::zip(counted, window->low, window->high))
      size = size + std::exchange(low, 0) + std::exchange(high, 0);
  Value ones = fill(node, counted, 1, getElementType(x));
  Value padded = window->pad(node, ones, 0);
  Value counts =
      padded == ones
          ? fromElements(node, {}, product(window->kernel), getElementType(x))
          : pool(node, *window, Reduction::Sum, padded);
  return node.setOutputs(elementwise(
      node, {sums, counts}, [](Elements in) { return in[0] / in[1]; }));
}

static LogicalResult importGlobalPool(Node &node, bool isAverage) {
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 2, kMaxRank, "X")))
    return failure();
  SmallVector<int64_t> axes = getRange(2, getRank(x));
  return node.setOutputs(
      isAverage ? average(node, x, axes)
                : reduceKeepingDims(node, x, axes, Reduction::Max));
}

/// Imports the root of what `sum` makes of the powers of the magnitudes.
static LogicalResult importNorm(Node &node, function_ref<Value(Value)> sum) {
  double p = node.getInt("p").value_or(2);
  if (p < 1)
    return node.refuse() << "'p' must be positive";
  Value powers = elementwise(node, node.getInput(0),
                             [&](Elements in) { return power(abs(in[0]), p); });
  return node.setOutputs(elementwise(
      node, sum(powers), [&](Elements in) { return power(in[0], 1 / p); }));
}

static LogicalResult importLpPool(Node &node) {
  FailureOr<Window> window = readWindow(node);
  if (failed(window))
    return failure();
  return importNorm(node, [&](Value powers) {
    return pool(node, *window, Reduction::Sum, window->pad(node, powers, 0));
  });
}

static LogicalResult importGlobalLpPool(Node &node) {
  if (failed(node.requireRank(node.getInput(0), 2, kMaxRank, "X")))
    return failure();
  return importNorm(node, [&](Value powers) {
    return reduceKeepingDims(node, powers, getRange(2, getRank(powers)),
                             Reduction::Sum);
  });
}

static LogicalResult importMaxUnpool(Node &node) {
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 3, kMaxRank, "X")))
    return failure();
  if (!node.getInts("kernel_shape"))
    return node.refuse() << "the attribute 'kernel_shape' is missing";
  Shape shape = node.getShape(x);
  Value indexes = node.requireShape(node.getInput(1), shape, "I");
  Expr count = product(shape);
  Window window(node, llvm::to_vector_of<Expr, 4>(getWindowAttribute(
                          node, "kernel_shape", getRank(x) - 2, 1)));
  for (auto [dim, size] : llvm::enumerate(MutableArrayRef(shape).drop_front(2)))
    size = (size - 1) * window.strides[dim] + window.getExtent(dim) -
           window.low[dim] - window.high[dim];
  if (Value given = node.getInput(2))
    shape = node.getList(given).value_or(shape);
  shape = node.requireSizes(shape);
  if (node.hasFailed())
    return failure();
  Value flat =
      node.buildAs("ScatterElements",
                   {fill(node, product(shape), 0, getElementType(x)),
                    reshape(node, indexes, count), reshape(node, x, count)});
  return node.setOutputs(flat ? reshape(node, flat, shape) : flat);
}

// Each element gathers from the blocks that reach it, the nearest first.
static LogicalResult importCol2Im(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> image = node.getList(node.getInput(1));
  FailureOr<Shape> block = node.getList(node.getInput(2));
  if (node.hasFailed() || failed(node.requireRank(x, 3, 3, "the input")))
    return failure();
  if (image->size() != block->size() || image->empty())
    return node.mismatch() << "the image and its blocks differ in rank";
  Window window(node, node.requireSizes(*block));
  window.slide(node, node.requireSizes(*image));
  if (node.hasFailed())
    return failure();
  Expr taps = product(window.kernel), rows = node.getSize(x, 1);
  node.require(rows % max(taps, 1) == 0,
               "the size of a block does not divide the input's rows");
  node.requireEqual(node.getSize(x, 2), product(window.output),
                    "the numbers of blocks in the input and in the image");
  node.require(product(window.output) > 0, "the image is smaller than a block");
  Shape shape = {node.getSize(x, 0), rows / max(taps, 1)}, reach;
  shape.append(*image);
  for (auto [dim, stride] : llvm::enumerate(window.strides))
    reach.push_back(ceilDiv(window.getExtent(dim), stride));

  auto gather = [&](Elements at) {
    Expr row = at[1], column = 0, exists = true;
    for (auto [dim, stride, dilation] :
         llvm::enumerate(window.strides, window.dilations)) {
      Expr position = at[2 + dim] + window.low[dim],
           back = at[shape.size() + dim];
      Expr which = position / stride - back;
      Expr offset = position % stride + back * stride;
      exists = exists & (which >= 0) & (which < window.output[dim]) &
               (offset % dilation == 0) & (offset < window.getExtent(dim));
      row = row * window.kernel[dim] +
            min(offset / dilation, window.kernel[dim] - 1);
      column =
          column * window.output[dim] + clamp(which, 0, window.output[dim] - 1);
    }
    return select(exists, extract(node, x, {at[0], row, column}), 0);
  };
  return node.setOutputs(reduceWindows(node, node.requireSizes(shape), reach,
                                       Reduction::Sum, getElementType(x),
                                       gather));
}

void mx::importer::addPoolingOperators(OperatorTable &table) {
  table.add("Col2Im", "NII", importCol2Im);
  table.add("GlobalLpPool", "F", importGlobalLpPool);
  table.add("LpPool", "F", importLpPool);
  table.add("MaxUnpool", "FI?I", importMaxUnpool);
  table.add("AveragePool", "F", importAveragePool);
  table.add("GlobalAveragePool", "F", [](Node &node) {
    return importGlobalPool(node, /*isAverage=*/true);
  });
  table.add("GlobalMaxPool", "F", [](Node &node) {
    return importGlobalPool(node, /*isAverage=*/false);
  });
  table.add("MaxPool", "N", importMaxPool);
}
