//===- Scatter.cpp - The Scatter family -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::mx::importer;

static Value updateElement(Node &node, Value data, ArrayRef<Expr> at,
                           Expr update, std::optional<Reduction> kind) {
  if (kind)
    update = combine(*kind, extract(node, data, at), update);
  return tensor::InsertOp::create(node, update.getValue(), data,
                                  node.getValues(at));
}

static Value updateBox(const Box &box, Value update,
                       std::optional<Reduction> kind) {
  update = reshape(box.node, update, box.getShape());
  if (kind)
    update = elementwise(box.node, {box.extract(), update}, [&](Elements in) {
      return combine(*kind, in[0], in[1]);
    });
  return box.insert(update);
}

/// Updates `data` once for each index of `shape`, in row-major order.
static Value forEachIndex(Node &node, Value data, ArrayRef<Expr> shape,
                          function_ref<Value(Value, Shape)> body,
                          Shape at = {}) {
  if (shape.empty())
    return body(data, at);
  auto descend = [&](Expr index, ValueRange state) -> SmallVector<Value> {
    at.push_back(index);
    return {forEachIndex(node, state.front(), shape.drop_front(), body, at)};
  };
  if (shape.front().is(0))
    return data;
  return shape.front().is(1)
             ? descend(0, data).front()
             : repeat(node, shape.front(), data, descend).front();
}

static Expr readIndex(Node &node, Value indexes, ArrayRef<Expr> at, Expr size) {
  return requireIndex(node, {node, extract(node, indexes, at).getValue()},
                      size);
}

static Value scatterElements(Node &node, Value data, Value updates,
                             std::optional<Reduction> kind) {
  Value indexes = node.getInput(1);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(data), 0);
  if (failed(axis) || failed(requireElementIndexes(node, data, indexes, *axis)))
    return {};
  updates = node.requireShape(updates, node.getShape(indexes), "updates");
  if (!updates)
    return {};
  Expr size = node.getSize(data, *axis);
  return forEachIndex(node, data, node.getShape(updates),
                      [&](Value soFar, Shape at) {
                        Expr update = extract(node, updates, at);
                        at[*axis] = readIndex(node, indexes, at, size);
                        return updateElement(node, soFar, at, update, kind);
                      });
}

/// Returns the box that constant indices list in row-major order, which is how
/// exporters write `data[:, 2:6] = updates`.
static std::optional<Box> matchBox(Node &node, Value data, Value indexes,
                                   int64_t length) {
  ArrayRef<int64_t> shape =
      cast<ShapedType>(indexes.getType()).getShape().drop_back();
  auto components = matchProgressions(indexes, shape, length);
  if (!components)
    return std::nullopt;
  SmallVector<int64_t> varying = getRange(0, shape.size());
  llvm::erase_if(varying, [&](int64_t dim) { return shape[dim] == 1; });
  ArrayRef<int64_t> rest = varying;
  Box box(node, data);
  for (auto [axis, component] : llvm::enumerate(*components)) {
    int64_t count = 1, stride = 1;
    if (component.last != component.first) {
      if (rest.empty())
        return std::nullopt;
      count = shape[rest.front()];
      stride = component.strides[rest.consume_front()];
    }
    if (component.last != component.first + (count - 1) * stride)
      return std::nullopt;
    requireIndex(node, component.last, box.sizes[axis]);
    box.narrow(axis, component.first, count, stride);
  }
  return rest.empty() ? std::optional(box) : std::nullopt;
}

static Value scatterSlices(Node &node, Value data, Value updates,
                           std::optional<Reduction> kind) {
  Value indexes = node.getInput(1);
  FailureOr<int64_t> length = getTupleLength(node, indexes, getRank(data));
  if (failed(length))
    return {};
  Shape sizes = node.getShape(data), tuples = node.getShape(indexes);
  tuples.pop_back();
  Shape shape = tuples;
  shape.append(sizes.begin() + *length, sizes.end());
  updates = node.requireShape(updates, shape, "updates");
  if (!updates)
    return {};
  if (std::optional<Box> box = matchBox(node, data, indexes, *length))
    return updateBox(*box, updates, kind);

  return forEachIndex(node, data, tuples, [&](Value soFar, Shape at) {
    Shape target;
    for (int64_t component : llvm::seq(*length)) {
      Shape entry = at;
      entry.push_back(component);
      target.push_back(readIndex(node, indexes, entry, sizes[component]));
    }
    if (*length == getRank(data))
      return updateElement(node, soFar, target, extract(node, updates, at),
                           kind);
    Box from(node, updates), to(node, soFar);
    for (auto [dim, index] : llvm::enumerate(at))
      from.pick(dim, index);
    for (auto [dim, index] : llvm::enumerate(target))
      to.pick(dim, index);
    return updateBox(to, from.extract(), kind);
  });
}

/// An update replaces the element in its place, unless there is a reduction.
using ScatterFn = Value (*)(Node &, Value data, Value updates,
                            std::optional<Reduction>);

/// Averages each element with its updates. Integers are summed in 64 bits, and
/// round down.
static Value scatterMean(Node &node, ScatterFn scatter) {
  Value data = node.getInput(0), updates = node.getInput(2);
  Type element = getElementType(data);
  Type wide = element.isFloat() ? element : node.getI64Type();
  auto widen = [&](Value tensor) {
    return elementwise(node, tensor,
                       [&](Elements in) { return convert(node, in[0], wide); });
  };
  auto ones = [&](Value like) {
    return fill(node, node.getShape(like), 1, wide);
  };
  Value sums = scatter(node, widen(data), widen(updates), Reduction::Sum);
  Value counts = scatter(node, ones(data), ones(updates), Reduction::Sum);
  if (node.hasFailed())
    return {};
  return elementwise(node, {sums, counts}, [&](Elements in) {
    Expr mean = in[0] / in[1];
    if (element.isFloat())
      return mean;
    return convert(node, select(in[0] % in[1] < 0, mean - 1, mean), element);
  });
}

static LogicalResult importScatter(Node &node, ScatterFn scatter) {
  StringRef name =
      node.getChoice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  bool isBool = getElementType(node.getInput(0)).isInteger(1);
  if (name == "mean" && isBool)
    return node.refuse() << "booleans have no mean";
  if (name == "mean")
    return node.setOutputs(scatterMean(node, scatter));
  auto kind = llvm::StringSwitch<std::optional<Reduction>>(name)
                  .Case("add", isBool ? Reduction::Max : Reduction::Sum)
                  .Case("mul", Reduction::Product)
                  .Case("max", Reduction::Max)
                  .Case("min", Reduction::Min)
                  .Default(std::nullopt);
  return node.setOutputs(
      scatter(node, node.getInput(0), node.getInput(2), kind));
}

static LogicalResult importTensorScatter(Node &node) {
  Value cache = node.getInput(0), update = node.getInput(1);
  bool isCircular =
      node.getChoice("mode", {"linear", "circular"}) == "circular";
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(cache), -2);
  if (failed(axis) || failed(node.requireRank(update, getRank(cache),
                                              getRank(cache), "update")))
    return failure();
  if (*axis == 0)
    return node.refuse() << "the axis cannot be that of the batch";
  Shape shape = node.getShape(cache);
  Expr room = std::exchange(shape[*axis], node.getSize(update, *axis));
  update = node.requireShape(update, shape, "update");
  Value starts = node.getInput(2);
  if (starts)
    starts = node.requireShape(starts, shape[0], "write_indices");
  node.require(shape[*axis] <= room, "the update is longer than the cache");
  if (node.hasFailed())
    return failure();
  return node.setOutputs(forEachIndex(
      node, cache, {shape[0], shape[*axis]}, [&](Value soFar, Shape at) {
        Expr position = at[1];
        if (starts)
          position = position +
                     toIndex({node, extract(node, starts, at[0]).getValue()});
        if (isCircular)
          position = wrap(position % room, room);
        node.require((position >= 0) & (position < room),
                     "the update runs outside the cache");
        return Box(node, soFar)
            .pick(0, at[0])
            .pick(*axis, position)
            .insert(
                Box(node, update).pick(0, at[0]).pick(*axis, at[1]).extract());
      }));
}

void mx::importer::addScatterOperators(OperatorTable &table) {
  table.add("TensorScatter", "TT?I", importTensorScatter);
  for (StringRef name : {"Scatter", "ScatterElements"})
    table.add(name, "TIT",
              [](Node &node) { return importScatter(node, scatterElements); });
  table.add("ScatterND", "TIT",
            [](Node &node) { return importScatter(node, scatterSlices); });
}
