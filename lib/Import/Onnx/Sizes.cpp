//===- Sizes.cpp - Reading and checking the sizes of a node ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Elements.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// The most sizes or positions that an input may list.
static constexpr int64_t kMaxListLength = 1 << 16;

/// How deeply the formula of a size is looked into.
static constexpr int kMaxFormulaDepth = 6;

Expr Node::getSize(Value tensor, int64_t dim) {
  if (auto type = cast<ShapedType>(tensor.getType()); !type.isDynamicDim(dim))
    return type.getDimSize(dim);
  OpFoldResult known = mx::getSize(*this, tensor, dim);
  if (std::optional<int64_t> number = getConstantIntValue(known))
    return std::max<int64_t>(*number, 0);
  Expr size = toIndex({*this, cast<Value>(known)});
  if (size.getValue() && !importer.facts.count(size.getValue()))
    importer.facts.insert(size.getValue(), {});
  return size;
}

Shape Node::getShape(Value tensor) {
  Shape shape;
  for (int64_t dim : llvm::seq(getRank(tensor)))
    shape.push_back(getSize(tensor, dim));
  return shape;
}

SmallVector<OpFoldResult> Node::getFoldResults(ArrayRef<Expr> indexes) {
  // A negative number comes only after an error, and must not reach a type.
  return llvm::map_to_vector(indexes, [&](Expr index) -> OpFoldResult {
    if (std::optional<int64_t> number = index.getInt())
      return getIndexAttr(std::clamp<int64_t>(*number, 0, kMaxElements + 1));
    return index.getValue();
  });
}

SmallVector<Value> Node::getValues(ArrayRef<Expr> indexes) {
  return llvm::map_to_vector(indexes, [&](Expr index) {
    return index.materialize(*this, getIndexType());
  });
}

void Node::assumeEqual(Expr a, Expr b) {
  for (Expr *size : {&a, &b})
    if (size->getNode())
      *size = {*this, size->getValue()};
  // A constant is the best to keep, and then whichever is further out.
  if (!b.getNode() ||
      (a.getNode() && b.getValue().getParentRegion()->isProperAncestor(
                          a.getValue().getParentRegion())))
    std::swap(a, b);
  if (b.getNode() && a.getValue() != b.getValue())
    importer.facts.insert(b.getValue(), {getFoldResults(a).front()});
}

Value Node::assumeShape(Value tensor, ArrayRef<Expr> shape) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.hasStaticShape())
    return tensor;
  SmallVector<int64_t> sizes(type.getShape());
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (!type.isDynamicDim(dim))
      continue;
    assumeEqual(size, getSize(tensor, dim));
    if (std::optional<int64_t> number = size.getInt(); number && *number >= 0)
      sizes[dim] = *number;
  }
  if (type.getShape() == ArrayRef(sizes))
    return tensor;
  return tensor::CastOp::create(*this, type.clone(sizes), tensor);
}

Expr Node::getScalar(Value tensor) {
  Shape shape = getShape(tensor);
  for (Expr size : shape)
    require(size == 1, "an input must have exactly one element");
  if (hasFailed())
    return getElement(Expr(1).materialize(*this, getElementType(tensor)));
  return getElement(
      buildElement(*this, tensor, SmallVector<int64_t>(shape.size(), 0)));
}

FailureOr<Shape> Node::getList(Value tensor) {
  if (failed(requireRank(tensor, 0, 1, "a list of sizes or positions")))
    return failure();
  if (getRank(tensor) == 0)
    return Shape{toIndex(getScalar(tensor))};
  std::optional<int64_t> length = getSize(tensor, 0).getInt();
  if (!length)
    return report(Fault::Unknown)
           << "the length of a list of sizes or positions is not known";
  if (*length > kMaxListLength)
    return mismatch() << "a list of sizes or positions has more than "
                      << kMaxListLength << " entries";
  Shape list;
  for (int64_t index : llvm::seq(*length))
    list.push_back(toIndex({*this, buildElement(*this, tensor, index)}));
  return list;
}

FailureOr<Shape> Node::getList(StringRef attribute, size_t input) {
  if (Value tensor = getInput(input))
    return getList(tensor);
  ArrayRef<int64_t> list = getInts(attribute).value_or(ArrayRef<int64_t>());
  return Shape(list.begin(), list.end());
}

void Node::check(Value condition, const Twine &message) {
  require({*this, condition}, message);
}

void Node::require(Expr condition, const Twine &message) {
  if (condition.is(0))
    mismatch() << message;
  else if (!condition.getInt())
    cf::AssertOp::create(*this, condition.getValue(),
                         (describe() + message).str());
}

static std::string print(Expr size) {
  return size.getInt() ? std::to_string(*size.getInt()) : "?";
}

static std::string print(ArrayRef<Expr> shape) {
  auto sizes = llvm::map_range(shape, [](Expr size) { return print(size); });
  return "[" + llvm::join(sizes, ", ") + "]";
}

Expr Node::requireEqual(Expr a, Expr b, const Twine &what) {
  if (isSame(a, b))
    return a;
  std::string numbers;
  if (a.getInt() && b.getInt())
    numbers = ": " + print(a) + " and " + print(b);
  else if (a.getInt() || b.getInt())
    numbers = ": one is " + print(a.getInt() ? a : b);
  require(a == b, what + " differ" + numbers);
  assumeEqual(a, b);
  return a.getNode() ? Expr(*this, a.getValue()) : a;
}

/// Whether an index is computed from the sizes of tensors, and not from data.
static bool isMadeOfSizes(Node &node, Value index, int depth = 0) {
  if (!index || node.importer.facts.count(index))
    return true;
  if (std::optional<int64_t> number = getConstantIntValue(index))
    return llvm::isInt<32>(*number);
  Operation *op = index.getDefiningOp();
  return op && depth < kMaxFormulaDepth &&
         isa<arith::AddIOp, arith::SubIOp, arith::DivSIOp, arith::MaxSIOp,
             arith::MinSIOp>(op) &&
         llvm::all_of(
             op->getOperands(),
             [&](Value operand) {
               return isMadeOfSizes(node, operand, depth + 1);
             });
}

Shape Node::requireSizes(Shape sizes) {
  // Each factor and each partial product is checked, so that none overflows.
  Expr count = 1;
  bool isFromData = false;
  require(std::ssize(sizes) <= kMaxRank, getLimitsMessage());
  for (Expr size : ArrayRef(sizes).take_front(kMaxRank)) {
    bool isSize = isMadeOfSizes(*this, size.getValue());
    isFromData |= !isSize;
    require(size >= 0, "a size is negative");
    if (!isSize)
      require(size <= kMaxElements, getLimitsMessage());
    count = count * max(size, 1);
    if (isFromData || count.getInt())
      require(count <= kMaxElements, getLimitsMessage());
  }
  if (hasFailed())
    return Shape(sizes.size(), 1);
  for (Expr size : sizes)
    if (size.getNode() && !importer.facts.count(size.getValue()))
      importer.facts.insert(size.getValue(), {});
  return sizes;
}

Value Node::requireShape(Value tensor, ArrayRef<Expr> shape,
                         const Twine &name) {
  Shape actual = getShape(tensor);
  if (isSame(actual, shape))
    return assumeShape(tensor, shape);
  if (!llvm::all_of_zip(actual, shape,
                        [](Expr a, Expr b) { return !(a == b).is(false); }))
    mismatch() << name << " has the shape " << print(actual) << ", but "
               << print(shape) << " is needed";
  for (auto [dim, sizes] : llvm::enumerate(llvm::zip(actual, shape))) {
    auto [given, needed] = sizes;
    require(given == needed,
            "dimension " + Twine(dim) + " of " + name + " must " +
                (needed.getInt() ? "be " + print(needed)
                                 : "match the node's other inputs"));
  }
  return hasFailed() ? Value() : assumeShape(tensor, shape);
}

LogicalResult Node::requireRank(Value tensor, int64_t least, int64_t most,
                                const Twine &name) {
  int64_t rank = getRank(tensor);
  if (rank >= least && rank <= most)
    return success();
  return mismatch() << name << " has rank " << rank << ", but must have "
                    << (least == most  ? ""
                        : rank < least ? "at least "
                                       : "at most ")
                    << (rank < least ? least : most);
}

FailureOr<int64_t> Node::requireAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return mismatch() << "axis " << axis << " is out of range for rank "
                      << rank;
  return axis < 0 ? axis + rank : axis;
}

Shape Node::requireAxes(MutableArrayRef<Expr> axes, int64_t rank) {
  Shape mask(rank, false);
  require(std::ssize(axes) <= rank,
          "there are more axes than the rank, " + Twine(rank));
  for (Expr &axis : axes.take_front(rank)) {
    require((axis >= -rank) & (axis < rank),
            "an axis is out of range for rank " + Twine(rank));
    axis = wrap(axis, rank);
    Expr isRepeated = false;
    for (auto [dim, isListed] : llvm::enumerate(mask)) {
      isRepeated = isRepeated | (isListed & (axis == dim));
      isListed = isListed | (axis == dim);
    }
    require(!isRepeated, "an axis is repeated");
  }
  return mask;
}
