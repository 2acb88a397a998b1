//===- Step.cpp - One step of a recurrent layer ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Step.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::lstm;

/// Takes the rows of one gate from `tensor`, which may be null.
static Value sliceGate(ImplicitLocOpBuilder &b, Value tensor, int64_t gate,
                       OpFoldResult units) {
  if (!tensor)
    return {};
  SmallVector<OpFoldResult> sizes = getSizes(b, tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  sizes[0] = units;
  offsets[0] = affine::makeComposedFoldedAffineApply(
      b, b.getLoc(), b.getAffineSymbolExpr(0) * gate, units);
  return b.createOrFold<tensor::ExtractSliceOp>(tensor, offsets, sizes,
                                                strides);
}

template <typename OpT>
static Value combine(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return buildMap(b, {lhs, rhs}, [](ImplicitLocOpBuilder &b, ValueRange in) {
    return OpT::create(b, in[0], in[1]);
  });
}

/// Builds `gate * kept + (1 - gate) * other`.
static Value blend(ImplicitLocOpBuilder &b, Value gate, Value kept,
                   Value other) {
  return buildMap(
      b, {gate, kept, other}, [](ImplicitLocOpBuilder &b, ValueRange in) {
        Value rest = arith::SubFOp::create(b, buildNumber(b, in[0], 1), in[0]);
        Value lhs = arith::MulFOp::create(b, in[0], in[1]);
        Value rhs = arith::MulFOp::create(b, rest, in[2]);
        return arith::AddFOp::create(b, lhs, rhs);
      });
}

StepBuilder::StepBuilder(ImplicitLocOpBuilder &b, RecurrentOp op,
                         OpFoldResult rows, OpFoldResult units)
    : b(b), op(op), stateSizes{rows, units} {
  int64_t numGates = op.getLayer().numGates;
  for (int64_t index : llvm::seq(numGates)) {
    auto slice = [&](Value all) { return sliceGate(b, all, index, units); };
    Gate gate = {slice(op.getInputWeights()), slice(op.getRecurrentWeights()),
                 slice(op.getBias())};
    bool isCandidate = index == numGates - 1;
    if (!isCandidate)
      gate.peephole = slice(op.getPeepholes());

    Value bias = slice(op.getRecurrentBias());
    if (isCandidate && op.getLinearBeforeReset())
      resetBias = bias;
    else if (bias)
      gate.bias = gate.bias ? combine<arith::AddFOp>(b, gate.bias, bias) : bias;
    gates.push_back(gate);
  }
}

/// Repeats `bias`, or zero if it is null, for every row.
Value StepBuilder::broadcast(Value bias) {
  if (!bias)
    return buildFill(
        b, stateSizes,
        arith::ConstantOp::create(
            b, b.getZeroAttr(getElementTypeOrSelf(op.getInput()))));
  return buildMap(b, stateSizes, bias,
                  AffineMap::getMinorIdentityMap(2, 1, b.getContext()),
                  [](ImplicitLocOpBuilder &, ValueRange in) { return in[0]; });
}

/// Builds `init[n, h] + sum(rows[n, k] * weights[h, k])`.
Value StepBuilder::contract(Value rows, Value weights, Value init) {
  AffineExpr n, h, k;
  bindDims(b.getContext(), n, h, k);
  SmallVector<AffineExpr, 4> indexes[] = {{n, k}, {h, k}, {n, h}};
  using enum utils::IteratorType;
  auto product = linalg::GenericOp::create(
      b, init.getType(), ValueRange{rows, weights}, init,
      AffineMap::inferFromExprList(indexes, b.getContext()),
      ArrayRef{parallel, parallel, reduction},
      [](OpBuilder &nested, Location loc, ValueRange in) {
        ImplicitLocOpBuilder b(loc, nested);
        Value term = arith::MulFOp::create(b, in[0], in[1]);
        Value sum = arith::AddFOp::create(b, in[2], term);
        linalg::YieldOp::create(b, sum);
      });
  return product.getResult(0);
}

Value StepBuilder::project(const Gate &gate, Value x, Value hidden) {
  return contract(hidden, gate.recurrentWeights,
                  contract(x, gate.inputWeights, broadcast(gate.bias)));
}

Value StepBuilder::addPeephole(const Gate &gate, Value sum, Value cell) {
  if (!gate.peephole)
    return sum;
  AffineMap identity = b.getMultiDimIdentityMap(2);
  return buildMap(b, stateSizes, {sum, cell, gate.peephole},
                  {identity, identity, identity.getMinorSubMap(1)},
                  [](ImplicitLocOpBuilder &b, ValueRange in) {
                    return arith::AddFOp::create(
                        b, in[0], arith::MulFOp::create(b, in[1], in[2]));
                  });
}

Value StepBuilder::activate(unsigned index, Value tensor) {
  return buildMap(b, tensor, [&](ImplicitLocOpBuilder &inner, ValueRange in) {
    Value x = in[0];
    if (FloatAttr clip = op.getClipAttr())
      x = buildClamp(inner, x, -clip.getValueAsDouble(),
                     clip.getValueAsDouble());
    return buildActivation(inner, op.getActivation(index), x);
  });
}

SmallVector<Value> StepBuilder::buildLstm(Value x, Value hidden, Value cell) {
  enum { Input, Output, Forget, Candidate };
  Value sums[4];
  for (auto [index, gate] : llvm::enumerate(gates))
    if (index != Forget || !op.getCoupled())
      sums[index] = project(gate, x, hidden);
  auto open = [&](int index, Value seen) {
    return activate(0, addPeephole(gates[index], sums[index], seen));
  };

  Value input = open(Input, cell);
  Value candidate = activate(1, sums[Candidate]);
  Value nextCell =
      op.getCoupled()
          ? blend(b, input, candidate, cell)
          : buildMap(b, {input, candidate, open(Forget, cell), cell},
                     [](ImplicitLocOpBuilder &b, ValueRange in) {
                       Value added = arith::MulFOp::create(b, in[0], in[1]);
                       Value kept = arith::MulFOp::create(b, in[2], in[3]);
                       return arith::AddFOp::create(b, kept, added);
                     });
  Value output = open(Output, nextCell);
  return {combine<arith::MulFOp>(b, output, activate(2, nextCell)), nextCell};
}

Value StepBuilder::buildGru(Value x, Value hidden) {
  enum { Update, Reset, Candidate };
  Value update = activate(0, project(gates[Update], x, hidden));
  Value reset = activate(0, project(gates[Reset], x, hidden));
  const Gate &gate = gates[Candidate];
  Value sum;
  if (op.getLinearBeforeReset()) {
    Value direct = contract(x, gate.inputWeights, broadcast(gate.bias));
    Value past = contract(hidden, gate.recurrentWeights, broadcast(resetBias));
    sum = combine<arith::AddFOp>(b, direct,
                                 combine<arith::MulFOp>(b, reset, past));
  } else {
    sum = project(gate, x, combine<arith::MulFOp>(b, reset, hidden));
  }
  return blend(b, update, hidden, activate(1, sum));
}

SmallVector<Value> StepBuilder::build(Value x, ValueRange state) {
  if (&op.getLayer() == &kLstm)
    return buildLstm(x, state[0], state[1]);
  if (&op.getLayer() == &kGru)
    return {buildGru(x, state[0])};
  return {activate(0, project(gates[0], x, state[0]))};
}
