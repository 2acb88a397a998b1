//===- TensorRules.cpp - Derivatives of tensor ops ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "BuiltinRules.h"
#include "mx/Autodiff/Rules.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

// These ops only move elements. So the tangent is the same op on tangents, and
// the adjoint is its transpose, which moves the seed `d` back.

static void transpose(tensor::CastOp op, Value d, Adjoints &adjoints) {
  adjoints.add(op.getSource(),
               castTo(adjoints.getBuilder(), op.getSource().getType(), d));
}

static void transpose(tensor::ExpandShapeOp op, Value d, Adjoints &adjoints) {
  adjoints.add(op.getSrc(),
               tensor::CollapseShapeOp::create(adjoints.getBuilder(), d,
                                               op.getReassociationIndices()));
}

static void transpose(tensor::CollapseShapeOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  SmallVector<OpFoldResult> sizes = getSizes(b, op.getSrc());
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (op.getSrcType().isDynamicDim(dim))
      size = getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
  adjoints.add(op.getSrc(),
               tensor::ExpandShapeOp::create(
                   b, op.getSrcType(), d, op.getReassociationIndices(), sizes));
}

static void transpose(tensor::ExtractOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  Value total = adjoints.getOrZero(op.getTensor());
  if (!isZero(total))
    d = buildSum(b, tensor::ExtractOp::create(b, total, op.getIndices()), d);
  adjoints.set(op.getTensor(),
               tensor::InsertOp::create(b, d, total, op.getIndices()));
}

static void transpose(tensor::InsertOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  if (adjoints.isActive(op.getScalar()))
    adjoints.add(op.getScalar(),
                 tensor::ExtractOp::create(b, d, op.getIndices()));
  if (adjoints.isActive(op.getDest()))
    adjoints.add(op.getDest(),
                 tensor::InsertOp::create(b, buildZeroLike(b, op.getScalar()),
                                          d, op.getIndices()));
}

static void transpose(tensor::ExtractSliceOp op, Value d, Adjoints &adjoints) {
  Value total = adjoints.getOrZero(op.getSource());
  adjoints.set(op.getSource(),
               Slice::of(op).add(adjoints.getBuilder(), d, total));
}

static void transpose(tensor::InsertSliceOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  Slice slice = Slice::of(op);
  if (adjoints.isActive(op.getSource()))
    adjoints.add(op.getSource(), slice.extract(b, d, op.getSourceType()));
  if (adjoints.isActive(op.getDest()))
    adjoints.add(op.getDest(),
                 slice.insert(b, buildZeroLike(b, op.getSource()), d));
}

static void transpose(tensor::ConcatOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  AffineExpr sum = b.getAffineSymbolExpr(0) + b.getAffineSymbolExpr(1);
  OpFoldResult offset = b.getIndexAttr(0);
  for (Value input : op.getInputs()) {
    Slice slice = Slice::atOrigin(b, getSizes(b, input));
    slice.offsets[op.getDim()] = offset;
    if (adjoints.isActive(input))
      adjoints.add(input, slice.extract(b, d));
    offset = affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), sum, {offset, slice.sizes[op.getDim()]});
  }
}

static void transpose(tensor::FromElementsOp op, Value d, Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  SmallVector<int64_t> strides = computeStrides(op.getType().getShape());
  for (auto [position, element] : llvm::enumerate(op.getElements())) {
    if (!adjoints.isActive(element))
      continue;
    SmallVector<Value> indexes;
    for (int64_t index : delinearize(position, strides))
      indexes.push_back(arith::ConstantIndexOp::create(b, index));
    adjoints.add(element, tensor::ExtractOp::create(b, d, indexes));
  }
}

namespace {
template <typename OpT>
struct LinearModel : DifferentiableOp::ExternalModel<LinearModel<OpT>, OpT> {
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    IRMapping mapping;
    for (Value operand : op->getOperands())
      if (isa<FloatType>(getElementTypeOrSelf(operand)))
        mapping.map(operand, operand.getDefiningOp<tensor::EmptyOp>()
                                 ? operand
                                 : tangents.getOrZero(operand));
    tangents.set(op->getResult(0),
                 tangents.getBuilder().clone(*op, mapping)->getResult(0));
    return success();
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    transpose(cast<OpT>(op), seeds[0], adjoints);
    return success();
  }
};

struct PadModel : DifferentiableOp::ExternalModel<PadModel, tensor::PadOp> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    auto pad = cast<tensor::PadOp>(op);
    Value padding = pad.getConstantPaddingValue();
    if (padding && matchPattern(padding, m_Constant()))
      return failure();
    return linalg::rewriteInDestinationPassingStyle(rewriter, pad);
  }
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    auto pad = cast<tensor::PadOp>(op);
    ImplicitLocOpBuilder &b = tangents.getBuilder();
    Value zero = buildZeroLike(b, pad.getConstantPaddingValue());
    tangents.set(pad, tensor::PadOp::create(
                          b, pad.getType(), tangents.getOrZero(pad.getSource()),
                          pad.getMixedLowPad(), pad.getMixedHighPad(), zero));
    return success();
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    auto pad = cast<tensor::PadOp>(op);
    ImplicitLocOpBuilder &b = adjoints.getBuilder();
    Slice slice = Slice::atOrigin(b, getSizes(b, pad.getSource()));
    slice.offsets = pad.getMixedLowPad();
    adjoints.add(pad.getSource(), slice.extract(b, seeds[0]));
    return success();
  }
};

struct GenerateModel
    : DifferentiableOp::ExternalModel<GenerateModel, tensor::GenerateOp> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    return linalg::rewriteInDestinationPassingStyle(
        rewriter, cast<tensor::GenerateOp>(op));
  }
};

struct SplatModel
    : DifferentiableOp::ExternalModel<SplatModel, tensor::SplatOp> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    auto splat = cast<tensor::SplatOp>(op);
    Value empty = tensor::EmptyOp::create(
        rewriter, op->getLoc(), splat.getType(), splat.getDynamicSizes());
    rewriter.replaceOpWithNewOp<linalg::FillOp>(op, splat.getInput(), empty);
    return success();
  }
};
} // namespace

template <typename... OpTs>
static void addLinearRules(MLIRContext *context) {
  (OpTs::template attachInterface<LinearModel<OpTs>>(*context), ...);
}

void autodiff::registerTensorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    using namespace tensor;
    addLinearRules<CastOp, CollapseShapeOp, ConcatOp, ExpandShapeOp, ExtractOp,
                   ExtractSliceOp, FromElementsOp, InsertOp, InsertSliceOp>(
        context);
    GenerateOp::attachInterface<GenerateModel>(*context);
    PadOp::attachInterface<PadModel>(*context);
    SplatOp::attachInterface<SplatModel>(*context);
  });
}
