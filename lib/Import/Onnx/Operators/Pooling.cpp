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

void mx::importer::addPoolingOperators(OperatorTable &table) {
  table.add("AveragePool", "F", importAveragePool);
  table.add("GlobalAveragePool", "F", [](Node &node) {
    return importGlobalPool(node, /*isAverage=*/true);
  });
  table.add("GlobalMaxPool", "F", [](Node &node) {
    return importGlobalPool(node, /*isAverage=*/false);
  });
  table.add("MaxPool", "N", importMaxPool);
}
