//===- Reductions.cpp - The Reduce family, ArgMax, TopK and CumSum --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Reduces along sorted axes, whose sizes become 1.
using Reducer = std::function<Value(Node &, Value, ArrayRef<int64_t>)>;

static LogicalResult importReduce(Node &node, const Reducer &reducer) {
  Value x = node.getInput(0);
  FailureOr<Shape> listed = node.getList("axes", 1);
  if (failed(listed))
    return failure();
  if (!node.getFlag("noop_with_empty_axes") && listed->empty())
    llvm::append_range(*listed, getRange(0, getRank(x)));
  Shape mask = node.requireAxes(*listed, getRank(x));

  // A dimension that may or may not be reduced is split into one that is kept
  // and one that is reduced, of which one has size 1.
  Shape split, shape;
  SmallVector<int64_t> axes;
  for (auto [size, isReduced] : llvm::zip(node.getShape(x), mask)) {
    shape.push_back(select(isReduced, 1, size));
    if (!isReduced.is(true))
      split.push_back(shape.back());
    if (!isReduced.is(false)) {
      axes.push_back(split.size());
      split.push_back(select(isReduced, size, 1));
    }
  }
  if (!node.getFlag("keepdims", true))
    shape = removeSizes(shape, mask, listed->size());
  return node.setOutputs(
      reshape(node, reducer(node, reshape(node, x, split), axes), shape));
}

/// Returns the reducer that computes `after(kind over before(x))`.
static Reducer makeReducer(Reduction kind, Expr (*before)(Expr) = nullptr,
                           Expr (*after)(Expr) = nullptr) {
  return [=](Node &node, Value x, ArrayRef<int64_t> axes) {
    auto transform = [&](Value tensor, Expr (*formula)(Expr)) {
      return formula ? elementwise(node, tensor,
                                   [&](Elements in) { return formula(in[0]); })
                     : tensor;
    };
    return transform(reduceKeepingDims(node, transform(x, before), axes, kind),
                     after);
  };
}

static Value reduceLogSumExp(Node &node, Value x, ArrayRef<int64_t> axes) {
  Value shift = makeReducer(Reduction::Max, nullptr, [](Expr peak) {
    return select(abs(peak) == HUGE_VAL, 0, peak);
  })(node, x, axes);
  Value powers = elementwise(node, {x, shift}, [](Elements in) {
    return apply<math::ExpOp>(in[0] - in[1]);
  });
  return elementwise(
      node, {reduceKeepingDims(node, powers, axes, Reduction::Sum), shift},
      [](Elements in) { return apply<math::LogOp>(in[0]) + in[1]; });
}

/// Returns where along `axis` the `extreme` of `x` is, keeping the dimension. A
/// NaN is extreme.
static Value findExtreme(Node &node, Value x, int64_t axis, Reduction extreme,
                         bool findsLast) {
  // Where an element does not match, its position is one that cannot win.
  Expr loser = findsLast ? 0 : node.getSize(x, axis) - 1;
  Value positions = elementwise(
      node, {x, reduceKeepingDims(node, x, axis, extreme)}, [&](Elements in) {
        Expr matches = (in[0] == in[1]) | isNan(in[0]);
        return convert(node, select(matches, getLoopIndex(node, axis), loser),
                       node.getI64Type());
      });
  return reduceKeepingDims(node, positions, axis,
                           findsLast ? Reduction::Max : Reduction::Min);
}

static LogicalResult importArgExtreme(Node &node, Reduction extreme) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), 0);
  if (failed(axis))
    return failure();
  node.require(node.getSize(x, *axis) > 0, "the axis is empty");
  Value positions =
      findExtreme(node, x, *axis, extreme, node.getFlag("select_last_index"));
  if (!node.getFlag("keepdims", true))
    positions = squeeze(node, positions, *axis);
  return node.setOnnxOutputs({{positions, node.getI64Type()}});
}

static LogicalResult importHardmax(Node &node) {
  // Before opset 13, the axis and all after it were flattened into one.
  Value x = node.getInput(0);
  bool flattens = node.getOpset() < 13;
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), flattens ? 1 : -1);
  if (failed(axis))
    return failure();
  Shape shape = node.getShape(x), split = splitAround(shape, *axis);
  if (flattens)
    split = {split[0], split[1] * split[2], 1};
  Value positions = findExtreme(node, reshape(node, x, split), 1,
                                Reduction::Max, /*findsLast=*/false);
  Value ones =
      map(node, split, broadcast(node, positions, split), [&](Elements in) {
        return convert(node, toIndex(in[0]) == getLoopIndex(node, 1),
                       getElementType(x));
      });
  return node.setOutputs(reshape(node, ones, shape));
}

static LogicalResult importRunning(Node &node, Reduction kind) {
  Value x = node.getInput(0);
  bool isExclusive = node.getFlag("exclusive"),
       isReverse = node.getFlag("reverse");
  Shape shape = node.getShape(x);
  Expr axis = toIndex(node.getScalar(node.getInput(1)));
  node.requireAxes(axis, shape.size());
  if (node.hasFailed())
    return failure();
  x = reshape(node, x, splitAround(shape, axis));
  return node.setOutputs(reshape(
      node, scanMiddleAxis(node, x, kind, isExclusive, isReverse), shape));
}

void mx::importer::addReductionOperators(OperatorTable &table) {
  auto add = [&](StringRef name, StringRef inputs, const Reducer &reducer) {
    table.add(
        name, inputs, [=](Node &node) { return importReduce(node, reducer); },
        inputs.starts_with("F") ? "Floats only" : "");
  };
  auto square = [](Expr x) { return x * x; };
  add("ReduceL1", "N?I", makeReducer(Reduction::Sum, abs));
  add("ReduceL2", "F?I",
      makeReducer(Reduction::Sum, square, apply<math::SqrtOp>));
  add("ReduceLogSum", "F?I",
      makeReducer(Reduction::Sum, nullptr, apply<math::LogOp>));
  add("ReduceLogSumExp", "F?I", reduceLogSumExp);
  add("ReduceMax", "T?I", makeReducer(Reduction::Max));
  add("ReduceMean", "N?I", average);
  add("ReduceMin", "T?I", makeReducer(Reduction::Min));
  add("ReduceProd", "N?I", makeReducer(Reduction::Product));
  add("ReduceSum", "N?I", makeReducer(Reduction::Sum));
  add("ReduceSumSquare", "N?I", makeReducer(Reduction::Sum, square));

  table.add("ArgMax", "N",
            [](Node &node) { return importArgExtreme(node, Reduction::Max); });
  table.add("ArgMin", "N",
            [](Node &node) { return importArgExtreme(node, Reduction::Min); });
  table.add("CumProd", "NI",
            [](Node &node) { return importRunning(node, Reduction::Product); });
  table.add("CumSum", "NI",
            [](Node &node) { return importRunning(node, Reduction::Sum); });
  table.add("Hardmax", "F", importHardmax);
}
