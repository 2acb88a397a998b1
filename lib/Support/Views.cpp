//===- Views.cpp - Tensors that only rearrange another --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;

using Indexes = SmallVector<AffineExpr>;

/// Returns the input or outside scalar that `op` does nothing but copy.
static std::pair<Value, AffineMap> getCopied(linalg::GenericOp op) {
  if (op->getNumResults() != 1 ||
      !op.getIndexingMapsArray().back().isPermutation() ||
      !llvm::hasSingleElement(*op.getBody()))
    return {};
  Value yielded = op.getBody()->getTerminator()->getOperand(0);
  if (yielded.getParentBlock() != op.getBody())
    return {yielded, AffineMap::get(op.getNumLoops(), 0, op.getContext())};
  OpOperand *operand = op.getMatchingOpOperand(cast<BlockArgument>(yielded));
  return {operand->get(), op.getMatchingIndexingMap(operand)};
}

static bool hasStaticInnerSizes(tensor::ExpandShapeOp op) {
  ArrayRef<int64_t> shape = op.getResultType().getShape();
  return llvm::all_of(op.getReassociationIndices(), [&](const auto &group) {
    auto sizes =
        shape.slice(group.front(), group.size()).drop_while([](int64_t size) {
          return size == 1;
        });
    return sizes.empty() || ShapedType::isStaticShape(sizes.drop_front());
  });
}

static bool onlyDropsUnitDims(tensor::CollapseShapeOp op) {
  return llvm::all_of(op.getReassociationIndices(), [&](const auto &group) {
    return llvm::count_if(group, [&](int64_t dim) {
             return op.getSrcType().getDimSize(dim) != 1;
           }) <= 1;
  });
}

Value mx::getViewSource(Value tensor) {
  Operation *producer = tensor.getDefiningOp();
  if (!producer)
    return {};
  bool isView = TypeSwitch<Operation *, bool>(producer)
                    .Case([](tensor::CastOp op) {
                      return op.getSource().getType().hasRank();
                    })
                    .Case([](tensor::ExtractSliceOp op) {
                      return op.getStrides().empty();
                    })
                    .Case(hasStaticInnerSizes)
                    .Case(onlyDropsUnitDims)
                    .Default(false);
  if (isView)
    return producer->getOperand(0);
  auto generic = dyn_cast<linalg::GenericOp>(producer);
  return generic ? getCopied(generic).first : Value();
}

Indexes mx::getSlicedIndexes(OffsetSizeAndStrideOpInterface slice,
                             const llvm::SmallBitVector &dropped,
                             ArrayRef<AffineExpr> indexes,
                             SmallVectorImpl<Value> &symbols) {
  Indexes result;
  for (auto [dim, offset] : llvm::enumerate(slice.getMixedOffsets())) {
    if (std::optional<int64_t> known = getConstantIntValue(offset)) {
      result.push_back(getAffineConstantExpr(*known, slice->getContext()));
    } else {
      result.push_back(
          getAffineSymbolExpr(symbols.size(), slice->getContext()));
      symbols.push_back(cast<Value>(offset));
    }
    if (!dropped[dim])
      result.back() =
          result.back() + indexes.consume_front() * slice.getStaticStride(dim);
  }
  return result;
}

static Indexes getSourceIndexes(tensor::ExpandShapeOp op,
                                ArrayRef<AffineExpr> indexes) {
  return llvm::map_to_vector(
      op.getReassociationIndices(), [&](const auto &group) {
        AffineExpr flat = getAffineConstantExpr(0, op.getContext());
        for (int64_t dim : group) {
          int64_t size = op.getResultType().getDimSize(dim);
          if (size != 1)
            flat = ShapedType::isDynamic(size) ? indexes[dim]
                                               : flat * size + indexes[dim];
        }
        return flat;
      });
}

static Indexes getSourceIndexes(tensor::CollapseShapeOp op,
                                ArrayRef<AffineExpr> indexes) {
  Indexes result(op.getSrcType().getRank(),
                 getAffineConstantExpr(0, op.getContext()));
  for (auto [group, index] : llvm::zip(op.getReassociationIndices(), indexes))
    for (int64_t dim : group)
      if (op.getSrcType().getDimSize(dim) != 1)
        result[dim] = index;
  return result;
}

bool View::stepBack() {
  Value next = getViewSource(source);
  if (!next)
    return false;
  Indexes indexes(map.getResults());
  TypeSwitch<Operation *>(source.getDefiningOp())
      .Case([&](tensor::ExtractSliceOp op) {
        indexes = getSlicedIndexes(op, op.getDroppedDims(), indexes, symbols);
        isSliced = true;
      })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
          [&](auto op) { indexes = getSourceIndexes(op, indexes); })
      .Case([&](linalg::GenericOp op) {
        AffineMap loops = inversePermutation(op.getIndexingMapsArray().back());
        AffineMap copied = getCopied(op).second;
        indexes = Indexes(copied.compose(loops).compose(map).getResults());
        isSliced |= !copied.isProjectedPermutation(/*allowZeroInResults=*/true);
      });
  source = next;
  map = simplifyAffineMap(AffineMap::get(map.getNumDims(), symbols.size(),
                                         indexes, map.getContext()));
  return true;
}

Value mx::buildSlice(ImplicitLocOpBuilder &b, Value tensor, unsigned dim,
                     OpFoldResult offset, OpFoldResult size) {
  SmallVector<OpFoldResult> sizes = getSizes(b, tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  offsets[dim] = offset;
  sizes[dim] = size;
  return tensor::ExtractSliceOp::create(b, tensor, offsets, sizes, strides);
}

Value mx::buildEmptyLike(ImplicitLocOpBuilder &b, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      sizes.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                                      getSize(b, tensor, dim)));
  return tensor::EmptyOp::create(b, type, sizes);
}

bool mx::isContiguous(OffsetSizeAndStrideOpInterface slice, ShapedType whole) {
  bool isInside = false;
  for (auto [size, stride, full] :
       llvm::zip_equal(slice.getStaticSizes(), slice.getStaticStrides(),
                       whole.getShape())) {
    if ((size != 1 && stride != 1) ||
        (isInside && (size != full || ShapedType::isDynamic(size))))
      return false;
    isInside |= size != 1;
  }
  return true;
}

int64_t mx::getStride(ShapedType type, AffineMap map, unsigned dim) {
  if (!map.isFunctionOfDim(dim))
    return 0;
  SmallVector<int64_t> point(map.getNumInputs());
  AffineMap flat = map.replaceDimsAndSymbols(
      {},
      llvm::map_to_vector(
          llvm::seq(map.getNumSymbols()),
          [&](unsigned) { return getAffineConstantExpr(0, map.getContext()); }),
      map.getNumInputs(), 0);
  SmallVector<int64_t> first(flat.compose(point));
  point[dim] = 1;
  SmallVector<int64_t> second(flat.compose(point));

  int64_t total = 0;
  for (auto [from, to, size] :
       llvm::zip_equal(first, second, type.getShape())) {
    if (total != 0 && ShapedType::isDynamic(size))
      return ShapedType::kDynamic;
    total = (total == 0 ? 0 : total * size) + to - from;
  }
  // An index that is only divided, as in upsampling, rests and then moves.
  return total == 0 ? ShapedType::kDynamic : total;
}

LogicalResult mx::readWindow(AffineExpr index, unsigned loop,
                             ArrayRef<int64_t> sizes, int64_t &stride,
                             int64_t &reach) {
  AffineMap map = AffineMap::get(sizes.size(), 0, index);
  SmallVector<int64_t> point(sizes.size());
  int64_t first = reach = map.compose(point).front();
  for (auto [other, size] : llvm::enumerate(sizes)) {
    point[other] = 1;
    int64_t factor = map.compose(point).front() - first;
    point[other] = 0;
    index = index - getAffineDimExpr(other, map.getContext()) * factor;
    if (other == loop)
      stride = factor;
    else if (factor && size <= 0)
      return failure();
    else if (factor > 0)
      reach += factor * (size - 1);
  }
  return success(stride > 0 &&
                 simplifyAffineExpr(index, sizes.size(), 0) == first);
}
