//===- NormLstm.cpp - A new op, from ONNX to linalg -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"
#include "mx/Import/Onnx/Operators.h"
#include "mx/Plugin/Plugin.h"
#include "mx/Support/Builders.h"

#include "NormDialect.h.inc"
#define GET_OP_CLASSES
#include "NormOps.h.inc"

#include "NormDialect.cpp.inc"
#define GET_OP_CLASSES
#include "NormOps.cpp.inc"

using namespace mlir;
using Build = ImplicitLocOpBuilder;

void norm::NormDialect::initialize() { addOperations<LstmCellOp, LstmOp>(); }

LogicalResult norm::LstmCellOp::verify() {
  ArrayRef<int64_t> weights = getWeights().getType().getShape();
  if (ShapedType::isDynamicShape(weights) || weights[0] != 4 ||
      getInput().getType().getDimSize(1) != weights[2] ||
      getCell().getType().getDimSize(1) != weights[1] ||
      getGain().getType().getShape() != weights.drop_back() ||
      getBias().getType() != getGain().getType())
    return emitOpError("expects N x K, N x H, 4 x H x K, 4 x H and 4 x H");
  return success();
}

/// Returns `T x N x H`.
static RankedTensorType getLayerType(Value input, Value weights) {
  auto type = cast<RankedTensorType>(input.getType());
  return type.clone({type.getDimSize(0), type.getDimSize(1),
                     cast<ShapedType>(weights.getType()).getDimSize(1)});
}

LogicalResult norm::LstmOp::verify() {
  ArrayRef<int64_t> weights = getWeights().getType().getShape();
  if (ShapedType::isDynamicShape(weights) || weights[0] != 4 ||
      getInput().getType().getDimSize(2) != weights[2] - weights[1] ||
      getGain().getType().getShape() != weights.drop_back() ||
      getBias().getType() != getGain().getType() ||
      getType() != getLayerType(getInput(), getWeights()))
    return emitOpError("expects T x N x I, 4 x H x (I + H), 4 x H and 4 x H");
  return success();
}

static Value number(Build &b, float value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
}
static Value add(Build &b, Value x, Value y) {
  return arith::AddFOp::create(b, x, y);
}
static Value mul(Build &b, Value x, Value y) {
  return arith::MulFOp::create(b, x, y);
}
static Value sigmoid(Build &b, Value x) {
  Value half = number(b, 0.5);
  return add(b, half, mul(b, half, math::TanhOp::create(b, mul(b, half, x))));
}

using Indexes = ArrayRef<ArrayRef<AffineExpr>>;
static SmallVector<AffineMap, 4> getMaps(Build &b, Indexes indexes) {
  return AffineMap::inferFromExprList(indexes, b.getContext());
}

/// Sums `term` over the last loop, into a tensor of `sizes`.
static Value buildSum(Build &b, ArrayRef<OpFoldResult> sizes, ValueRange inputs,
                      Indexes indexes, mx::ElementFn term) {
  Value zero = mx::buildFill(b, sizes, number(b, 0));
  SmallVector<utils::IteratorType> loops(sizes.size(),
                                         utils::IteratorType::parallel);
  loops.push_back(utils::IteratorType::reduction);
  auto body = [&](OpBuilder &nested, Location loc, ValueRange in) {
    Build inner(loc, nested);
    linalg::YieldOp::create(inner, add(inner, in.back(), term(inner, in)));
  };
  return linalg::GenericOp::create(b, zero.getType(), inputs, zero,
                                   getMaps(b, indexes), loops, body)
      .getResult(0);
}

/// Builds `gain * (sum - mean) / deviation + bias` for one gate, as `N x H`.
static Value buildGate(Build &b, norm::LstmCellOp op, int64_t gate) {
  AffineExpr n, h, k, g = b.getAffineConstantExpr(gate);
  bindDims(b.getContext(), n, h, k);
  SmallVector<OpFoldResult> sizes = mx::getSizes(b, op.getCell());
  float share = 1.0F / float(op.getWeights().getType().getDimSize(1));

  Value sum = buildSum(
      b, sizes, {op.getInput(), op.getWeights()}, {{n, k}, {g, h, k}, {n, h}},
      [](Build &b, ValueRange in) { return mul(b, in[0], in[1]); });
  Value minusMean =
      buildSum(b, sizes[0], sum, {{n, h}, {n}}, [&](Build &b, ValueRange in) {
        return mul(b, in[0], number(b, -share));
      });
  Value variance = buildSum(b, sizes[0], {sum, minusMean}, {{n, h}, {n}, {n}},
                            [&](Build &b, ValueRange in) {
                              Value x = add(b, in[0], in[1]);
                              return mul(b, mul(b, x, x), number(b, share));
                            });
  return mx::buildMap(
      b, sizes, {sum, minusMean, variance, op.getGain(), op.getBias()},
      getMaps(b, {{n, h}, {n}, {n}, {g, h}, {g, h}}),
      [&](Build &b, ValueRange in) {
        Value epsilon = arith::ConstantOp::create(b, op.getEpsilonAttr());
        Value scale = math::RsqrtOp::create(b, add(b, in[2], epsilon));
        Value normal = mul(b, add(b, in[0], in[1]), scale);
        return add(b, mul(b, normal, in[3]), in[4]);
      });
}

/// Says only what to compute. Packing, fusion and schedules come from mx.
static LogicalResult lowerCell(norm::LstmCellOp op, PatternRewriter &rewriter) {
  Build b(op.getLoc(), rewriter);
  Value sameRows = b.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq,
      linalg::createOrFoldDimOp(b, b.getLoc(), op.getInput(), 0),
      linalg::createOrFoldDimOp(b, b.getLoc(), op.getCell(), 0));
  cf::AssertOp::create(b, sameRows, "NormLSTMCell: the batch sizes differ");
  Value admit = buildGate(b, op, 0), emit = buildGate(b, op, 1);
  Value keep = buildGate(b, op, 2), candidate = buildGate(b, op, 3);
  Value cell = mx::buildMap(
      b, {op.getCell(), keep, admit, candidate}, [](Build &b, ValueRange in) {
        return add(b, mul(b, in[0], sigmoid(b, in[1])),
                   mul(b, sigmoid(b, in[2]), math::TanhOp::create(b, in[3])));
      });
  Value hidden = mx::buildMap(b, {cell, emit}, [](Build &b, ValueRange in) {
    return mul(b, math::TanhOp::create(b, in[0]), sigmoid(b, in[1]));
  });
  rewriter.replaceOp(op, {hidden, cell});
  return success();
}

/// Each step reads its own frame, and writes its own. Such a loop streams.
static LogicalResult lowerLayer(norm::LstmOp op, PatternRewriter &rewriter) {
  Build b(op.getLoc(), rewriter);
  OpFoldResult zero = b.getIndexAttr(0), one = b.getIndexAttr(1);
  SmallVector<OpFoldResult> in = mx::getSizes(b, op.getInput()), out = in;
  out[2] = b.getIndexAttr(op.getType().getDimSize(2));
  Value first = mx::buildFill(b, {out[1], out[2]}, number(b, 0));
  Value stack = tensor::EmptyOp::create(b, out, b.getF32Type());
  RankedTensorType frame =
      RankedTensorType::Builder(op.getInput().getType()).dropDim(0);

  auto step = [&](OpBuilder &nested, Location loc, Value t, ValueRange state) {
    Build b(loc, nested);
    SmallVector<OpFoldResult> at = {t, zero, zero}, strides(3, one);
    Value x = tensor::ExtractSliceOp::create(b, frame, op.getInput(), at,
                                             {one, in[1], in[2]}, strides);
    auto cell = norm::LstmCellOp::create(
        b, tensor::ConcatOp::create(b, 1, ValueRange{x, state[1]}), state[2],
        op.getWeights(), op.getGain(), op.getBias(), op.getEpsilonAttr());
    Value y = tensor::InsertSliceOp::create(b, cell.getNextHidden(), state[0],
                                            at, {one, out[1], out[2]}, strides);
    scf::YieldOp::create(b, {y, cell.getNextHidden(), cell.getNextCell()});
  };
  auto index = [&](OpFoldResult number) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), number);
  };
  auto loop = scf::ForOp::create(b, index(zero), index(in[0]), index(one),
                                 {stack, first, first}, step);
  rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(),
                                              loop.getResult(0));
  return success();
}

static LogicalResult importLayer(mx::OnnxNode &node) {
  node.getContext()->loadDialect<norm::NormDialect>();
  Value x = node.getInput(0), weights = node.getInput(1);
  if (cast<ShapedType>(x.getType()).getRank() != 3 ||
      cast<ShapedType>(weights.getType()).getRank() != 3)
    return node.refuse() << "the input and the weights must have rank 3";
  auto layer = norm::LstmOp::create(
      node, getLayerType(x, weights), x, weights, node.getInput(2),
      node.getInput(3),
      node.getF32FloatAttr(float(node.getFloat("epsilon").value_or(1e-5))));
  return node.setOutputs(layer->getResults());
}

static LogicalResult importCell(mx::OnnxNode &node) {
  node.getContext()->loadDialect<norm::NormDialect>();
  SmallVector<Value> in;
  for (size_t index : llvm::seq(node.getNumInputs()))
    in.push_back(node.getInput(index));
  auto cell = norm::LstmCellOp::create(
      node, in[0], in[1], in[2], in[3], in[4],
      node.getF32FloatAttr(float(node.getFloat("epsilon").value_or(1e-5))));
  return node.setOutputs(cell.getResults());
}

MX_PLUGIN("NormLstm", registry) {
  registry.insert<norm::NormDialect>();
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    mx::addOnnxOperator(context,
                        {"com.example", "NormLSTMCell", "FFFFF", importCell});
    mx::addOnnxOperator(context,
                        {"com.example", "NormLSTM", "FFFF", importLayer});
  });
  mx::addLinalgLowering(
      registry, [](ConversionTarget &target, RewritePatternSet &patterns) {
        target.addIllegalOp<norm::LstmCellOp, norm::LstmOp>();
        patterns.add(lowerCell).add(lowerLayer);
      });
}
