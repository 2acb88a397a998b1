//===- Shapes.cpp - Constants, and operators that read or set a shape -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

template <typename Number>
static StoredTensor store(ArrayRef<int64_t> shape, ArrayRef<Number> numbers,
                          Type element) {
  ArrayRef<char> bytes(reinterpret_cast<const char *>(numbers.data()),
                       numbers.size() * sizeof(Number));
  return {getConstantAttr(RankedTensorType::get(shape, element), bytes),
          element};
}

static std::optional<StoredTensor> getValue(Node &node) {
  if (auto integer = node.getInt("value_int"))
    return store<int64_t>({}, *integer, node.getI64Type());
  if (auto integers = node.getInts("value_ints"))
    return store(integers->size(), *integers, node.getI64Type());
  if (auto real = node.getFloat("value_float"))
    return store<float>({}, float(*real), node.getF32Type());
  if (auto reals = node.getFloats("value_floats"))
    return store(reals->size(), *reals, node.getF32Type());
  return node.getTensor("value");
}

static LogicalResult importConstant(Node &node) {
  std::optional<StoredTensor> stored = getValue(node);
  if (!stored)
    return node.refuse()
           << "it needs a value that is neither sparse nor a string";
  return node.setOnnxOutputs(
      {{arith::ConstantOp::create(node, stored->value), stored->declared}});
}

static LogicalResult importConstantOfShape(Node &node) {
  FailureOr<Shape> shape = node.getList(node.getInput(0));
  StoredTensor stored = node.getTensor("value").value_or(
      store<float>({}, 0.0F, node.getF32Type()));
  std::optional<ConstantData> data = readConstant(stored.value);
  if (failed(shape))
    return failure();
  if (!data || data->type.getNumElements() != 1)
    return node.refuse() << "the attribute 'value' must have one element";
  Value scalar = arith::ConstantOp::create(node, data->getElement(0));
  return node.setOnnxOutputs(
      {{fill(node, node.requireSizes(*shape), {node, scalar}, scalar.getType()),
        stored.declared}});
}

static LogicalResult importShape(Node &node) {
  Shape shape = node.getShape(node.getInput(0));
  int64_t rank = shape.size();
  auto getBound = [&](StringRef name, int64_t fallback) {
    return *clamp(wrap(node.getInt(name).value_or(fallback), rank), 0, rank)
                .getInt();
  };
  int64_t start = getBound("start", 0);
  int64_t length = std::max<int64_t>(getBound("end", rank) - start, 0);
  return node.setOutputs(fromElements(
      node, length, ArrayRef(shape).slice(start, length), node.getI64Type()));
}

static LogicalResult importSize(Node &node) {
  return node.setOutputs(fromElements(
      node, {}, product(node.getShape(node.getInput(0))), node.getI64Type()));
}

static LogicalResult importRange(Node &node) {
  // 16-bit floats are computed in 32 bits in any case.
  node.disregard({"stash_type"});
  Shape scalars;
  for (Value input : node.getInputs())
    scalars.push_back(node.getScalar(input));
  Expr start = scalars[0], delta = scalars[2];
  node.require(delta != 0, "delta is zero");
  if (node.hasFailed())
    return failure();

  Expr count = 0;
  if (start.isFloat()) {
    auto widen = [&](Expr x) { return convert(node, x, node.getF64Type()); };
    count = apply<math::CeilOp>(widen(scalars[1] - start) / widen(delta));
    node.require(count <= kMaxElements,
                 "the range is too long, or not a number");
    count = toIndex(max(count, 0));
  } else {
    Expr step = toIndex(delta), sign = select(step < 0, -1, 1);
    count = ceilDiv(max((toIndex(scalars[1]) - toIndex(start)) * sign, 0),
                    step * sign);
  }
  return node.setOutputs(
      generate(node, node.requireSizes({count}), [&](Elements at) {
        return start + convert(node, at[0], start.getType()) * delta;
      }));
}

static LogicalResult importReshape(Node &node) {
  Value x = node.getInput(0);
  bool copiesZeros = !node.getFlag("allowzero");
  FailureOr<Shape> shape = node.getList(node.getInput(1));
  if (failed(shape))
    return failure();
  if (std::ssize(*shape) > kMaxRank)
    return node.mismatch() << getLimitsMessage();

  Shape own = node.getShape(x), given, isInferred;
  Expr numInferred = 0;
  for (auto [dim, size] : llvm::enumerate(*shape)) {
    // A 0 that is another tensor's size means what it says: an empty batch.
    bool isSize = size.getNode() && (size >= 0).is(true);
    if (copiesZeros && !isSize && dim < own.size())
      size = select(size == 0, own[dim], size);
    else if (copiesZeros && size.is(0))
      return node.mismatch() << "a size of 0 has no dimension to copy";
    isInferred.push_back(size == -1);
    given.push_back(select(isInferred.back(), 1, size));
    numInferred = numInferred + select(isInferred.back(), 1, 0);
  }
  node.require(numInferred <= 1, "more than one size is -1");
  given = node.requireSizes(given);

  // The factors that cancel need no division, and may well be zero.
  Shape divisor = given;
  cancelFactors(own, divisor);
  Expr inferred = product(own) / max(product(divisor), 1);
  for (auto [size, infers] : llvm::zip(given, isInferred))
    size = select(infers, inferred, size);
  return node.setOutputs(reshape(node, x, given));
}

static LogicalResult importFlatten(Node &node) {
  Shape shape = node.getShape(node.getInput(0));
  FailureOr<int64_t> axis = node.getInt("axis").value_or(1);
  if (*axis != std::ssize(shape))
    axis = node.requireAxis(*axis, shape.size());
  if (failed(axis))
    return failure();
  return node.setOutputs(reshape(node, node.getInput(0),
                                 {product(ArrayRef(shape).take_front(*axis)),
                                  product(ArrayRef(shape).drop_front(*axis))}));
}

/// Builds a branch for each rank that dropping the sizes of 1 can leave, from
/// dropping `count` of them on to dropping `most`.
static FailureOr<Values> squeezeAll(Node &node, size_t count, size_t most,
                                    RestFn rest) {
  Value x = node.getInput(0);
  auto findOnes = [&] {
    return llvm::map_to_vector<4>(
        node.getShape(x), [&](Expr size) { return decide(node, size == 1); });
  };
  auto finish = [&](size_t count) {
    Value known = node.assumeShape(x, node.getShape(x));
    Shape shape = removeSizes(node.getShape(x), findOnes(), count);
    return rest({node.inherit(reshape(node, known, shape))});
  };
  if (count == most)
    return finish(count);

  Expr ones = 0;
  Shape unknown;
  for (Expr isOne : findOnes()) {
    ones = ones + select(isOne, 1, 0);
    if (!isOne.getInt())
      unknown.push_back(isOne);
  }
  constexpr StringLiteral kName = "the rank that it leaves";
  // A test of one size tells its branches what that size is.
  if (unknown.size() == 1)
    return buildBranches(node, unknown.front(), {kName, kName},
                         [&](size_t side) { return finish(most - side); });
  return buildBranches(
      node, decide(node, ones == count), {kName, kName}, [&](size_t side) {
        return side ? squeezeAll(node, count + 1, most, rest) : finish(count);
      });
}

static LogicalResult importSqueeze(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> axes = node.getList("axes", 1);
  if (failed(axes))
    return failure();
  Shape shape = node.getShape(x);
  if (axes->empty()) {
    size_t unknown = 0;
    for (auto [dim, size] : llvm::enumerate(shape)) {
      Expr isOne = decide(node, size == 1);
      unknown += !isOne.getInt();
      if (isOne.is(true))
        axes->push_back(dim);
    }
    if (unknown)
      return fork(node, [&](RestFn rest) {
        return squeezeAll(node, axes->size(), axes->size() + unknown, rest);
      });
  }
  Shape mask = node.requireAxes(*axes, shape.size());
  for (auto [dim, size, isRemoved] : llvm::enumerate(shape, mask)) {
    node.require((size == 1) | !isRemoved,
                 "dimension " + Twine(dim) + " does not have size 1");
    if (isRemoved.is(true))
      node.assumeEqual(size, 1);
  }
  x = node.assumeShape(x, node.getShape(x));
  return node.setOutputs(
      reshape(node, x, removeSizes(node.getShape(x), mask, axes->size())));
}

static LogicalResult importUnsqueeze(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> axes = node.getList("axes", 1);
  if (failed(axes))
    return failure();
  if (!node.getInput(1) && axes->empty())
    return node.refuse() << "the axes are missing";
  if (getRank(x) + std::ssize(*axes) > kMaxRank)
    return node.mismatch() << getLimitsMessage();
  Shape own = node.getShape(x), shape;
  Expr next = 0;
  for (Expr isNew : node.requireAxes(*axes, own.size() + axes->size())) {
    Expr size = 1;
    for (auto [dim, candidate] : llvm::enumerate(own))
      size = select((next == dim) & !isNew, candidate, size);
    shape.push_back(size);
    next = next + select(isNew, 0, 1);
  }
  return node.setOutputs(reshape(node, x, shape));
}

static LogicalResult importExpand(Node &node) {
  Value x = node.getInput(0);
  FailureOr<Shape> given = node.getList(node.getInput(1));
  if (failed(given))
    return failure();
  *given = node.requireSizes(*given);
  if (node.hasFailed())
    return failure();
  Shape shape = broadcastShapes(node, {*given, node.getShape(x)});
  for (auto [size, wanted] :
       llvm::zip(ArrayRef(shape).take_back(given->size()), *given))
    if (!isSame(size, wanted))
      node.require((wanted == size) | (wanted == 1),
                   "the input does not broadcast to the shape");
  return node.setOutputs(expand(node, x, node.requireSizes(shape)));
}

static LogicalResult importEyeLike(Node &node) {
  const OnnxValue &input = node.getOnnxInputs().front();
  Type declared = node.getInt("dtype") ? node.getDataType("dtype", std::nullopt)
                                       : input.declared;
  if (!declared || failed(node.requireRank(input.tensor, 2, 2, "the input")))
    return failure();
  Expr diagonal =
      clamp(node.getInt("k").value_or(0), -kMaxElements, kMaxElements);
  Value eye = generate(node, node.getShape(input.tensor), [&](Elements) {
    return convert(node,
                   getLoopIndex(node, 1) - getLoopIndex(node, 0) == diagonal,
                   getComputeType(declared));
  });
  return node.setOnnxOutputs({{eye, declared}});
}

void importer::addShapeOperators(OperatorTable &table) {
  table.add("Constant", "", importConstant, "No sparse tensors");
  table.add("ConstantOfShape", "I", importConstantOfShape);
  table.add("Expand", "TI", importExpand);
  table.add("EyeLike", "A", importEyeLike);
  table.add("Flatten", "T", importFlatten);
  table.add("Identity", "V", [](Node &node) {
    return node.setOnnxOutputs(node.getOnnxInputs());
  });
  table.add("Range", "NNN", importRange);
  table.add("Reshape", "TI", importReshape);
  table.add("Shape", "A", importShape);
  table.add("Size", "A", importSize);
  table.add("Squeeze", "T?I", importSqueeze);
  table.add("Unsqueeze", "T?I", importUnsqueeze);
}
