//===- Canonicalization.cpp - Simpler forms of recurrent ops --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Lstm/Lstm.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::mx::lstm;

static ShapedType getShapedType(Value value) {
  return cast<ShapedType>(value.getType());
}

/// Omits the operands and activations that only spell out a default. One whose
/// size has yet to be checked at run time stays.
template <typename OpT>
static LogicalResult omitDefaults(OpT op, PatternRewriter &rewriter) {
  ShapedType input = getShapedType(op.getInput());
  bool knowsUnits = getShapedType(op.getRecurrentWeights()).hasStaticShape();
  bool knowsRows = !input.isDynamicDim(input.getRank() - 2);
  bool changed = false;
  auto omitIf = [&](bool isDefault, auto omit) {
    if (isDefault)
      rewriter.modifyOpInPlace(op, omit);
    changed |= isDefault;
  };
  auto isZero = [&](Value value) {
    return value && knowsUnits && matchPattern(value, m_AnyZeroFloat());
  };

  omitIf(isZero(op.getBias()), [&] { op.getBiasMutable().clear(); });
  omitIf(isZero(op.getRecurrentBias()),
         [&] { op.getRecurrentBiasMutable().clear(); });
  omitIf(knowsRows && isZero(op.getHidden()),
         [&] { op.getHiddenMutable().clear(); });
  if constexpr (requires { op.getCellMutable(); }) {
    omitIf(knowsRows && isZero(op.getCell()),
           [&] { op.getCellMutable().clear(); });
    omitIf(isZero(op.getPeepholes()),
           [&] { op.getPeepholesMutable().clear(); });
  }
  if constexpr (requires { op.getLengthsMutable(); }) {
    APInt length;
    omitIf(knowsRows && !input.isDynamicDim(0) && op.getLengths() &&
               matchPattern(op.getLengths(), m_ConstantInt(&length)) &&
               length.getSExtValue() == input.getDimSize(0),
           [&] { op.getLengthsMutable().clear(); });
  }
  ActivationsAttr activations = op.getActivationsAttr();
  omitIf(activations &&
             llvm::equal(activations, OpT::getLayer().defaultActivations,
                         [](ActivationAttr lhs, ActivationKind rhs) {
                           return lhs.getKind() == rhs;
                         }),
         [&] { op.removeActivationsAttr(); });
  return success(changed);
}

/// Turns a sequence of one step into a cell:
///
///   %h = lstm.rnn_cell (collapse_shape %x) ...
///   %y = expand_shape %h
template <typename SequenceT, typename CellT>
static LogicalResult useCell(SequenceT op, PatternRewriter &rewriter) {
  if (getShapedType(op.getInput()).getDimSize(0) != 1 || op.getLengths())
    return rewriter.notifyMatchFailure(op, "may not take exactly one step");

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<ReassociationIndices> groups = {{0, 1}, {2}};
  SmallVector<Value> operands = op.getOperands();
  operands[0] = tensor::CollapseShapeOp::create(b, op.getInput(), groups);

  // A cell has every attribute but the direction, and no segment for lengths.
  NamedAttrList attributes(op->getAttrDictionary());
  attributes.erase(op.getReverseAttrName());
  attributes.set(
      CellT::getOperandSegmentSizeAttr(),
      b.getDenseI32ArrayAttr(
          ArrayRef(op.getProperties().operandSegmentSizes).drop_back()));
  auto cell = CellT::create(b, TypeRange(op.getResults().drop_front()),
                            operands, attributes.getAttrs());

  ShapedType state = getShapedType(cell.getNextHidden());
  Value output = tensor::ExpandShapeOp::create(
      b, state.clone({1, state.getDimSize(0), state.getDimSize(1)}),
      cell.getNextHidden(), groups);
  SmallVector<Value> results = {
      b.createOrFold<tensor::CastOp>(op.getOutput().getType(), output)};
  llvm::append_range(results, cell->getResults());
  rewriter.replaceOp(op, results);
  return success();
}

void mx::lstm::populateOmitDefaultsPatterns(RewritePatternSet &patterns) {
  patterns.add(omitDefaults<CellOp>)
      .add(omitDefaults<GruCellOp>)
      .add(omitDefaults<RnnCellOp>)
      .add(omitDefaults<SequenceOp>)
      .add(omitDefaults<GruSequenceOp>)
      .add(omitDefaults<RnnSequenceOp>);
}

void CellOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                         MLIRContext *) {
  patterns.add(omitDefaults<CellOp>);
}

void GruCellOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *) {
  patterns.add(omitDefaults<GruCellOp>);
}

void RnnCellOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *) {
  patterns.add(omitDefaults<RnnCellOp>);
}

void SequenceOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                             MLIRContext *) {
  patterns.add(omitDefaults<SequenceOp>).add(useCell<SequenceOp, CellOp>);
}

void GruSequenceOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                                MLIRContext *) {
  patterns.add(omitDefaults<GruSequenceOp>)
      .add(useCell<GruSequenceOp, GruCellOp>);
}

void RnnSequenceOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                                MLIRContext *) {
  patterns.add(omitDefaults<RnnSequenceOp>)
      .add(useCell<RnnSequenceOp, RnnCellOp>);
}
