//===- Activations.cpp - Activation functions on scalars ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Step.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx;

Value lstm::buildNumber(ImplicitLocOpBuilder &b, Value like, double value) {
  return arith::ConstantOp::create(b, b.getFloatAttr(like.getType(), value));
}

Value lstm::buildClamp(ImplicitLocOpBuilder &b, Value x, double low,
                       double high) {
  Value raised = arith::MaximumFOp::create(b, x, buildNumber(b, x, low));
  return arith::MinimumFOp::create(b, raised, buildNumber(b, x, high));
}

Value lstm::buildActivation(ImplicitLocOpBuilder &b, ActivationAttr activation,
                            Value x) {
  auto number = [&](double value) { return buildNumber(b, x, value); };
  auto alpha = [&] { return number(activation.getParameters()[0]); };
  auto beta = [&] { return number(activation.getParameters()[1]); };
  auto affine = [&]() -> Value {
    Value product = arith::MulFOp::create(b, x, alpha());
    return arith::AddFOp::create(b, product, beta());
  };
  auto isBelow = [&](Value bound) -> Value {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, x, bound);
  };
  // The comparison is false for NaN, which is therefore kept.
  auto replaceBelow = [&](Value bound, Value replacement) -> Value {
    return arith::SelectOp::create(b, isBelow(bound), replacement, x);
  };

  switch (activation.getKind()) {
  case ActivationKind::Relu:
    return arith::MaximumFOp::create(b, x, number(0));
  case ActivationKind::Tanh:
    return math::TanhOp::create(b, x);
  case ActivationKind::Sigmoid: {
    Value one = number(1);
    Value power = math::ExpOp::create(b, arith::NegFOp::create(b, x));
    return arith::DivFOp::create(b, one, arith::AddFOp::create(b, power, one));
  }
  case ActivationKind::Affine:
    return affine();
  case ActivationKind::LeakyRelu: {
    Value scaled = arith::MulFOp::create(b, x, alpha());
    return replaceBelow(number(0), scaled);
  }
  case ActivationKind::ThresholdedRelu: {
    Value zero = number(0);
    return replaceBelow(alpha(), zero);
  }
  case ActivationKind::ScaledTanh: {
    Value tanh = math::TanhOp::create(b, arith::MulFOp::create(b, x, beta()));
    return arith::MulFOp::create(b, tanh, alpha());
  }
  case ActivationKind::HardSigmoid:
    return buildClamp(b, affine(), 0, 1);
  case ActivationKind::Elu: {
    Value zero = number(0);
    Value curve =
        math::ExpM1Op::create(b, arith::MinimumFOp::create(b, x, zero));
    return replaceBelow(zero, arith::MulFOp::create(b, curve, alpha()));
  }
  case ActivationKind::Softsign: {
    Value magnitude = math::AbsFOp::create(b, x);
    return arith::DivFOp::create(
        b, x, arith::AddFOp::create(b, magnitude, number(1)));
  }
  case ActivationKind::Softplus: {
    // max(x, 0) + log(1 + exp(-|x|)) cannot overflow. Both kinks turn on one
    // comparison, so that they cancel in the derivative at 0.
    Value zero = number(0);
    Value negative = isBelow(zero);
    Value exponent =
        arith::SelectOp::create(b, negative, x, arith::NegFOp::create(b, x));
    Value tail = math::Log1pOp::create(b, math::ExpOp::create(b, exponent));
    return arith::AddFOp::create(
        b, arith::SelectOp::create(b, negative, zero, x), tail);
  }
  }
  llvm_unreachable("unknown activation");
}
