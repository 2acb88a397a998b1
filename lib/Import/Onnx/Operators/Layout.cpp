//===- Layout.cpp - Operators that cut, join, pad and reorder -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::mx::importer;

/// Returns for each dimension the entry of `values` whose axis it is, or else
/// `fallback`.
static Shape distribute(ArrayRef<Expr> axes, ArrayRef<Expr> values,
                        int64_t rank, Expr fallback) {
  Shape result(rank, fallback);
  for (auto [dim, chosen] : llvm::enumerate(result))
    for (auto [axis, value] : llvm::zip(axes, values))
      chosen = select(axis == dim, value, chosen);
  return result;
}

static LogicalResult importTranspose(Node &node) {
  Value x = node.getInput(0);
  SmallVector<int64_t> reversed(llvm::reverse(getRange(0, getRank(x))));
  ArrayRef<int64_t> permutation = node.getInts("perm").value_or(reversed);
  if (!std::ranges::is_permutation(reversed, permutation))
    return node.mismatch() << "'perm' is not a permutation of " << getRank(x)
                           << " dimensions";
  return node.setOutputs(transpose(node, x, permutation));
}

static LogicalResult importConcat(Node &node) {
  // An empty tensor may have a lower rank than the others.
  int64_t rank =
      *llvm::max_element(llvm::map_to_vector(node.getInputs(), getRank));
  FailureOr<int64_t> axis = node.getAxis("axis", rank, std::nullopt);
  if (failed(axis))
    return failure();
  return node.setOutputs(concat(node, node.getInputs(), *axis));
}

static LogicalResult importSplit(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), 0);
  FailureOr<Shape> sizes = node.getList("split", 1);
  if (failed(axis) || failed(sizes))
    return failure();
  int64_t count = node.getNumOutputs();
  if (count == 0 || node.getInt("num_outputs").value_or(count) != count ||
      (!sizes->empty() && std::ssize(*sizes) != count))
    return node.refuse() << "the number of parts is not that of the outputs, "
                         << count;

  Expr total = node.getSize(x, *axis);
  if (sizes->empty()) {
    if (node.getOpset() < 18)
      node.require(total % count == 0, "the axis cannot be split evenly");
    Expr part = ceilDiv(total, count);
    sizes->assign(count, part);
    if (node.getOpset() >= 18)
      sizes->back() = total - part * (count - 1);
  }
  for (Expr size : *sizes)
    node.require((size >= 0) & (size <= total),
                 "a part is negative or larger than the axis");
  node.require(std::accumulate(sizes->begin(), sizes->end(), Expr(0)) == total,
               "the parts do not add up to the axis");
  SmallVector<Value> parts;
  Expr offset = 0;
  for (Expr size : *sizes) {
    parts.push_back(Box(node, x).narrow(*axis, offset, size).extract());
    offset = offset + size;
  }
  return node.setOutputs(parts);
}

/// Returns where a slice starts along a dimension, and how many it takes.
static std::pair<Expr, Expr> getSliceRange(Expr size, Expr start, Expr end,
                                           Expr step) {
  Expr isForward = step > 0;
  Expr last = select(isForward, size, size - 1);
  auto place = [&](Expr bound, Expr first) {
    // Exporters write "to the end" as a huge number, which no size reaches.
    if ((bound >= kMaxElements).is(true))
      return last;
    if ((bound <= -kMaxElements).is(true))
      return min(first, last);
    return clamp(wrap(bound, size), first, last);
  };
  // To ONNX Runtime, the largest integer is the far end in either direction.
  Expr isOpen = (end == INT32_MAX) | (end == INT64_MAX);
  end = select(isOpen & !isForward, -kMaxElements, end);
  start = place(start, 0);
  end = place(end, select(isForward, 0, -1));
  Expr distance = max(select(isForward, end - start, start - end), 0);
  return {start, ceilDiv(distance, select(isForward, step, -step))};
}

static LogicalResult importSlice(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> starts = node.getList("starts", 1),
                   ends = node.getList("ends", 2);
  FailureOr<Shape> axes = node.getList("axes", 3);
  FailureOr<Shape> steps =
      node.getInput(4) ? node.getList(node.getInput(4)) : Shape();
  if (node.hasFailed())
    return failure();
  if (axes->empty())
    llvm::append_range(*axes, getRange(0, starts->size()));
  if (steps->empty())
    steps->assign(starts->size(), 1);
  if (!llvm::all_equal(
          {starts->size(), ends->size(), axes->size(), steps->size()}))
    return node.refuse() << "starts, ends, axes and steps differ in length";
  int64_t rank = getRank(x);
  node.requireAxes(*axes, rank);
  for (Expr &step : *steps) {
    node.require(step != 0, "a step is zero");
    step = clamp(step, -kMaxElements, kMaxElements);
  }
  if (node.hasFailed())
    return failure();

  Shape shape = node.getShape(x), offsets = distribute(*axes, *starts, rank, 0);
  Shape strides = distribute(*axes, *steps, rank, 1);
  for (auto [size, offset, end, stride] :
       llvm::zip(shape, offsets, distribute(*axes, *ends, rank, kMaxElements),
                 strides))
    std::tie(offset, size) = getSliceRange(size, offset, end, stride);

  if (llvm::all_of(strides, [](Expr stride) { return stride.getInt() > 0; })) {
    Box box(node, x);
    for (int64_t dim : llvm::seq(rank))
      box.narrow(dim, offsets[dim], shape[dim], strides[dim]);
    return node.setOutputs(box.extract());
  }
  return node.setOutputs(generate(node, shape, [&](Elements at) {
    Shape source;
    for (auto [index, offset, stride] : llvm::zip(at, offsets, strides))
      source.push_back(offset + index * stride);
    return extract(node, x, source);
  }));
}

/// Returns the element that a mode puts at `position`, which may be outside.
static Expr getPaddingSource(StringRef mode, Expr position, Expr size,
                             Expr reach) {
  if (mode == "edge")
    return clamp(position, 0, size - 1);
  if (mode == "wrap")
    return wrap(position % max(size, 1), size);
  Expr period = 2 * (size - 1);
  position = max(position, -position);
  if (!(reach < size).is(true))
    position = position % max(period, 1);
  return min(position, period - position);
}

/// Pads one axis with its own elements. Only the margins are gathered.
static Value padFromData(Node &node, Value x, int64_t axis, Expr low, Expr high,
                         StringRef mode) {
  Expr size = node.getSize(x, axis);
  node.require((size > 0) | (low + high == 0),
               "an empty axis has nothing to pad with");
  auto getMargin = [&](Expr first, Expr length) {
    return remap(node, x, axis, length, [&](Expr index) {
      return getPaddingSource(mode, first + index, size, length);
    });
  };
  return concat(node, {getMargin(-low, low), x, getMargin(size, high)}, axis);
}

static LogicalResult importPad(Node &node) {
  Value x = node.getInput(0);
  int64_t rank = getRank(x);
  StringRef mode =
      node.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  FailureOr<Shape> pads = node.getList("pads", 1);
  FailureOr<Shape> axes = node.getInput(3)
                              ? node.getList(node.getInput(3))
                              : llvm::to_vector_of<Expr, 4>(getRange(0, rank));
  if (node.hasFailed())
    return failure();
  if (pads->size() != 2 * axes->size())
    return node.mismatch() << "there are " << pads->size() << " pads for "
                           << axes->size() << " axes";
  node.requireAxes(*axes, rank);
  if (node.hasFailed())
    return failure();
  for (Expr amount : *pads)
    node.require((amount >= -kMaxElements) & (amount <= kMaxElements),
                 getLimitsMessage());
  Shape low = distribute(*axes, *pads, rank, 0);
  Shape high =
      distribute(*axes, ArrayRef(*pads).drop_front(axes->size()), rank, 0);
  Shape shape = node.getShape(x);
  for (auto [size, before, after] : llvm::zip(shape, low, high))
    size = size + (before + after);
  node.requireSizes(shape);
  if (node.hasFailed())
    return failure();

  Expr scalar = 0;
  if (Value value = node.getInput(2);
      value && !product(node.getShape(value)).is(0))
    scalar = node.getScalar(value);
  else if (getElementType(x).isFloat())
    scalar = node.getFloat("value").value_or(0);
  if (mode == "constant")
    return node.setOutputs(pad(node, x, low, high, scalar));

  Box cropped(node, x);
  for (auto [axis, size] : llvm::enumerate(node.getShape(x))) {
    Expr first = max(-low[axis], 0), left = size - first - max(-high[axis], 0);
    node.require(left >= 0, "more is cropped than there is");
    cropped.narrow(axis, first, left);
  }
  x = cropped.extract();
  for (int64_t axis = 0; x && axis < rank; ++axis)
    if (!low[axis].is(0) || !high[axis].is(0))
      x = padFromData(node, x, axis, max(low[axis], 0), max(high[axis], 0),
                      mode);
  return node.setOutputs(x);
}

static LogicalResult importTile(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> repeats = node.getList(node.getInput(1));
  if (failed(repeats))
    return failure();
  if (std::ssize(*repeats) != getRank(x))
    return node.mismatch() << "there are " << repeats->size()
                           << " repeats for rank " << getRank(x);

  // Each dimension gets one before it, along which the tensor is broadcast.
  Shape spread, tiled, shape;
  for (auto [size, count] :
       llvm::zip(node.getShape(x), node.requireSizes(*repeats))) {
    if (!count.is(1)) {
      spread.push_back(1);
      tiled.push_back(count);
    }
    spread.push_back(size);
    tiled.push_back(size);
    shape.push_back(count * size);
  }
  shape = node.requireSizes(shape);
  return node.setOutputs(
      reshape(node, expand(node, reshape(node, x, spread), tiled), shape));
}

static LogicalResult importTrilu(Node &node) {
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 2, kMaxRank, "the input")))
    return failure();
  bool isUpper = node.getFlag("upper", true);
  Expr k = node.getInput(1) ? toIndex(node.getScalar(node.getInput(1))) : 0;
  return node.setOutputs(elementwise(node, x, [&](Elements in) {
    Expr diagonal =
        getLoopIndex(node, getRank(x) - 1) - getLoopIndex(node, getRank(x) - 2);
    return select(isUpper ? diagonal >= k : diagonal <= k, in[0], 0);
  }));
}

/// Moves the elements of square blocks between the channels and the image.
static LogicalResult importBlocks(Node &node, bool toSpace) {
  Value x = node.getInput(0);
  int64_t side = node.getInt("blocksize").value_or(0);
  bool isDepthFirst = node.getChoice("mode", {"DCR", "CRD"}) == "DCR";
  if (side < 1 || side > INT16_MAX)
    return node.refuse() << "'blocksize' cannot be " << side;
  if (failed(node.requireRank(x, 4, 4, "the input")))
    return failure();
  Shape own = node.getShape(x);
  Expr n = own[0], c = own[1], h = own[2], w = own[3];
  if (toSpace) {
    node.require(c % (side * side) == 0,
                 "the blocks do not divide the channels");
    c = c / (side * side);
  } else {
    node.require((h % side == 0) & (w % side == 0),
                 "the blocks do not divide the image");
    h = h / side;
    w = w / side;
  }
  // The dimensions of the image, in the order that they have among channels.
  Shape image = {n, c, h, side, w, side};
  SmallVector<int64_t> order = isDepthFirst
                                   ? SmallVector<int64_t>{0, 3, 5, 1, 2, 4}
                                   : SmallVector<int64_t>{0, 1, 3, 5, 2, 4};
  if (!toSpace)
    return node.setOutputs(
        reshape(node, transpose(node, reshape(node, x, image), order),
                {n, c * (side * side), h, w}));
  x = reshape(node, x, applyPermutation(ArrayRef(image), order));
  return node.setOutputs(
      reshape(node, transpose(node, x, invertPermutationVector(order)),
              {n, c, h * side, w * side}));
}

void mx::importer::addLayoutOperators(OperatorTable &table) {
  table.add("DepthToSpace", "T",
            [](Node &node) { return importBlocks(node, /*toSpace=*/true); });
  table.add("SpaceToDepth", "T",
            [](Node &node) { return importBlocks(node, /*toSpace=*/false); });
  table.add("Concat", "T+", importConcat);
  table.add("DynamicSlice", "TII?I", importSlice);
  table.add("Pad", "T?ITI", importPad);
  table.add("Slice", "T?IIII", importSlice);
  table.add("Split", "T?I", importSplit);
  table.add("Tile", "TI", importTile);
  table.add("Transpose", "T", importTranspose);
  table.add("Trilu", "T?I", importTrilu);
}
