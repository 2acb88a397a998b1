//===- Scatter.cpp - Transposes of windows and gathers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Where an op reads an element more than once, through a window or a gather,
// its adjoint must add to that element in turn. The terms are first computed
// densely, which is most of the work. A loop then adds them slice by slice:
//
//   %terms = linalg.generic ...                   : tensor<K x C x P>
//   scf.for %k iter_args(%total)
//     %total[0 : C][%k : P : stride] += %terms[%k]

#include "Arithmetic.h"
#include "LinalgBody.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

namespace {
/// One index of the tensor that was read: `offset + stride * loop`, where no
/// other index depends on that loop. The offset is a scalar of the body.
struct Index {
  Value offset;
  std::optional<unsigned> loop;
  int64_t stride = 1;
};
} // namespace

/// Adds `terms[outer...]` to `total`, at `offsets`.
static Value addTerms(ImplicitLocOpBuilder &b, LinalgBody &body,
                      ArrayRef<Index> indexes, ValueRange offsets, Value terms,
                      ValueRange outer, Value total) {
  auto type = cast<RankedTensorType>(terms.getType());
  if (type.getRank() == int64_t(outer.size())) {
    Value old = tensor::ExtractOp::create(b, total, offsets);
    Value term = tensor::ExtractOp::create(b, terms, outer);
    return tensor::InsertOp::create(b, buildSum(b, old, term), total, offsets);
  }

  OpFoldResult one = b.getIndexAttr(1);
  SmallVector<OpFoldResult> sizes(outer.size(), one);
  Slice target = {getAsOpFoldResult(offsets)};
  for (const Index &index : indexes) {
    target.sizes.push_back(index.loop ? body.getLoopSize(*index.loop) : one);
    target.strides.push_back(b.getIndexAttr(index.stride));
    if (index.loop)
      sizes.push_back(target.sizes.back());
  }
  if (!outer.empty()) {
    Slice source = Slice::atOrigin(b, sizes);
    llvm::copy(outer, source.offsets.begin());
    terms = source.extract(
        b, terms, type.clone(type.getShape().drop_front(outer.size())));
  }
  return target.add(b, terms, total);
}

static Value buildScatter(ImplicitLocOpBuilder &b, LinalgBody &body,
                          Value scalar, ArrayRef<Index> indexes, Value total) {
  SmallVector<Value> offsets =
      llvm::map_to_vector(indexes, [](auto &index) { return index.offset; });
  llvm::SmallBitVector outerLoops = body.getLoopsOf(offsets);
  SmallVector<unsigned> layout;
  SmallVector<Value> bounds;
  for (unsigned loop : outerLoops.set_bits()) {
    layout.push_back(loop);
    bounds.push_back(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), body.getLoopSize(loop)));
  }
  for (const Index &index : indexes)
    if (index.loop)
      layout.push_back(*index.loop);
  Value terms = body.buildSum(scalar,
                              AffineMap::getMultiDimMapWithTargets(
                                  outerLoops.size(), layout, b.getContext()),
                              /*total=*/{});

  SmallVector<Value> zeros(bounds.size(), arith::ConstantIndexOp::create(b, 0));
  SmallVector<Value> ones(bounds.size(), arith::ConstantIndexOp::create(b, 1));
  auto addOnce = [&](OpBuilder &, Location, ValueRange outer,
                     ValueRange totals) -> scf::ValueVector {
    SmallVector<Value> point(outerLoops.size());
    for (auto [loop, index] : llvm::zip(layout, outer))
      point[loop] = index;
    return {addTerms(b, body, indexes, body.evaluate(offsets, point), terms,
                     outer, totals[0])};
  };
  return scf::buildLoopNest(b, b.getLoc(), zeros, bounds, ones, total, addOnce)
      .results.front();
}

Value autodiff::scatter(ImplicitLocOpBuilder &b, LinalgBody &body, Value scalar,
                        AffineMap map, Value total) {
  auto inner = ImplicitLocOpBuilder(b.getLoc(), b.getContext());
  inner.setInsertionPointToEnd(&body.getBlock());
  SmallVector<Index> indexes;
  for (AffineExpr expr : map.getResults()) {
    Index &index = indexes.emplace_back();
    // The longest run is most likely that of the first loop.
    for (unsigned loop : llvm::seq(map.getNumDims())) {
      auto uses = [&](AffineExpr each) { return each.isFunctionOfDim(loop); };
      if (!uses(expr) || llvm::count_if(map.getResults(), uses) != 1)
        continue;
      AffineExpr dim = b.getAffineDimExpr(loop);
      auto stride = dyn_cast<AffineConstantExpr>(simplifyAffineExpr(
          expr.replace(dim, dim + 1) - expr, map.getNumDims(), 0));
      if (!stride || stride.getValue() <= 0)
        continue;
      index.loop = loop;
      index.stride = stride.getValue();
      expr = expr.replace(dim, b.getAffineConstantExpr(0));
      break;
    }

    AffineMap offset = AffineMap::get(map.getNumDims(), 0, expr);
    SmallVector<Value> loops;
    for (unsigned loop : llvm::seq(map.getNumDims()))
      if (expr.isFunctionOfDim(loop))
        loops.push_back(linalg::IndexOp::create(inner, loop));
    index.offset = inner.createOrFold<affine::AffineApplyOp>(
        compressUnusedDims(offset), loops);
  }
  return buildScatter(b, body, scalar, indexes, total);
}

Value autodiff::scatter(ImplicitLocOpBuilder &b, LinalgBody &body, Value scalar,
                        ValueRange places, Value total) {
  SmallVector<llvm::SmallBitVector> loops = llvm::map_to_vector(
      places, [&](Value place) { return body.getLoopsOf(place); });
  Value zero = arith::ConstantIndexOp::create(b, 0);
  SmallVector<Index> indexes;
  for (Value place : places) {
    auto loop = place.getDefiningOp<linalg::IndexOp>();
    if (loop && llvm::count_if(loops, [&](const llvm::SmallBitVector &used) {
                  return used.test(loop.getDim());
                }) == 1)
      indexes.push_back({zero, unsigned(loop.getDim())});
    else
      indexes.push_back({place});
  }
  return buildScatter(b, body, scalar, indexes, total);
}
