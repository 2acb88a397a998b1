//===- Gather.cpp - The Gather family -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mx/Support/Evaluator.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

static constexpr StringLiteral kOutOfRange = "an index is out of range";

static Expr isInRange(Expr index, Expr size) {
  return (index >= 0).is(true) ? index < size
                               : (index >= -size) & (index < size);
}

Expr importer::requireIndex(Node &node, Expr index, Expr size) {
  index = toIndex(index);
  node.require(isInRange(index, size), kOutOfRange);
  return node.hasFailed() ? 0 : wrap(index, size);
}

static void requireIndexes(Node &node, Value indexes, Expr size) {
  requireAll(
      node, indexes,
      [&](Expr index) { return isInRange(toIndex(index), size); }, kOutOfRange);
}

std::optional<SmallVector<Progression>>
importer::matchProgressions(Value indexes, ArrayRef<int64_t> shape,
                            int64_t width) {
  if (!cast<ShapedType>(indexes.getType()).hasStaticShape() ||
      llvm::is_contained(shape, 0))
    return std::nullopt;
  std::optional<ConstantData> data = evaluateConstant(indexes);
  if (!data || (data->isSplat && computeProduct(shape) > 1))
    return std::nullopt;
  int64_t bytes = getElementBytes(data->type.getElementType());
  auto read = [&](int64_t position) {
    uint64_t bits = 0;
    std::memcpy(&bits,
                data->bytes.data() + (data->isSplat ? 0 : position * bytes),
                bytes);
    return std::clamp<int64_t>(llvm::SignExtend64(bits, 8 * bytes), -1,
                               kMaxElements);
  };

  SmallVector<int64_t> distances = computeStrides(shape);
  int64_t count = computeProduct(shape);
  SmallVector<Progression> components;
  for (int64_t component : llvm::seq(width)) {
    auto at = [&](int64_t position) {
      return read(position * width + component);
    };
    Progression progression{at(0), at(count - 1)};
    if (progression.first < 0)
      return std::nullopt;
    for (auto [size, distance] : llvm::zip(shape, distances)) {
      int64_t stride = size == 1 ? 0 : at(distance) - at(0);
      if (stride < 0)
        return std::nullopt;
      // Each slab along this dimension must repeat the first, a stride higher.
      for (int64_t position = distance; position < size * distance; ++position)
        if (at(position) != at(position - distance) + stride)
          return std::nullopt;
      progression.strides.push_back(stride);
    }
    components.push_back(progression);
  }
  return components;
}

FailureOr<int64_t> importer::getTupleLength(Node &node, Value indexes,
                                            int64_t most) {
  if (failed(node.requireRank(indexes, 1, kMaxRank, "indices")))
    return failure();
  std::optional<int64_t> length =
      node.getSize(indexes, getRank(indexes) - 1).getInt();
  if (!length)
    return node.report(Fault::Unknown)
           << "the last size of the indices is not known";
  if (*length > most)
    return node.mismatch() << "the indices address " << *length
                           << " dimensions, but there are " << most;
  return *length;
}

LogicalResult importer::requireElementIndexes(Node &node, Value data,
                                              Value indexes, int64_t axis) {
  if (failed(
          node.requireRank(indexes, getRank(data), getRank(data), "indices")))
    return failure();
  for (int64_t dim : llvm::seq(getRank(data)))
    if (dim != axis)
      node.require(node.getSize(indexes, dim) <= node.getSize(data, dim),
                   "the indices are larger than the data");
  return failure(node.hasFailed());
}

/// Builds a tensor of `shape` by reading `data` wherever `locate` says, given
/// the result's indexes and the element of `indexes`.
static Value gather(Node &node, Value data, ArrayRef<Expr> shape,
                    Operand indexes, function_ref<Shape(Shape, Expr)> locate) {
  return map(node, shape, indexes, [&](Elements in) {
    Shape at;
    for (size_t dim : llvm::seq(shape.size()))
      at.push_back(getLoopIndex(node, dim));
    return extract(node, data, locate(at, toIndex({node, in[0].getValue()})));
  });
}

Value importer::gatherElements(Node &node, Value data, Value indexes,
                               int64_t axis) {
  Expr size = node.getSize(data, axis);
  return gather(node, data, node.getShape(indexes),
                {indexes, node.getMultiDimIdentityMap(getRank(indexes))},
                [&](Shape at, Expr index) {
                  at[axis] = wrap(index, size);
                  return at;
                });
}

/// Gathers at a progression, such as `i + j` for overlapping frames, with no
/// more than a slice and an indexing map.
static Value gatherProgression(Node &node, Value data, int64_t axis,
                               ArrayRef<Expr> shape,
                               const Progression &indexes) {
  requireIndex(node, indexes.last, node.getSize(data, axis));
  Box box(node, data);
  ArrayRef<int64_t> strides = indexes.strides;
  ArrayRef<Expr> sizes = shape.slice(axis, strides.size());
  int64_t count = *product(sizes).getInt(), span = indexes.last - indexes.first;
  if (llvm::count_if(sizes, [](Expr size) { return !size.is(1); }) == 1 &&
      span > 0)
    return reshape(
        node,
        box.narrow(axis, indexes.first, count, span / (count - 1)).extract(),
        shape);

  SmallVector<AffineExpr> at(
      node.getMultiDimIdentityMap(shape.size()).getResults());
  AffineExpr position = node.getAffineConstantExpr(0);
  for (auto [dim, stride] : llvm::enumerate(strides))
    position = position + at[axis + dim] * stride;
  at.erase(at.begin() + axis + 1, at.begin() + axis + strides.size());
  at[axis] = position;
  Operand source{box.narrow(axis, indexes.first, span + 1).extract(),
                 AffineMap::get(shape.size(), 0, at, node.getContext())};
  return map(node, shape, source, [](Elements in) { return in[0]; });
}

static LogicalResult importGather(Node &node) {
  Value data = node.getInput(0), indexes = node.getInput(1);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(data), 0);
  if (failed(axis))
    return failure();
  Shape shape = node.getShape(data), picks = node.getShape(indexes);
  Expr size = shape[*axis];
  shape.insert(shape.erase(shape.begin() + *axis), picks.begin(), picks.end());

  if (product(picks).is(1)) {
    Expr position = requireIndex(node, node.getScalar(indexes), size);
    return node.setOutputs(
        reshape(node, Box(node, data).pick(*axis, position).extract(), shape));
  }
  if (auto progressions = matchProgressions(
          indexes, cast<ShapedType>(indexes.getType()).getShape(), 1))
    return node.setOutputs(
        gatherProgression(node, data, *axis, shape, progressions->front()));

  requireIndexes(node, indexes, size);
  AffineMap map =
      getProjection(node, shape.size(), getRange(*axis, *axis + picks.size()));
  return node.setOutputs(
      gather(node, data, shape, {indexes, map}, [&](Shape at, Expr index) {
        auto *first = at.begin() + *axis;
        at.insert(at.erase(first, first + picks.size()), wrap(index, size));
        return at;
      }));
}

static LogicalResult importGatherElements(Node &node) {
  Value data = node.getInput(0), indexes = node.getInput(1);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(data), 0);
  if (failed(axis) || failed(requireElementIndexes(node, data, indexes, *axis)))
    return failure();
  requireIndexes(node, indexes, node.getSize(data, *axis));
  return node.setOutputs(gatherElements(node, data, indexes, *axis));
}

static LogicalResult importGatherND(Node &node) {
  Value data = node.getInput(0), indexes = node.getInput(1);
  int64_t batch = node.getInt("batch_dims").value_or(0);
  if (batch < 0 || batch >= std::min(getRank(data), getRank(indexes)))
    return node.mismatch() << "'batch_dims' cannot be " << batch
                           << " at these ranks";
  FailureOr<int64_t> length =
      getTupleLength(node, indexes, getRank(data) - batch);
  if (failed(length))
    return failure();

  Shape sizes = node.getShape(data), shape = node.getShape(indexes);
  shape.pop_back();
  size_t numTupleDims = shape.size();
  for (int64_t dim : llvm::seq(batch))
    shape[dim] = node.requireEqual(shape[dim], sizes[dim], "the batch sizes");
  for (int64_t component : llvm::seq(*length))
    requireIndexes(node,
                   Box(node, indexes).pick(numTupleDims, component).extract(),
                   sizes[batch + component]);
  shape.append(sizes.begin() + batch + *length, sizes.end());
  return node.setOutputs(generate(node, shape, [&](Elements at) {
    Shape source(at.take_front(batch));
    for (int64_t component : llvm::seq(*length)) {
      Shape entry(at.take_front(numTupleDims));
      entry.push_back(component);
      Expr index(node, extract(node, indexes, entry).getValue());
      source.push_back(wrap(toIndex(index), sizes[batch + component]));
    }
    llvm::append_range(source, at.drop_front(numTupleDims));
    return extract(node, data, source);
  }));
}

static LogicalResult importReverseSequence(Node &node) {
  Value data = node.getInput(0);
  FailureOr<int64_t> batch = node.getAxis("batch_axis", getRank(data), 1);
  FailureOr<int64_t> time = node.getAxis("time_axis", getRank(data), 0);
  if (failed(batch) || failed(time))
    return failure();
  if (*batch == *time)
    return node.refuse() << "'batch_axis' and 'time_axis' must differ";
  Value lengths = node.requireShape(
      node.getInput(1), node.getSize(data, *batch), "sequence_lens");
  if (!lengths)
    return failure();
  Shape shape = node.getShape(data);
  requireAll(
      node, lengths,
      [&](Expr element) {
        Expr length = toIndex(element);
        return (length >= 0) & (length <= shape[*time]);
      },
      "a length is negative or longer than the sequence");
  return node.setOutputs(gather(
      node, data, shape, {lengths, getProjection(node, shape.size(), *batch)},
      [&](Shape at, Expr length) {
        Expr step = at[*time];
        at[*time] = select(step < length, length - 1 - step, step);
        return at;
      }));
}

static LogicalResult importOneHot(Node &node) {
  Value indexes = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(indexes) + 1, -1);
  Value values = node.requireShape(node.getInput(2), {2}, "values");
  if (failed(axis) || !values)
    return failure();
  Shape shape = node.getShape(indexes);
  shape.insert(shape.begin() + *axis,
               toIndex(node.getScalar(node.getInput(1))));
  shape = node.requireSizes(shape);
  SmallVector<int64_t> loops = getRange(0, shape.size());
  llvm::erase(loops, *axis);
  Operand operands[] = {
      {indexes, getProjection(node, shape.size(), loops)},
      broadcast(node, Box(node, values).pick(0, 1).extract(), shape),
      broadcast(node, Box(node, values).pick(0, 0).extract(), shape)};
  bool hasNoSign = node.getOnnxInputs().front().declared.isUnsignedInteger();
  return node.setOutputs(map(node, shape, operands, [&](Elements in) {
    Expr index = toIndex({node, in[0].getValue(), hasNoSign});
    return select(wrap(index, shape[*axis]) == getLoopIndex(node, *axis), in[1],
                  in[2]);
  }));
}

void importer::addGatherOperators(OperatorTable &table) {
  table.add("Gather", "TI", importGather);
  table.add("GatherElements", "TI", importGatherElements);
  table.add("GatherND", "TI", importGatherND);
  table.add("OneHot", "AAT", importOneHot);
  table.add("ReverseSequence", "TI", importReverseSequence);
}
