//===- NormLstm.cpp - A new op, from ONNX to linalg -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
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

void norm::NormDialect::initialize() { addOperations<LstmCellOp>(); }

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
  });
  mx::addLinalgLowering(
      registry, [](ConversionTarget &target, RewritePatternSet &patterns) {
        target.addIllegalOp<norm::LstmCellOp>();
        patterns.add(lowerCell);
      });
}
