//===- Product.cpp - One product of a contraction -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Product.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "mx/Transforms/Contractions.h"

using namespace mlir;
using namespace mlir::mx;

/// What one lane of a dot-product instruction takes from a row.
static constexpr int64_t kGroupBytes = 4;

std::optional<Product> Product::match(OpResult result) {
  Product product;
  product.result = result;
  linalg::GenericOp op = product.op = result.getDefiningOp<linalg::GenericOp>();
  Operation *sum = getAccumulation(op, result.getResultNumber());
  Value running = op.getRegionOutputArgs()[result.getResultNumber()];
  Operation *term =
      sum->getOperand(sum->getOperand(0) == running).getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(term))
    return std::nullopt;

  SmallVector<OpOperand *> factors;
  for (Value factor : term->getOperands()) {
    if (!llvm::is_contained(op.getRegionInputArgs(), factor))
      return std::nullopt;
    factors.push_back(op.getMatchingOpOperand(cast<BlockArgument>(factor)));
  }
  std::optional<ConstantData> lhs = evaluateConstant(factors[0]->get());
  std::optional<ConstantData> rhs = evaluateConstant(factors[1]->get());
  // A state that starts as zeros is constant too, but it is no weight.
  if (lhs && rhs && lhs->isSplat != rhs->isSplat)
    (lhs->isSplat ? lhs : rhs).reset();
  if (lhs.has_value() == rhs.has_value())
    return std::nullopt;
  product.activations = factors[lhs ? 1 : 0];
  product.weights = factors[lhs ? 0 : 1];
  product.values = lhs ? *lhs : *rhs;

  product.sizes = getStaticLoopSizes(op);
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    auto indexes = [&](OpOperand *operand) {
      return op.getMatchingIndexingMap(operand).isFunctionOfDim(loop);
    };
    bool isReduction = kind == utils::IteratorType::reduction;
    if (product.sizes[loop] < 1 && (isReduction || indexes(product.weights)))
      return std::nullopt;
    if (isReduction)
      product.reductions.push_back(loop);
    if (!isReduction && indexes(product.activations))
      product.rows.push_back(loop);
    if (!isReduction && indexes(product.weights))
      product.channels.push_back(loop);
  }
  return product;
}

int64_t Product::getLength() {
  int64_t length = 1;
  for (unsigned loop : reductions)
    length *= sizes[loop];
  return length;
}

int64_t Product::getColumns() {
  int64_t columns = 1;
  for (unsigned loop : channels)
    if (!llvm::is_contained(rows, loop))
      columns *= sizes[loop];
  return columns;
}

AffineMap Product::getMapTo(ArrayRef<unsigned> loops) {
  return AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                              op.getContext())
      .compose(inverseAndBroadcastProjectedPermutation(
          op.getIndexingMapMatchingResult(result)));
}

/// Returns the reassociation that joins the last `count` of `rank` dimensions.
static SmallVector<ReassociationIndices> joinLast(int64_t rank, int64_t count) {
  SmallVector<ReassociationIndices> groups(rank - count + 1);
  for (int64_t dim : llvm::seq(rank))
    groups[std::min(dim, rank - count)].push_back(dim);
  return groups;
}

Value Product::buildMatrix(ImplicitLocOpBuilder &b, OpOperand *operand,
                           ArrayRef<unsigned> outerLoops) {
  SmallVector<unsigned> loops(outerLoops);
  loops.append(reductions);
  AffineMap map = op.getMatchingIndexingMap(operand).compose(
      inverseAndBroadcastProjectedPermutation(
          AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                               op.getContext())));
  Value matrix = operand->get();
  if (!map.isIdentity()) {
    SmallVector<OpFoldResult> shape = applyPermutationMap<OpFoldResult>(
        getMapTo(outerLoops), getSizes(b, getInit()));
    for (unsigned loop : reductions)
      shape.push_back(b.getIndexAttr(sizes[loop]));
    for (auto [size, loop] : llvm::zip(shape, loops))
      if (ShapedType::isStatic(sizes[loop]))
        size = b.getIndexAttr(sizes[loop]);
    matrix = buildMap(b, shape, matrix, map,
                      [](OpBuilder &, ValueRange in) { return in.front(); });
  }
  // The type may know less than the loops do.
  SmallVector<int64_t> known =
      llvm::map_to_vector(loops, [&](unsigned loop) { return sizes[loop]; });
  matrix = b.createOrFold<tensor::CastOp>(
      cast<ShapedType>(matrix.getType()).clone(known), matrix);
  if (reductions.size() == 1)
    return matrix;
  return tensor::CollapseShapeOp::create(
      b, matrix, joinLast(loops.size(), reductions.size()));
}

Value Product::buildRows(ImplicitLocOpBuilder &b) {
  return buildMatrix(b, activations, rows);
}

Value Product::buildChannels(ImplicitLocOpBuilder &b) {
  return buildMatrix(b, weights, channels);
}

/// Builds [..., groups, group] from [..., length], padded with zeros or with
/// `zero`.
static Value splitIntoGroups(ImplicitLocOpBuilder &b, Value matrix,
                             int64_t group, Value zero = {}) {
  auto type = cast<ShapedType>(matrix.getType());
  int64_t length = type.getShape().back();
  int64_t groups = llvm::divideCeil(length, group);
  SmallVector<OpFoldResult> shape = getSizes(b, matrix);
  if (int64_t padding = groups * group - length) {
    SmallVector<OpFoldResult> low(shape.size(), b.getIndexAttr(0)), high = low;
    high.back() = b.getIndexAttr(padding);
    if (!zero)
      zero = arith::ConstantOp::create(b, b.getZeroAttr(type.getElementType()));
    matrix = tensor::PadOp::create(b, Type(), matrix, low, high, zero);
  }
  shape.back() = b.getIndexAttr(groups);
  shape.push_back(b.getIndexAttr(group));
  SmallVector<int64_t> known(type.getShape().drop_back());
  known.append({groups, group});
  return tensor::ExpandShapeOp::create(b, type.clone(known), matrix,
                                       joinLast(shape.size(), 2), shape);
}

/// Builds `init += lhs * rhs`, with the factors widened to the type of `init`.
static Value buildContraction(ImplicitLocOpBuilder &b, Value lhs,
                              bool isLhsSigned, Value rhs, Value init,
                              ArrayRef<AffineMap> maps) {
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(maps.back().getNumDims()))
    iterators.push_back(maps.back().isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);
  auto body = [&](OpBuilder &nested, Location loc, ValueRange in) {
    ImplicitLocOpBuilder inner(loc, nested);
    Type wide = in[2].getType();
    Value x = convertScalarToDtype(inner, loc, in[0], wide, !isLhsSigned);
    Value w = convertScalarToDtype(inner, loc, in[1], wide, false);
    ArithBuilder arithmetic(inner, loc, arith::IntegerOverflowFlags::nsw);
    linalg::YieldOp::create(inner, arithmetic.add(in[2], arithmetic.mul(x, w)));
  };
  return linalg::GenericOp::create(b, init.getType(), ValueRange{lhs, rhs},
                                   init, maps, iterators, body)
      .getResult(0);
}

Value Product::buildGrouped(ImplicitLocOpBuilder &b, Value narrowRows,
                            bool areRowsSigned, Value narrowChannels,
                            Value init) {
  // The loops are the result's dimensions, then the groups and their elements.
  unsigned rank = cast<ShapedType>(init.getType()).getRank();
  AffineMap loops = b.getMultiDimIdentityMap(rank + 2);
  AffineMap resultMap = loops.getSliceMap(0, rank);
  auto read = [&](AffineMap outer) {
    return concatAffineMaps({outer.compose(resultMap), loops.getMinorSubMap(2)},
                            b.getContext());
  };
  int64_t group =
      kGroupBytes / getElementBytes(getElementTypeOrSelf(narrowRows));
  Value lhs = splitIntoGroups(b, narrowRows, group);
  Value rhs = splitIntoGroups(b, narrowChannels, group);
  return buildContraction(
      b, lhs, areRowsSigned, rhs, init,
      {read(getRowMap()), read(getChannelMap()), resultMap});
}

std::optional<int64_t> Product::chooseDepth() {
  AffineMap map = op.getMatchingIndexingMap(activations);
  std::optional<int64_t> depth;
  auto *chosen = reductions.end();
  for (unsigned &loop : reductions) {
    std::optional<unsigned> dim =
        map.getResultPosition(getAffineDimExpr(loop, op.getContext()));
    if (dim && !map.dropResult(*dim).isFunctionOfDim(loop) &&
        op.getShape(activations)[*dim] == sizes[loop] &&
        (!depth || sizes[loop] >= sizes[*chosen])) {
      depth = *dim;
      chosen = &loop;
    }
  }
  if (depth)
    std::rotate(chosen, chosen + 1, reductions.end());
  return depth;
}

Value Product::buildWindowed(ImplicitLocOpBuilder &b, Value narrowActivations,
                             int64_t depth, bool areSigned, Value zero,
                             Value narrowChannels) {
  // The loops are the result's dimensions, the reductions, and a group.
  AffineMap result = op.getIndexingMapMatchingResult(this->result);
  SmallVector<unsigned> order;
  for (unsigned dim : llvm::seq(result.getNumResults()))
    order.push_back(result.getDimPosition(dim));
  order.append(reductions);
  order.push_back(op.getNumLoops());
  AffineMap renumber = inverseAndBroadcastProjectedPermutation(
      AffineMap::getMultiDimMapWithTargets(op.getNumLoops() + 1, order,
                                           b.getContext()));
  auto renumbered = [&](ArrayRef<AffineExpr> indexes) {
    return AffineMap::get(op.getNumLoops() + 1, 0, indexes, b.getContext())
        .compose(renumber);
  };
  auto listLoops = [&](ArrayRef<unsigned> outer) {
    SmallVector<AffineExpr> indexes;
    for (unsigned loop : outer)
      indexes.push_back(b.getAffineDimExpr(loop));
    for (unsigned loop : ArrayRef(order).take_back(reductions.size() + 1))
      indexes.push_back(b.getAffineDimExpr(loop));
    return indexes;
  };
  SmallVector<AffineExpr> places(
      op.getMatchingIndexingMap(activations).dropResult(depth).getResults());
  places.append({b.getAffineDimExpr(reductions.back()),
                 b.getAffineDimExpr(op.getNumLoops())});

  auto type = cast<ShapedType>(narrowChannels.getType());
  SmallVector<int64_t> shape(type.getShape().drop_back());
  for (unsigned loop : reductions)
    shape.push_back(sizes[loop]);
  Value filter = b.createOrFold<tensor::ExpandShapeOp>(
      type.clone(shape), narrowChannels,
      joinLast(shape.size(), reductions.size()));
  int64_t group = kGroupBytes / getElementBytes(zero.getType());
  Value lhs = splitIntoGroups(b, narrowActivations, group, zero);
  Value start = arith::ConstantIntOp::create(b, 0, 32);
  SmallVector<OpFoldResult> resultSizes = getSizes(b, getInit());
  return buildContraction(b, lhs, areSigned, splitIntoGroups(b, filter, group),
                          buildFill(b, resultSizes, start),
                          {renumbered(places), renumbered(listLoops(channels)),
                           renumbered(result.getResults())});
}

Value Product::buildRowSums(ImplicitLocOpBuilder &b, Value narrowActivations,
                            int64_t depth, bool areSigned, Value zero) {
  SmallVector<AffineExpr> places(
      op.getMatchingIndexingMap(activations).dropResult(depth).getResults());
  places.push_back(b.getAffineDimExpr(reductions.back()));
  Value start = arith::ConstantIntOp::create(b, 0, 32);
  SmallVector<unsigned> loops = rows;
  loops.append(reductions);
  AffineMap all = b.getMultiDimIdentityMap(loops.size());
  AffineMap windows =
      AffineMap::get(op.getNumLoops(), 0, places, b.getContext())
          .compose(inverseAndBroadcastProjectedPermutation(
              AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                                   b.getContext())));
  SmallVector<utils::IteratorType> iterators(rows.size(),
                                             utils::IteratorType::parallel);
  iterators.resize(loops.size(), utils::IteratorType::reduction);
  Value init = buildFill(
      b, applyPermutationMap<OpFoldResult>(getRowMap(), getSizes(b, getInit())),
      start);
  // Only this says how far a window reaches.
  Value extents = tensor::EmptyOp::create(
      b,
      llvm::map_to_vector(reductions,
                          [&](unsigned loop) { return sizes[loop]; }),
      b.getI8Type());
  auto add = [&](OpBuilder &nested, Location loc, ValueRange in) {
    auto widen = [&](Value level) {
      return convertScalarToDtype(nested, loc, level, start.getType(),
                                  !areSigned);
    };
    ArithBuilder arithmetic(nested, loc, arith::IntegerOverflowFlags::nsw);
    Value level = widen(in[0]);
    linalg::YieldOp::create(
        nested, loc, arithmetic.add(in[2], arithmetic.sub(level, widen(zero))));
  };
  auto rowSums = linalg::GenericOp::create(
      b, init.getType(), ValueRange{narrowActivations, extents}, init,
      ArrayRef{windows, all.getMinorSubMap(reductions.size()),
               all.getSliceMap(0, rows.size())},
      iterators, add);
  return rowSums.getResult(0);
}

Value Product::buildLike(ImplicitLocOpBuilder &b, Value otherActivations,
                         Value otherWeights, Value init) {
  return buildContraction(b, otherActivations, /*isLhsSigned=*/true,
                          otherWeights, init,
                          {op.getMatchingIndexingMap(activations),
                           op.getMatchingIndexingMap(weights),
                           op.getIndexingMapMatchingResult(result)});
}

AffineMap Product::getWeightChannelMap() {
  return AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), channels,
                                              op.getContext())
      .compose(inverseAndBroadcastProjectedPermutation(
          op.getMatchingIndexingMap(weights)));
}
