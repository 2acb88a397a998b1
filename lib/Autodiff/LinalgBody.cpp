//===- LinalgBody.cpp - New linalg ops from an old body -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LinalgBody.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// Returns the loops that are results of `map` by themselves, in its order.
static SetVector<unsigned> getPlainLoops(AffineMap map) {
  SetVector<unsigned> loops;
  for (AffineExpr expr : map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops.insert(loop.getPosition());
  return loops;
}

SmallVector<Value> autodiff::applyMap(ImplicitLocOpBuilder &b, AffineMap map,
                                      ValueRange point) {
  SmallVector<OpFoldResult> operands;
  for (Value index : point)
    operands.push_back(index ? OpFoldResult(index) : b.getIndexAttr(0));
  return getValueOrCreateConstantIndexOp(
      b, b.getLoc(),
      affine::makeComposedFoldedMultiResultAffineApply(b, b.getLoc(), map,
                                                       operands));
}

LinalgBody::LinalgBody(ImplicitLocOpBuilder &b, linalg::LinalgOp op)
    : b(b), op(op), loopSizes(op.getNumLoops()) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    copies.map(op.getMatchingBlockArgument(operand),
               read(operand->get(), op.getMatchingIndexingMap(operand)));
  for (Operation &inner : op.getBlock()->without_terminator())
    block.push_back(inner.clone(copies));
}

Value LinalgBody::read(Value tensor, AffineMap map) {
  Value scalar = block.addArgument(getElementTypeOrSelf(tensor), op.getLoc());
  bind(scalar, tensor, map);
  return scalar;
}

void LinalgBody::bind(Value scalar, Value tensor, AffineMap map) {
  sources[scalar] = {tensor, map};
}

OpFoldResult LinalgBody::getLoopSize(unsigned loop) {
  OpFoldResult &size = loopSizes[loop];
  if (size)
    return size;
  SmallVector<std::pair<Value, unsigned>> places;
  op.mapIterationSpaceDimToAllOperandDims(loop, places);
  for (auto [tensor, dim] : places)
    if (!cast<ShapedType>(tensor.getType()).isDynamicDim(dim))
      return size = getSize(b, tensor, dim);
  // The inits come last, and their sizes are at hand.
  for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
    if (auto dim = op.getMatchingIndexingMap(&operand).getResultPosition(
            b.getAffineDimExpr(loop)))
      return size = getSize(b, operand.get(), *dim);
  llvm_unreachable("every loop of a linalg op has a size");
}

SmallVector<OpFoldResult> LinalgBody::getSizes(AffineMap map) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    return loop ? getLoopSize(loop.getPosition()) : b.getIndexAttr(1);
  });
}

LinalgBody::Cut LinalgBody::cut(ValueRange scalars) {
  Cut cut;
  SetVector<Value> values(scalars.begin(), scalars.end());
  DenseSet<Operation *> seen;
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *producer = value.getDefiningOp();
    if (sources.contains(value)) {
      cut.leaves.push_back(value);
    } else if (value.getParentBlock() == &block &&
               seen.insert(producer).second) {
      cut.ops.push_back(producer);
      producer->walk(
          [&](Operation *op) { values.insert_range(op->getOperands()); });
    }
  }
  llvm::sort(cut.ops, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  return cut;
}

llvm::SmallBitVector LinalgBody::getLoopsOf(ValueRange scalars) {
  Cut parts = cut(scalars);
  llvm::SmallBitVector loops(op.getNumLoops());
  for (Value leaf : parts.leaves)
    loops |= ~getUnusedDimsBitVector(sources[leaf].map);
  for (Operation *inner : parts.ops)
    if (auto index = dyn_cast<linalg::IndexOp>(inner))
      loops.set(index.getDim());
  return loops;
}

bool LinalgBody::areIndependent(ValueRange scalars) {
  DenseSet<Operation *> seen;
  for (Value scalar : scalars)
    for (Operation *inner : cut(scalar).ops)
      if (inner->getNumOperands() && !seen.insert(inner).second)
        return false;
  return true;
}

SmallVector<Value> LinalgBody::build(ValueRange scalars, AffineMap map,
                                     ValueRange inits, bool accumulates) {
  // The loops of the result come first, and those that are summed over last.
  SetVector<unsigned> order = getPlainLoops(map);
  SmallVector<utils::IteratorType> iterators(order.size(),
                                             utils::IteratorType::parallel);
  order.insert_range(llvm::seq(op.getNumLoops()));
  iterators.resize(order.size(), utils::IteratorType::reduction);
  AffineMap renumbering =
      inversePermutation(AffineMap::getMultiDimMapWithTargets(
          order.size(), order.getArrayRef(), b.getContext()));

  Cut parts = cut(scalars);
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  order.set_subtract(getPlainLoops(map));
  for (Value leaf : parts.leaves) {
    inputs.push_back(sources[leaf].tensor);
    maps.push_back(sources[leaf].map);
    order.set_subtract(getPlainLoops(maps.back()));
  }
  // Some loops may have lost the operands that gave their sizes.
  if (!order.empty()) {
    maps.push_back(AffineMap::getMultiDimMapWithTargets(
        op.getNumLoops(), order.getArrayRef(), b.getContext()));
    inputs.push_back(tensor::EmptyOp::create(b, getSizes(maps.back()),
                                             scalars[0].getType()));
  }
  maps.append(inits.size(), map);
  if (!iterators.empty())
    for (AffineMap &each : maps)
      each = each.compose(renumbering);

  auto generic = linalg::GenericOp::create(
      b, inits.getTypes(), inputs, inits, maps, iterators,
      [&](OpBuilder &inner, Location loc, ValueRange elements) {
        IRMapping mapping;
        mapping.map(parts.leaves, elements);
        for (Operation *original : parts.ops)
          if (auto index =
                  dyn_cast<linalg::IndexOp>(inner.clone(*original, mapping)))
            index.setDim(renumbering.getDimPosition(index.getDim()));
        SmallVector<Value> results = llvm::map_to_vector(
            scalars, [&](Value x) { return mapping.lookupOrDefault(x); });
        if (accumulates)
          results[0] =
              arith::AddFOp::create(inner, loc, elements.back(), results[0]);
        linalg::YieldOp::create(inner, loc, results);
      });
  return generic.getResults();
}

SmallVector<Value> LinalgBody::buildMap(ValueRange scalars, AffineMap map) {
  if (Source source = sources.lookup(scalars[0]);
      scalars.size() == 1 && source.map == map &&
      isa<TensorType>(source.tensor.getType()))
    return {source.tensor};
  SmallVector<Value> inits;
  for (Value scalar : scalars)
    inits.push_back(
        tensor::EmptyOp::create(b, getSizes(map), scalar.getType()));
  return build(scalars, map, inits, /*accumulates=*/false);
}

Value LinalgBody::buildSum(Value scalar, AffineMap map, Value total) {
  if (!total && getPlainLoops(map).size() == op.getNumLoops())
    return buildMap(scalar, map).front();
  if (!total)
    total = buildFill(
        b, getSizes(map),
        arith::ConstantOp::create(b, b.getZeroAttr(scalar.getType())));
  return build(scalar, map, total, /*accumulates=*/true).front();
}

SmallVector<Value> LinalgBody::evaluate(ValueRange scalars, ValueRange point) {
  Cut parts = cut(scalars);
  IRMapping mapping;
  for (Value leaf : parts.leaves) {
    auto [value, map] = sources[leaf];
    if (isa<TensorType>(value.getType()))
      value = tensor::ExtractOp::create(b, value, applyMap(b, map, point));
    mapping.map(leaf, value);
  }
  for (Operation *original : parts.ops) {
    if (auto index = dyn_cast<linalg::IndexOp>(original)) {
      mapping.map(index.getResult(), point[index.getDim()]);
      continue;
    }
    b.clone(*original, mapping);
  }
  return llvm::map_to_vector(
      scalars, [&](Value x) { return mapping.lookupOrDefault(x); });
}
