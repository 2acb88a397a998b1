//===- Invariants.cpp - What a loop leaves unchanged ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

OpFoldResult Invariants::hoist(OpFoldResult value) {
  if (!value || isa<Attribute>(value))
    return value;
  return hoistValue(cast<Value>(value));
}

Value Invariants::hoistValue(Value value) {
  scf::ForOp loop = getLoop();
  if (loop.isDefinedOutsideOfLoop(value))
    return value;
  if (auto known = values.find(value); known != values.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  if (!op || isa<ShapedType>(value.getType()))
    return {};

  values[value] = {};
  ImplicitLocOpBuilder b(op->getLoc(), loop);
  if (auto query = dyn_cast<tensor::DimOp>(op);
      query && query.getConstantIndex()) {
    OpFoldResult size = hoistSize(query.getSource(), *query.getConstantIndex());
    return values[value] =
               size ? getValueOrCreateConstantIndexOp(b, b.getLoc(), size)
                    : Value();
  }
  if (!isPure(op) || op->getNumRegions() || isa<tensor::ExtractOp>(op))
    return {};
  IRMapping mapping;
  for (Value operand : op->getOperands()) {
    Value hoisted = hoistValue(operand);
    if (!hoisted)
      return {};
    mapping.map(operand, hoisted);
  }
  b.clone(*op, mapping);
  return values[value] = mapping.lookup(value);
}

OpFoldResult Invariants::hoistSize(Value tensor, int64_t dim) {
  scf::ForOp loop = getLoop();
  ImplicitLocOpBuilder b(tensor.getLoc(), loop);
  if (!loop.isDefinedOutsideOfLoop(tensor))
    b.setInsertionPoint(body->getTerminator());
  OpFoldResult size = getSize(b, tensor, dim);
  auto value = dyn_cast<Value>(size);
  auto query = value ? value.getDefiningOp<tensor::DimOp>() : tensor::DimOp();
  if (!query || loop.isDefinedOutsideOfLoop(value) ||
      query.getSource() != tensor)
    return hoist(size);

  // The tensor's producer has to say.
  if (auto carried = dyn_cast<BlockArgument>(tensor))
    return hoistCarriedSize(carried, dim);
  Operation *op = tensor.getDefiningOp();
  unsigned number = cast<OpResult>(tensor).getResultNumber();
  if (auto inner = dyn_cast<scf::ForOp>(op))
    return hoist(Invariants(inner).hoistCarriedSize(
        inner.getRegionIterArg(number), dim));
  b.setInsertionPoint(op);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(b, op, shapes)))
    return {};
  return hoist(shapes[number][dim]);
}

/// Proves by induction that a carried tensor keeps its initial size.
OpFoldResult Invariants::hoistCarriedSize(BlockArgument carried, int64_t dim) {
  if (auto known = carriedSizes.find({carried, dim});
      known != carriedSizes.end())
    return known->second;
  scf::ForOp loop = getLoop();
  OpFoldResult first = hoistSize(loop.getTiedLoopInit(carried)->get(), dim);
  Invariants step(loop);
  step.carriedSizes = carriedSizes;
  step.carriedSizes[{carried, dim}] = first;
  OpFoldResult next =
      step.hoistSize(loop.getTiedLoopYieldedValue(carried)->get(), dim);
  return carriedSizes[{carried, dim}] =
             next && isSameSize(first, next) ? first : OpFoldResult();
}

FailureOr<SmallVector<OpFoldResult>> Invariants::hoistSizes(Value value) {
  SmallVector<OpFoldResult> sizes;
  if (value.getType().isIntOrIndexOrFloat())
    return sizes;
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return failure();
  for (int64_t dim : llvm::seq(type.getRank())) {
    sizes.push_back(hoistSize(value, dim));
    if (!sizes.back())
      return failure();
  }
  return sizes;
}

//===----------------------------------------------------------------------===//
// Slices that move
//===----------------------------------------------------------------------===//

/// Writes `index` in terms of the induction variable, as `d0`, and of symbols
/// from outside the loop. Returns null if that cannot be done.
AffineExpr Invariants::linearize(OpFoldResult index,
                                 SmallVectorImpl<OpFoldResult> &symbols) {
  // A bound on the work, far above any offset that a front end writes.
  constexpr size_t kMaxSymbols = 32;
  MLIRContext *context = getLoop().getContext();
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return getAffineConstantExpr(*constant, context);
  Value value = cast<Value>(index);
  if (value == getLoop().getInductionVar())
    return getAffineDimExpr(0, context);

  Operation *op = value.getDefiningOp();
  AffineExpr x, y;
  bindDims(context, x, y);
  AffineMap map;
  if (auto apply = dyn_cast_or_null<affine::AffineApplyOp>(op))
    map = apply.getAffineMap();
  else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    map = AffineMap::get(2, 0, isa<arith::AddIOp>(op) ? x + y : x - y);
  if (map && symbols.size() < kMaxSymbols) {
    SmallVector<AffineExpr> operands;
    for (Value operand : op->getOperands())
      operands.push_back(linearize(operand, symbols));
    if (llvm::is_contained(operands, nullptr))
      return {};
    return map.getResult(0).replaceDimsAndSymbols(
        ArrayRef(operands).take_front(map.getNumDims()),
        ArrayRef(operands).drop_front(map.getNumDims()));
  }

  OpFoldResult symbol = hoist(value);
  if (!symbol)
    return {};
  // Repeats are listed too, so that the bound counts them.
  symbols.push_back(symbol);
  auto first = llvm::find_if(
      symbols, [&](OpFoldResult other) { return isSameSize(other, symbol); });
  return getAffineSymbolExpr(first - symbols.begin(), context);
}

std::optional<Invariants::Walk>
Invariants::getWalk(OffsetSizeAndStrideOpInterface op) {
  Slice slice = Slice::of(op);
  if (!isOneInteger(getLoop().getStep()) ||
      !llvm::all_of(llvm::concat<OpFoldResult>(slice.sizes, slice.strides),
                    [&](OpFoldResult each) { return bool(hoist(each)); }))
    return std::nullopt;

  std::optional<Walk> walk;
  for (auto [dim, offset] : llvm::enumerate(slice.offsets)) {
    if (hoist(offset))
      continue;
    SmallVector<OpFoldResult> symbols;
    AffineExpr expr = linearize(offset, symbols);
    if (walk || !expr || !isOneInteger(slice.sizes[dim]))
      return std::nullopt;
    AffineExpr time = getAffineDimExpr(0, op.getContext());
    auto move = dyn_cast<AffineConstantExpr>(simplifyAffineExpr(
        expr.replace(time, time + 1) - expr, 1, symbols.size()));
    if (!move || std::abs(move.getValue()) != 1)
      return std::nullopt;
    walk = {unsigned(dim), move.getValue() < 0};
  }
  return walk;
}

Slice Invariants::getCovered(OffsetSizeAndStrideOpInterface op, Walk walk,
                             Value count) {
  scf::ForOp loop = getLoop();
  ImplicitLocOpBuilder b(op.getLoc(), loop);
  Slice slice = Slice::of(op);
  SmallVector<OpFoldResult> symbols;
  AffineExpr offset = linearize(slice.offsets[walk.dim], symbols);
  AffineExpr time = linearize(loop.getLowerBound(), symbols);
  if (walk.descends)
    time = time + linearize(count, symbols) - 1;
  offset = simplifyAffineExpr(offset.replace(b.getAffineDimExpr(0), time), 0,
                              symbols.size());

  for (OpFoldResult &each :
       llvm::concat<OpFoldResult>(slice.offsets, slice.sizes, slice.strides))
    each = hoist(each);
  slice.offsets[walk.dim] = affine::makeComposedFoldedAffineApply(
      b, b.getLoc(), AffineMap::get(0, symbols.size(), offset), symbols);
  slice.sizes[walk.dim] = getAsOpFoldResult(count);
  slice.strides[walk.dim] = b.getIndexAttr(1);
  return slice;
}

bool Invariants::runsBackwards() {
  for (auto op : body->getOps<tensor::ExtractSliceOp>())
    if (std::optional<Walk> walk = getWalk(op))
      return walk->descends;
  return false;
}
