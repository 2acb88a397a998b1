//===- Arithmetic.cpp - Zeros and sums of derivatives ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// How far a chain of insertions is followed. This keeps the pass linear.
static constexpr size_t kMaxChain = 16;

Value autodiff::castTo(ImplicitLocOpBuilder &b, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return tensor::CastOp::create(b, type, value);
}

Value autodiff::buildZeroLike(ImplicitLocOpBuilder &b, Value like) {
  if (!isa<RankedTensorType>(like.getType()))
    return arith::ConstantOp::create(b, b.getZeroAttr(like.getType()));
  Value zero =
      arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(like)));
  return castTo(b, like.getType(), buildFill(b, getSizes(b, like), zero));
}

bool autodiff::isZero(Value tensor) {
  if (auto cast = tensor.getDefiningOp<tensor::CastOp>())
    tensor = cast.getSource();
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  return fill && matchPattern(fill.value(), m_AnyZeroFloat());
}

Value autodiff::buildSum(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (!lhs || (rhs && isZero(lhs)))
    return rhs;
  if (!rhs || isZero(rhs))
    return lhs;
  if (!isa<RankedTensorType>(lhs.getType()))
    return arith::AddFOp::create(b, lhs, rhs);
  return buildMap(b, {lhs, rhs}, [](ImplicitLocOpBuilder &b, ValueRange in) {
    return arith::AddFOp::create(b, in[0], in[1]);
  });
}

bool autodiff::isSameSize(OpFoldResult lhs, OpFoldResult rhs) {
  if (isEqualConstantIntOrValue(lhs, rhs))
    return true;
  auto asQuery = [](OpFoldResult size) {
    auto value = dyn_cast<Value>(size);
    return value ? value.getDefiningOp<tensor::DimOp>() : tensor::DimOp();
  };
  tensor::DimOp left = asQuery(lhs), right = asQuery(rhs);
  return left && right && left.getSource() == right.getSource() &&
         isEqualConstantIntOrValue(left.getIndex(), right.getIndex());
}

Value autodiff::requireSizes(ImplicitLocOpBuilder &b, Value tensor,
                             ArrayRef<OpFoldResult> sizes,
                             const Twine &message) {
  bool checked = false;
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    OpFoldResult actual = getSize(b, tensor, dim);
    if (isSameSize(actual, size))
      continue;
    SmallVector<Value> pair =
        getValueOrCreateConstantIndexOp(b, b.getLoc(), {actual, size});
    cf::AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, pair[0], pair[1]),
        message.str());
    checked = true;
  }
  return checked ? Slice::atOrigin(b, sizes).extract(b, tensor) : tensor;
}

Value autodiff::getSummand(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1)
    return {};
  Value total = op.getMatchingBlockArgument(op.getDpsInitOperand(0));
  auto sum = op.getBlock()
                 ->getTerminator()
                 ->getOperand(0)
                 .getDefiningOp<arith::AddFOp>();
  if (!sum || !total.hasOneUse() || *total.user_begin() != sum)
    return {};
  return sum.getLhs() == total ? sum.getRhs() : sum.getLhs();
}

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

Slice Slice::of(OffsetSizeAndStrideOpInterface op) {
  return {llvm::to_vector(op.getMixedOffsets()),
          llvm::to_vector(op.getMixedSizes()),
          llvm::to_vector(op.getMixedStrides())};
}

Slice Slice::atOrigin(Builder &b, ArrayRef<OpFoldResult> sizes) {
  return {SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(0)),
          llvm::to_vector(sizes),
          SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1))};
}

/// Returns the type of a box of `sizes` that has lost unit dimensions to become
/// `like`. The two differ where only one knows a size.
static RankedTensorType getBoxType(ArrayRef<OpFoldResult> sizes, Type like) {
  auto type = cast<RankedTensorType>(like);
  SmallVector<int64_t> shape;
  int64_t excess = sizes.size() - type.getRank();
  for (int64_t size : decomposeMixedValues(sizes).first) {
    bool isKept = int64_t(shape.size()) < type.getRank() &&
                  type.getDimSize(shape.size()) == 1;
    if (size == 1 && excess > 0 && !isKept)
      --excess;
    else
      shape.push_back(size);
  }
  return type.clone(shape);
}

Value Slice::extract(ImplicitLocOpBuilder &b, Value tensor, Type type) const {
  if (!type)
    return b.createOrFold<tensor::ExtractSliceOp>(tensor, offsets, sizes,
                                                  strides);
  return castTo(b, type,
                tensor::ExtractSliceOp::create(b, getBoxType(sizes, type),
                                               tensor, offsets, sizes,
                                               strides));
}

Value Slice::insert(ImplicitLocOpBuilder &b, Value part, Value tensor) const {
  return tensor::InsertSliceOp::create(
      b, castTo(b, getBoxType(sizes, part.getType()), part), tensor, offsets,
      sizes, strides);
}

/// Whether some dimension keeps two boxes apart.
static bool areDisjoint(const Slice &lhs, const Slice &rhs) {
  auto endsBefore = [](const Slice &first, const Slice &second, size_t dim) {
    std::optional<SmallVector<int64_t>> known =
        getConstantIntValues({first.offsets[dim], first.sizes[dim],
                              first.strides[dim], second.offsets[dim]});
    return known && (*known)[2] == 1 && isOneInteger(second.strides[dim]) &&
           (*known)[0] + (*known)[1] <= (*known)[3];
  };
  return llvm::any_of(llvm::seq(lhs.sizes.size()), [&](size_t dim) {
    return endsBefore(lhs, rhs, dim) || endsBefore(rhs, lhs, dim);
  });
}

static bool isZeroAt(Value tensor, const Slice &slice) {
  for (size_t length = 0; length < kMaxChain; ++length) {
    auto insertion = tensor.getDefiningOp<tensor::InsertSliceOp>();
    if (!insertion || !areDisjoint(slice, Slice::of(insertion)))
      break;
    tensor = insertion.getDest();
  }
  return isZero(tensor);
}

/// Returns `part` reshaped to all of `total`, or null if it is not all of it.
static Value asWhole(ImplicitLocOpBuilder &b, const Slice &slice, Value part,
                     Value total) {
  if (!llvm::all_of(slice.offsets, isZeroInteger) ||
      !llvm::all_of(slice.strides, isOneInteger) ||
      !llvm::equal(slice.sizes, getSizes(b, total), isSameSize))
    return {};
  RankedTensorType reduced = getBoxType(slice.sizes, part.getType());
  if (reduced.getRank() == int64_t(slice.sizes.size()))
    return castTo(b, total.getType(), part);
  RankedTensorType full =
      reduced.clone(decomposeMixedValues(slice.sizes).first);
  auto groups = getReassociationIndicesForReshape(reduced, full);
  if (!groups)
    return {};
  return castTo(b, total.getType(),
                tensor::ExpandShapeOp::create(b, full, castTo(b, reduced, part),
                                              *groups, slice.sizes));
}

Value Slice::add(ImplicitLocOpBuilder &b, Value part, Value total) const {
  if (isZeroAt(total, *this)) {
    Value whole = asWhole(b, *this, part, total);
    return whole ? whole : insert(b, part, total);
  }
  RankedTensorType type = getBoxType(sizes, part.getType());
  AffineMap identity = b.getMultiDimIdentityMap(type.getRank());
  auto sum = linalg::GenericOp::create(
      b, type, part, extract(b, total, type), ArrayRef{identity, identity},
      SmallVector<utils::IteratorType>(type.getRank(),
                                       utils::IteratorType::parallel),
      [](OpBuilder &b, Location loc, ValueRange in) {
        Value sum = arith::AddFOp::create(b, loc, in[1], in[0]);
        linalg::YieldOp::create(b, loc, sum);
      });
  return insert(b, sum.getResult(0), total);
}

/// Whether the insertions that follow `first` leave nothing of its destination.
static bool overwritesAll(tensor::InsertSliceOp first) {
  if (!first.getType().hasStaticShape())
    return false;
  int64_t remaining = first.getType().getNumElements();
  SmallVector<Slice> written;
  for (tensor::InsertSliceOp op = first; op && written.size() < kMaxChain;) {
    Slice slice = Slice::of(op);
    if (!op.getSourceType().hasStaticShape() ||
        !llvm::all_of(written,
                      [&](auto &old) { return areDisjoint(slice, old); }))
      return false;
    remaining -= op.getSourceType().getNumElements();
    if (remaining == 0)
      return true;
    written.push_back(slice);
    if (!op->hasOneUse())
      return false;
    auto next = dyn_cast<tensor::InsertSliceOp>(*op->user_begin());
    op = next && next.getDest() == op.getResult() ? next : nullptr;
  }
  return false;
}

void autodiff::dropOverwrittenFills(Operation *root) {
  root->walk([](tensor::InsertSliceOp op) {
    auto fill = op.getDest().getDefiningOp<linalg::FillOp>();
    if (fill && overwritesAll(op))
      op.getDestMutable().assign(fill.output());
  });
}
