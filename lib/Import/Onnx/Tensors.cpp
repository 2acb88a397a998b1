//===- Tensors.cpp - Maps, broadcasts and reductions ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx::importer;
namespace importer = mlir::mx::importer;

AffineMap importer::getProjection(Node &node, int64_t numLoops,
                                  ArrayRef<int64_t> loops) {
  return AffineMap::getMultiDimMapWithTargets(
      numLoops, llvm::to_vector_of<unsigned>(loops), node.getContext());
}

SmallVector<int64_t> importer::getRange(int64_t first, int64_t end) {
  return llvm::to_vector(llvm::seq(first, end));
}

Expr importer::getLoopIndex(Node &node, int64_t loop) {
  return {node, linalg::IndexOp::create(node, loop)};
}

Expr importer::extract(Node &node, Value tensor, ArrayRef<Expr> indexes) {
  return node.getElement(
      tensor::ExtractOp::create(node, tensor, node.getValues(indexes)));
}

Value importer::insert(Node &node, Value tensor, ArrayRef<Expr> indexes,
                       Expr element) {
  Type type = getElementType(tensor);
  return tensor::InsertOp::create(
      node, convert(node, element, type).materialize(node, type), tensor,
      node.getValues(indexes));
}

Value importer::empty(Node &node, ArrayRef<Expr> shape, Type element) {
  return tensor::EmptyOp::create(node, node.getFoldResults(shape), element);
}

Value importer::fill(Node &node, ArrayRef<Expr> shape, Expr scalar,
                     Type element) {
  return buildFill(node, node.getFoldResults(shape),
                   scalar.materialize(node, element));
}

Value importer::fromElements(Node &node, ArrayRef<int64_t> shape,
                             ArrayRef<Expr> elements, Type element) {
  auto type = RankedTensorType::get(shape, element);
  if (elements.empty())
    return tensor::EmptyOp::create(node, type, ValueRange());
  return node.createOrFold<tensor::FromElementsOp>(
      type, llvm::map_to_vector(elements, [&](Expr scalar) {
        return convert(node, scalar, element).materialize(node, element);
      }));
}

/// Builds a body with the node's own builder, which its expressions use.
static Value buildBody(Node &node, OpBuilder &nested, ValueRange arguments,
                       ScalarFn body) {
  OpBuilder::InsertionGuard guard(node);
  node.restoreInsertionPoint(nested.saveInsertionPoint());
  Shape elements;
  for (Value argument : arguments)
    elements.push_back(node.getElement(argument));
  return body(elements).materialize(node, node.getIndexType());
}

static auto unzip(ArrayRef<Operand> operands) {
  std::pair<SmallVector<Value>, SmallVector<AffineMap>> lists;
  for (auto [tensor, map] : operands) {
    lists.first.push_back(tensor);
    lists.second.push_back(map);
  }
  return lists;
}

/// Returns the one number that a constant tensor holds everywhere, or null.
static Value getSplat(Node &node, Value tensor) {
  std::optional<mx::ConstantData> data = mx::readConstant(tensor);
  if (!data || !data->isSplat || data->bytes.empty())
    return {};
  return arith::ConstantOp::create(node, data->getElement(0));
}

std::optional<Expr> importer::getUniformElement(Node &node, Value tensor) {
  while (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  Value scalar = fill ? fill.getInputs().front() : getSplat(node, tensor);
  return scalar ? std::optional(Expr(node, scalar)) : std::nullopt;
}

Value importer::map(Node &node, ArrayRef<Expr> shape,
                    ArrayRef<Operand> operands, ScalarFn body) {
  // A constant that is the same everywhere goes into the body, where it folds.
  SmallVector<Value> elements;
  SmallVector<Operand> read;
  for (const Operand &operand : operands)
    if (!elements.emplace_back(getSplat(node, operand.tensor)))
      read.push_back(operand);
  auto [tensors, maps] = unzip(read);
  Value result =
      buildMap(node, node.getFoldResults(shape), tensors, maps,
               [&](ImplicitLocOpBuilder &nested, ValueRange arguments) {
                 auto next = arguments.begin();
                 for (Value &element : elements)
                   element = element ? element : *next++;
                 return buildBody(node, nested, elements, body);
               });
  if (llvm::any_of(shape, [](Expr size) { return size.is(0); }))
    return cast<linalg::LinalgOp>(result.getDefiningOp()).getDpsInits().front();
  return result;
}

Value importer::generate(Node &node, ArrayRef<Expr> shape, ScalarFn body) {
  return map(node, shape, {}, [&](Elements) {
    Shape indexes;
    for (size_t dim : llvm::seq(shape.size()))
      indexes.push_back(shape[dim].is(1) ? 0 : getLoopIndex(node, dim));
    return body(indexes);
  });
}

Value importer::convertElements(Node &node, Value tensor, Type type) {
  if (getElementType(tensor) == type)
    return tensor;
  return elementwise(node, tensor,
                     [&](Elements in) { return convert(node, in[0], type); });
}

Value importer::storeFloats(Node &node, ArrayRef<int64_t> shape,
                            ArrayRef<double> numbers, Type element) {
  auto store = [&]<typename Real>(ArrayRef<Real> reals) -> Value {
    return arith::ConstantOp::create(
        node, mx::getConstantAttr(RankedTensorType::get(shape, element),
                                  {reinterpret_cast<const char *>(reals.data()),
                                   reals.size() * sizeof(Real)}));
  };
  return element.isF64() ? store(numbers)
                         : store(ArrayRef(llvm::to_vector_of<float>(numbers)));
}

//===----------------------------------------------------------------------===//
// Broadcasting
//===----------------------------------------------------------------------===//

Shape importer::broadcastShapes(Node &node, ArrayRef<Shape> shapes) {
  Shape result;
  for (const Shape &shape : shapes) {
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (auto [common, size] :
         llvm::zip(MutableArrayRef(result).take_back(shape.size()), shape)) {
      if (size.is(1) || isSame(common, size) ||
          (common.getInt() && !common.is(1)))
        continue;
      common = size.getInt() ? size : select(common == 1, size, common);
    }
  }
  return result;
}

Operand importer::broadcast(Node &node, Value tensor, ArrayRef<Expr> shape) {
  Shape own = node.getShape(tensor);
  if (failed(node.requireRank(tensor, 0, shape.size(), "an operand")))
    return {empty(node, {}, getElementType(tensor)),
            getProjection(node, shape.size(), {})};

  SmallVector<AffineExpr> indexes;
  SmallVector<int64_t> uncertain;
  Shape stretched = own;
  for (auto [dim, size] : llvm::enumerate(own)) {
    size_t loop = dim + shape.size() - own.size();
    indexes.push_back(node.getAffineDimExpr(loop));
    if (isSame(size, shape[loop]))
      continue;
    if (size.is(1)) {
      indexes.back() = node.getAffineConstantExpr(0);
    } else if (size.getInt() || shape[loop].is(1)) {
      stretched[dim] =
          node.requireEqual(size, shape[loop], "sizes that must broadcast");
    } else {
      node.require((size == shape[loop]) | (size == 1),
                   "the operands' shapes do not broadcast");
      stretched[dim] = shape[loop];
      uncertain.push_back(dim);
    }
  }
  // A size that may turn out to be 1 is stretched apart from its user, which
  // keeps plain indexing maps.
  if (!uncertain.empty()) {
    Shape steps(own.size(), 1);
    for (int64_t dim : uncertain)
      steps[dim] = select(own[dim] == 1, 0, 1);
    tensor = generate(node, stretched, [&](Elements at) {
      Shape source;
      for (auto [index, step] : llvm::zip(at, steps))
        source.push_back(index * step);
      return extract(node, tensor, source);
    });
  }
  return {node.assumeShape(tensor, stretched),
          AffineMap::get(shape.size(), 0, indexes, node.getContext())};
}

Value importer::expand(Node &node, Value tensor, ArrayRef<Expr> shape) {
  Operand operand = broadcast(node, tensor, shape);
  if (operand.map.isIdentity())
    return operand.tensor;
  if (Value scalar = getSplat(node, tensor))
    return fill(node, shape, {node, scalar}, scalar.getType());
  return map(node, shape, operand, [](Elements in) { return in[0]; });
}

Value importer::elementwise(Node &node, ValueRange tensors, ScalarFn body) {
  Shape shape =
      broadcastShapes(node, llvm::map_to_vector(tensors, [&](Value tensor) {
                        return node.getShape(tensor);
                      }));
  SmallVector<Operand> operands;
  for (Value tensor : tensors)
    operands.push_back(broadcast(node, tensor, shape));
  return map(node, shape, operands, body);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Value importer::accumulate(Node &node, Operand init, ArrayRef<Operand> operands,
                           ScalarFn body) {
  auto [tensors, maps] = unzip(operands);
  maps.push_back(init.map);
  auto isEmpty = [](Value tensor) {
    return llvm::is_contained(cast<ShapedType>(tensor.getType()).getShape(), 0);
  };
  if (isEmpty(init.tensor) || llvm::any_of(tensors, isEmpty))
    return init.tensor;

  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(init.map.getNumDims()))
    iterators.push_back(init.map.isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);
  return linalg::GenericOp::create(
             node, init.tensor.getType(), tensors, init.tensor, maps, iterators,
             [&](OpBuilder &nested, Location loc, ValueRange elements) {
               linalg::YieldOp::create(nested, loc,
                                       buildBody(node, nested, elements, body));
             })
      .getResult(0);
}

Value importer::contract(Node &node, Operand init, Operand a, Operand b) {
  return accumulate(node, init, {a, b},
                    [](Elements in) { return in[2] + in[0] * in[1]; });
}

Expr importer::combine(Reduction kind, Expr a, Expr b) {
  switch (kind) {
  case Reduction::Sum:
    return a + b;
  case Reduction::Product:
    return a * b;
  case Reduction::Min:
    return min(a, b);
  case Reduction::Max:
    return max(a, b);
  }
  llvm_unreachable("unknown reduction");
}

Expr importer::getNeutral(Node &node, Reduction kind, Type element) {
  Expr zero = node.getElement(Expr(0).materialize(node, element));
  if (kind == Reduction::Sum || kind == Reduction::Product)
    return zero.like(kind == Reduction::Product);
  bool isMin = kind == Reduction::Min;
  if (zero.isFloat())
    return zero.like(isMin ? HUGE_VAL : -HUGE_VAL);
  unsigned width = element.getIntOrFloatBitWidth();
  if (zero.isUnsigned() || width == 1)
    return zero.like(isMin ? -1 : 0);
  return zero.like(isMin ? llvm::maxIntN(width) : llvm::minIntN(width));
}

Value importer::reduce(Node &node, Value tensor, ArrayRef<int64_t> axes,
                       Reduction kind) {
  if (axes.empty())
    return tensor;
  int64_t rank = getRank(tensor);
  SmallVector<int64_t> kept;
  Shape shape;
  for (int64_t dim : llvm::seq(rank)) {
    if (!llvm::is_contained(axes, dim)) {
      kept.push_back(dim);
      shape.push_back(node.getSize(tensor, dim));
    }
  }
  Type element = getElementType(tensor);
  Value init = fill(node, shape, getNeutral(node, kind, element), element);
  return accumulate(node, {init, getProjection(node, rank, kept)},
                    Operand{tensor, node.getMultiDimIdentityMap(rank)},
                    [&](Elements in) { return combine(kind, in[1], in[0]); });
}

Value importer::reduceKeepingDims(Node &node, Value tensor,
                                  ArrayRef<int64_t> axes, Reduction kind) {
  Shape shape = node.getShape(tensor);
  for (int64_t axis : axes)
    shape[axis] = 1;
  return reshape(node, reduce(node, tensor, axes, kind), shape);
}

Value importer::reduceWindows(Node &node, ArrayRef<Expr> shape,
                              ArrayRef<Expr> window, Reduction kind,
                              Type element, ScalarFn body) {
  int64_t rank = shape.size(), numLoops = rank + window.size();
  Value init = fill(node, shape, getNeutral(node, kind, element), element);
  // As in upstream's pooling ops, an operand that is not read sizes the window.
  Operand extent{empty(node, window, element),
                 getProjection(node, numLoops, getRange(rank, numLoops))};
  return accumulate(node,
                    {init, getProjection(node, numLoops, getRange(0, rank))},
                    extent, [&](Elements in) {
                      Shape at;
                      for (int64_t loop : llvm::seq(numLoops))
                        at.push_back(getLoopIndex(node, loop));
                      return combine(kind, in.back(), body(at));
                    });
}

Value importer::scanMiddleAxis(Node &node, Value tensor, Reduction kind,
                               bool isExclusive, bool isReverse) {
  Shape shape = node.getShape(tensor);
  Type element = getElementType(tensor);
  Value inits[] = {empty(node, shape, element),
                   fill(node, {shape[0], shape[2]},
                        getNeutral(node, kind, element), element)};
  auto advance = [&](Expr step, ValueRange state) -> SmallVector<Value> {
    Expr position = isReverse ? shape[1] - 1 - step : step;
    Value next = elementwise(
        node, {state[1], Box(node, tensor).pick(1, position).extract()},
        [&](Elements in) { return combine(kind, in[0], in[1]); });
    return {Box(node, state[0])
                .pick(1, position)
                .insert(isExclusive ? state[1] : next),
            next};
  };
  return repeat(node, shape[1], inits, advance).front();
}

Value importer::average(Node &node, Value tensor, ArrayRef<int64_t> axes) {
  Expr count = 1;
  for (int64_t axis : axes)
    count = count * node.getSize(tensor, axis);
  Type element = getElementType(tensor);
  count = convert(node, element.isFloat() ? count : max(count, 1), element);
  return elementwise(node,
                     reduceKeepingDims(node, tensor, axes, Reduction::Sum),
                     [&](Elements sum) { return sum[0] / count; });
}

void importer::requireAll(Node &node, Value tensor,
                          function_ref<Expr(Expr)> predicate,
                          const Twine &message) {
  int64_t rank = getRank(tensor);
  Type flag = node.getI32Type();
  Value anyFails = accumulate(
      node, {fill(node, {}, 0, flag), getProjection(node, rank, {})},
      Operand{tensor, node.getMultiDimIdentityMap(rank)}, [&](Elements in) {
        Expr soFar(node, in[1].getValue());
        return max(soFar, select(predicate(in[0]), soFar.like(0), 1));
      });
  node.require(node.getScalar(anyFails) == 0, message);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

static void keepSizes(Node &node, ValueRange values, ValueRange inits) {
  for (auto [value, init] : llvm::zip_equal(values, inits))
    if (isa<TensorType>(init.getType()))
      node.assumeShape(value, node.getShape(init));
}

/// Ends `block` with what `body` makes of `state`, in a scope of its own.
static void buildYield(Node &node, Block *block, ValueRange state,
                       ValueRange inits, StateFn body) {
  OpBuilder::InsertionGuard guard(node);
  Facts::ScopeTy scope(node.importer.facts);
  node.setInsertionPointToEnd(block);
  keepSizes(node, state, inits);
  SmallVector<Value> results = body(state);
  for (auto [result, init] : llvm::zip_equal(results, inits))
    result = castTo(node, result, init.getType());
  scf::YieldOp::create(node, results);
}

SmallVector<Value>
importer::repeat(Node &node, Expr count, ValueRange inits,
                 function_ref<SmallVector<Value>(Expr, ValueRange)> body) {
  SmallVector<Value> bounds = node.getValues({0, count, 1});
  auto loop = scf::ForOp::create(node, bounds[0], bounds[1], bounds[2], inits);
  buildYield(node, loop.getBody(), loop.getRegionIterArgs(), inits,
             [&](ValueRange state) {
               node.importer.facts.insert(
                   loop.getInductionVar(),
                   {nullptr, getAsOpFoldResult(bounds[1])});
               return body({node, loop.getInductionVar()}, state);
             });
  keepSizes(node, loop.getResults(), inits);
  return loop.getResults();
}

SmallVector<Value>
importer::repeatWhile(Node &node, ValueRange inits,
                      function_ref<Expr(ValueRange)> condition, StateFn body) {
  auto loop =
      scf::WhileOp::create(node, inits.getTypes(), inits, nullptr, nullptr);
  {
    OpBuilder::InsertionGuard guard(node);
    Facts::ScopeTy scope(node.importer.facts);
    node.setInsertionPointToEnd(loop.getBeforeBody());
    ValueRange state = loop.getBeforeArguments();
    scf::ConditionOp::create(
        node, condition(state).materialize(node, node.getI1Type()), state);
  }
  buildYield(node, loop.getAfterBody(), loop.getAfterArguments(), inits, body);
  keepSizes(node, loop.getResults(), inits);
  return loop.getResults();
}

SmallVector<Value> importer::updateIf(Node &node, Expr condition,
                                      ValueRange state, StateFn body) {
  auto branch = scf::IfOp::create(node, state.getTypes(),
                                  condition.materialize(node, node.getI1Type()),
                                  /*withElseRegion=*/true);
  buildYield(node, branch.thenBlock(), state, state, body);
  buildYield(node, branch.elseBlock(), state, state,
             [](ValueRange same) { return llvm::to_vector(same); });
  keepSizes(node, branch.getResults(), state);
  return branch.getResults();
}
