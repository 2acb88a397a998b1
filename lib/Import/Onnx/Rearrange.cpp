//===- Rearrange.cpp - Reshapes, slices and other changes of layout -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::mx::importer;
namespace importer = mlir::mx::importer;

static bool hasNoElements(ArrayRef<Expr> shape) {
  return llvm::any_of(shape, [](Expr size) { return size.is(0); });
}

static RankedTensorType getTensorType(Node &node, ArrayRef<Expr> shape,
                                      Type element) {
  return RankedTensorType::get(
      decomposeMixedValues(node.getFoldResults(shape)).first, element);
}

Value importer::castTo(Node &node, Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(node, type, tensor);
}

/// Returns the lengths of the shortest prefixes that have equal products.
static std::optional<std::pair<size_t, size_t>>
matchPrefixes(ArrayRef<Expr> from, ArrayRef<Expr> to) {
  for (size_t total = 2; total <= from.size() + to.size(); ++total) {
    for (size_t i = 1; i < total; ++i) {
      if (i > from.size() || total - i > to.size())
        continue;
      Shape a(from.take_front(i)), b(to.take_front(total - i));
      cancelFactors(a, b);
      if (a.empty() && b.empty())
        return std::pair(i, total - i);
    }
  }
  return std::nullopt;
}

// Dimensions fall into groups of equal products. Each group is collapsed to one
// dimension and expanded again, so [B, T, 2, 8] to [B, T, 16] leaves B and T
// be.
Value importer::reshape(Node &node, Value tensor, ArrayRef<Expr> shape) {
  Shape own = node.getShape(tensor);
  if (isSame(own, shape))
    return node.assumeShape(tensor, shape);
  Type element = getElementType(tensor);
  bool isEmpty = hasNoElements(own) || hasNoElements(shape);
  node.require(std::ssize(shape) <= kMaxRank, getLimitsMessage());

  SmallVector<ReassociationIndices> collapsed, expanded;
  ArrayRef<Expr> from = own, to = shape;
  auto take = [&](size_t i, size_t j) {
    for (; i; --i, from = from.drop_front())
      collapsed.back().push_back(own.size() - from.size());
    for (; j; --j, to = to.drop_front())
      expanded.back().push_back(shape.size() - to.size());
  };
  while (!isEmpty && !node.hasFailed() && !from.empty() && !to.empty()) {
    auto lengths = matchPrefixes(from, to);
    if (!lengths)
      break;
    collapsed.emplace_back();
    expanded.emplace_back();
    take(lengths->first, lengths->second);
  }
  node.requireEqual(product(from), product(to),
                    "the numbers of elements before and after the reshape");
  if (isEmpty || node.hasFailed())
    return empty(node, shape, element);
  if (!from.empty() && !to.empty()) {
    collapsed.emplace_back();
    expanded.emplace_back();
  }
  if (!collapsed.empty())
    take(from.size(), to.size());

  // A scalar has no groups, and the other side must be static ones.
  if (collapsed.empty()) {
    tensor = castTo(node, tensor,
                    getTensorType(node, Shape(own.size(), 1), element));
    own.assign(shape.size(), 1);
    shape = own;
  }
  if (getRank(tensor) != std::ssize(collapsed))
    tensor = tensor::CollapseShapeOp::create(node, tensor, collapsed);
  if (shape.size() == expanded.size())
    return node.assumeShape(tensor, shape);
  RankedTensorType type = getTensorType(node, shape, element);
  tensor = castTo(node, tensor,
                  tensor::CollapseShapeOp::inferCollapsedType(type, expanded));
  return tensor::ExpandShapeOp::create(node, type, tensor, expanded,
                                       node.getFoldResults(shape));
}

Shape importer::splitAround(ArrayRef<Expr> shape, Expr axis) {
  Shape split(3, 1);
  for (auto [dim, size] : llvm::enumerate(shape))
    for (auto [part, isIn] :
         llvm::zip(split, Shape{axis > dim, axis == dim, axis < dim}))
      part = part * select(isIn, size, 1);
  return split;
}

Shape importer::removeSizes(ArrayRef<Expr> shape, ArrayRef<Expr> mask,
                            size_t count) {
  Shape result(shape.size() - std::min(count, shape.size()), 1);
  Expr next = 0;
  for (auto [size, isRemoved] : llvm::zip_equal(shape, mask)) {
    for (auto [dim, kept] : llvm::enumerate(result))
      kept = select((next == dim) & !isRemoved, size, kept);
    next = next + select(isRemoved, 0, 1);
  }
  return result;
}

Value importer::unsqueeze(Node &node, Value tensor, int64_t axis) {
  Shape shape = node.getShape(tensor);
  shape.insert(shape.begin() + axis, 1);
  return reshape(node, tensor, shape);
}

Value importer::squeeze(Node &node, Value tensor, int64_t axis) {
  Shape shape = node.getShape(tensor);
  shape.erase(shape.begin() + axis);
  return reshape(node, tensor, shape);
}

Value importer::transpose(Node &node, Value tensor,
                          ArrayRef<int64_t> permutation) {
  Shape shape(applyPermutation(node.getShape(tensor), permutation));
  // Moving dimensions of size 1 moves no data.
  SmallVector<int64_t> order;
  for (auto [size, dim] : llvm::zip(shape, permutation))
    if (!size.is(1))
      order.push_back(dim);
  if (llvm::is_sorted(order))
    return reshape(node, tensor, shape);
  AffineMap source =
      getProjection(node, shape.size(), invertPermutationVector(permutation));
  return map(node, shape, Operand{tensor, source},
             [](Elements in) { return in[0]; });
}

Value importer::moveAxis(Node &node, Value tensor, int64_t from, int64_t to) {
  SmallVector<int64_t> permutation = getRange(0, getRank(tensor));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(node, tensor, permutation);
}

Value importer::reverse(Node &node, Value tensor, ArrayRef<int64_t> axes) {
  Shape shape = node.getShape(tensor);
  if (llvm::all_of(axes, [&](int64_t axis) { return shape[axis].is(1); }))
    return tensor;
  return generate(node, shape, [&](Elements at) {
    Shape source(at);
    for (int64_t axis : axes)
      source[axis] = shape[axis] - 1 - at[axis];
    return extract(node, tensor, source);
  });
}

Value importer::remap(Node &node, Value tensor, int64_t axis, Expr size,
                      function_ref<Expr(Expr)> source) {
  Shape shape = node.getShape(tensor);
  shape[axis] = size;
  return generate(node, shape, [&](Elements at) {
    Shape indexes(at);
    indexes[axis] = source(at[axis]);
    return extract(node, tensor, indexes);
  });
}

Box::Box(Node &node, Value tensor)
    : node(node), tensor(tensor), offsets(getRank(tensor), 0),
      sizes(node.getShape(tensor)), strides(getRank(tensor), 1),
      dropped(getRank(tensor)) {}

Box &Box::narrow(int64_t axis, Expr offset, Expr size, Expr stride) {
  // Nothing lies past the end, which the verifier sees even if we cannot.
  if ((offset >= sizes[axis]).is(true))
    size = 0;
  offsets[axis] = offset;
  strides[axis] = size.is(1) ? 1 : stride;
  sizes[axis] = size;
  return *this;
}

Box &Box::pick(int64_t axis, Expr position) {
  dropped.set(axis);
  return narrow(axis, position, 1);
}

Shape Box::getShape() const {
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (!dropped[dim])
      shape.push_back(size);
  return shape;
}

Value Box::extract() const {
  Type element = getElementType(tensor);
  if (hasNoElements(sizes) || node.hasFailed())
    return empty(node, getShape(), element);
  if (isSame(sizes, node.getShape(tensor)))
    return reshape(node, tensor, getShape());
  return tensor::ExtractSliceOp::create(
      node, getTensorType(node, getShape(), element), tensor,
      node.getFoldResults(offsets), node.getFoldResults(sizes),
      node.getFoldResults(strides));
}

Value Box::insert(Value part) const {
  if (hasNoElements(sizes) || node.hasFailed())
    return tensor;
  part = castTo(node, part,
                getTensorType(node, getShape(), getElementType(tensor)));
  return tensor::InsertSliceOp::create(
      node, part, tensor, node.getFoldResults(offsets),
      node.getFoldResults(sizes), node.getFoldResults(strides));
}

/// ONNX Runtime and PyTorch pass over an empty tensor whatever its shape, as a
/// cache has before its first step. Returns tensors whose shapes must agree.
static SmallVector<Value> fitEmptyTensors(Node &node, ValueRange given,
                                          int64_t axis) {
  SmallVector<Value> tensors = llvm::filter_to_vector(given, [&](Value t) {
    return axis < getRank(t) ? !node.getSize(t, axis).is(0)
                             : !hasNoElements(node.getShape(t));
  });
  if (tensors.empty())
    return given;
  int64_t rank = getRank(tensors.front());
  if (axis >= rank ||
      llvm::any_of(tensors, [&](Value t) { return getRank(t) != rank; }))
    return given;

  // A tensor of known length is taken at its word, and so is a static size.
  Shape common = node.getShape(tensors.back());
  for (bool isTrusted : {false, true}) {
    for (Value tensor : llvm::reverse(tensors)) {
      Shape own = node.getShape(tensor);
      if (own[axis].getInt().has_value() != isTrusted)
        continue;
      Expr counts = isTrusted ? Expr(true) : product(own) > 0;
      for (auto [size, other] : llvm::zip(common, own))
        if (!size.getInt())
          size = other.getInt() ? other : select(counts, other, size);
    }
  }
  for (Value &tensor : tensors) {
    Shape own = node.getShape(tensor);
    common[axis] = own[axis];
    if (own[axis].getInt() || isSame(own, common))
      continue;
    Expr isEmpty = product(own) == 0, fits = true;
    for (auto [dim, size, wanted] : llvm::enumerate(own, common)) {
      node.require(isEmpty | (size == wanted),
                   "the sizes of dimension " + Twine(dim) + " differ");
      fits = fits & (size == wanted);
    }
    common[axis] = select(fits, own[axis], 0);
    tensor = reshape(node, tensor, common);
  }
  return tensors;
}

Value importer::concat(Node &node, ValueRange given, int64_t axis) {
  SmallVector<Value> tensors = fitEmptyTensors(node, given, axis);
  Shape shape = node.getShape(tensors.front());
  Expr total = 0;
  SmallVector<Value> parts;
  for (Value tensor : tensors) {
    if (failed(node.requireAxis(axis, shape.size())) ||
        failed(node.requireRank(tensor, shape.size(), shape.size(),
                                "a tensor to be joined")))
      return {};
    for (auto [dim, size] : llvm::enumerate(node.getShape(tensor))) {
      if (int64_t(dim) == axis)
        total = total + size;
      else
        shape[dim] = node.requireEqual(shape[dim], size,
                                       "the sizes of dimension " + Twine(dim));
    }
  }
  for (Value tensor : tensors) {
    shape[axis] = node.getSize(tensor, axis);
    if (!shape[axis].is(0))
      parts.push_back(node.assumeShape(tensor, shape));
  }
  shape[axis] = total;
  if (hasNoElements(shape) || node.hasFailed())
    return empty(node, shape, getElementType(tensors.front()));
  if (parts.size() == 1)
    return parts.front();
  return node.assumeShape(tensor::ConcatOp::create(node, axis, parts), shape);
}

Value importer::pad(Node &node, Value tensor, ArrayRef<Expr> low,
                    ArrayRef<Expr> high, Expr scalar) {
  // An amount may crop more than there is, if the other side makes up for it.
  Box kept(node, tensor);
  Shape shape, before, after;
  for (auto [dim, size] : llvm::enumerate(node.getShape(tensor))) {
    shape.push_back(size + (low[dim] + high[dim]));
    before.push_back(low[dim]);
    after.push_back(high[dim]);
    if (((low[dim] >= 0) & (high[dim] >= 0)).is(true))
      continue;
    Expr first = clamp(-low[dim], 0, size);
    Expr end = clamp(size + high[dim], first, size);
    kept.narrow(dim, first, end - first);
    before.back() = clamp(low[dim], 0, shape.back());
    after.back() = shape.back() - before.back() - kept.sizes[dim];
  }
  Type element = getElementType(tensor);
  if (hasNoElements(kept.sizes) || node.hasFailed())
    return fill(node, shape, scalar, element);
  tensor = kept.extract();
  auto isZero = [](Expr amount) { return amount.is(0); };
  if (!llvm::all_of(before, isZero) || !llvm::all_of(after, isZero))
    tensor = tensor::PadOp::create(
        node, Type(), tensor, node.getFoldResults(before),
        node.getFoldResults(after), scalar.materialize(node, element));
  return node.assumeShape(tensor, shape);
}
