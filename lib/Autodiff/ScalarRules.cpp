//===- ScalarRules.cpp - Derivatives of arith and math --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BuiltinRules.h"
#include "mx/Autodiff/ElementwiseRule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;
using namespace mlir::mx;
using enum arith::CmpFPredicate;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

static Scalar compare(arith::CmpFPredicate predicate, Scalar x, Scalar y) {
  return {x.builder,
          arith::CmpFOp::create(*x.builder, predicate, x.value, y.value)};
}

/// Returns `d` where `condition` equals `taken`, and zero elsewhere.
static Scalar gate(Scalar condition, bool taken, Scalar d) {
  Scalar zero = d.constant(0);
  return condition.apply<arith::SelectOp>(taken ? d : zero, taken ? zero : d);
}

static Scalar square(Scalar x) { return x * x; }
static Scalar root(Scalar x) { return x.apply<math::SqrtOp>(); }

/// Returns 1 or -1, by the sign bit.
static Scalar sign(Scalar x) {
  return x.constant(1).apply<math::CopySignOp>(x);
}

static Scalar gaussian(Scalar x) {
  return (-square(x)).apply<math::ExpOp>() * (2 * inv_sqrtpi);
}

/// The rule of a maximum or a minimum. A tie goes to the second operand, so
/// that `max(x, 0)` has the derivative 0 at 0.
template <arith::CmpFPredicate Beats>
static Scalar choose(Partial p) {
  // Against a constant the result tells as much as the operand, and it is more
  // likely to be stored anyway.
  Scalar first = matchPattern(p.x[1].value, m_Constant()) ? p.y : p.x[0];
  return gate(compare(Beats, first, p.x[1]), p.index == 0, p.d);
}

/// The rule of a maximum or a minimum that passes over NaN.
static Scalar chooseNumber(Partial p) {
  return gate(compare(UNE, p.y, p.x[1]), p.index == 0, p.d);
}

static Scalar power(Partial p) {
  Scalar base = p.x[0], exponent = p.x[1], zero = p.d.constant(0);
  // At 0 to the power of 0, and on the axes, the formulas multiply 0 by an
  // infinity.
  if (p.index == 0)
    return gate(compare(UNE, exponent, zero), true,
                p.d * exponent * base.apply<math::PowFOp>(exponent + -1));
  return gate(compare(UNE, base, zero), true,
              p.d * p.y * base.apply<math::LogOp>());
}

static Scalar integerPower(Partial p) {
  ImplicitLocOpBuilder &b = *p.d.builder;
  Scalar x[] = {
      p.x[0],
      {&b, arith::SIToFPOp::create(b, p.d.value.getType(), p.x[1].value)}};
  return power({p.d, p.y, x, 0});
}

namespace {
/// Division, which also knows the logistic function `1 / (1 + exp(z))`. Taken
/// op by op, its derivative would be NaN wherever `exp` overflows, and would
/// need `z` as well as the result.
struct DivisionModel
    : DifferentiableOp::ExternalModel<DivisionModel, arith::DivFOp> {
  struct Form {
    ValueRange operands;
    mx::detail::PartialFn rule;
  };

  static Form getForm(Operation *op) {
    auto sum = op->getOperand(1).getDefiningOp<arith::AddFOp>();
    if (sum && matchPattern(op->getOperand(0), m_OneFloat())) {
      for (unsigned side : {0, 1}) {
        auto exp = sum->getOperand(side).getDefiningOp<math::ExpOp>();
        if (exp && matchPattern(sum->getOperand(1 - side), m_OneFloat()))
          return {exp->getOperands(),
                  [](Partial p) { return -(p.d * (p.y * (1 - p.y))); }};
      }
    }
    return {op->getOperands(), [](Partial p) {
              Scalar ratio = p.d / p.x[1];
              return p.index == 0 ? ratio : -(ratio * p.y);
            }};
  }

  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    return mx::detail::mapOverElements(op, rewriter);
  }
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    auto [operands, rule] = getForm(op);
    mx::detail::buildScalarTangent(op->getResult(0), operands, rule, tangents);
    return success();
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    auto [operands, rule] = getForm(op);
    mx::detail::buildScalarAdjoint(op->getResult(0), operands, rule, seeds[0],
                                   adjoints);
    return success();
  }
};

/// A step function, whose result is never active.
template <typename OpT>
struct StepModel : DifferentiableOp::ExternalModel<StepModel<OpT>, OpT> {
  void forEachDependence(Operation *, DependenceFn) const {}
};
} // namespace

template <typename... OpTs>
static void addStepRules(MLIRContext *context) {
  (OpTs::template attachInterface<StepModel<OpTs>>(*context), ...);
}

#define RULE(OP, ...)                                                          \
  addElementwiseRule<OP>(context, [](Partial p) { return __VA_ARGS__; })

static void addArithRules(MLIRContext *context, arith::ArithDialect *) {
  using namespace arith;
  RULE(AddFOp, p.d);
  RULE(SubFOp, p.index == 0 ? p.d : -p.d);
  RULE(NegFOp, -p.d);
  RULE(MulFOp, p.d * p.x[1 - p.index]);
  DivFOp::attachInterface<DivisionModel>(*context);
  RULE(RemFOp, p.index == 0 ? p.d : p.d * (p.y - p.x[0]) / p.x[1]);
  RULE(MaximumFOp, choose<UGT>(p));
  RULE(MinimumFOp, choose<ULT>(p));
  RULE(MaxNumFOp, chooseNumber(p));
  RULE(MinNumFOp, chooseNumber(p));
  RULE(SelectOp, gate(p.x[0], p.index == 1, p.d));
  RULE(ExtFOp, p.d);
  RULE(TruncFOp, p.d);
}

static void addMathRules(MLIRContext *context, math::MathDialect *) {
  using namespace math;
  RULE(ExpOp, p.d * p.y);
  RULE(Exp2Op, p.d * p.y * ln2);
  RULE(ExpM1Op, p.d * (p.y + 1));
  RULE(LogOp, p.d / p.x[0]);
  RULE(Log2Op, p.d / (p.x[0] * ln2));
  RULE(Log10Op, p.d / (p.x[0] * ln10));
  RULE(Log1pOp, p.d / (p.x[0] + 1));
  RULE(SqrtOp, p.d / (p.y * 2));
  RULE(RsqrtOp, p.d * p.y * square(p.y) * -0.5);
  RULE(CbrtOp, p.d / (square(p.y) * 3));
  RULE(PowFOp, power(p));
  RULE(FPowIOp, integerPower(p));
  RULE(SinOp, p.d * p.x[0].apply<CosOp>());
  RULE(CosOp, -p.d * p.x[0].apply<SinOp>());
  RULE(TanOp, p.d * (square(p.y) + 1));
  RULE(AsinOp, p.d / root(1 - square(p.x[0])));
  RULE(AcosOp, -p.d / root(1 - square(p.x[0])));
  RULE(AtanOp, p.d / (square(p.x[0]) + 1));
  RULE(Atan2Op, p.d * (p.index == 0 ? p.x[1] : -p.x[0]) /
                    (square(p.x[0]) + square(p.x[1])));
  RULE(SinhOp, p.d * p.x[0].apply<CoshOp>());
  RULE(CoshOp, p.d * p.x[0].apply<SinhOp>());
  RULE(TanhOp, p.d * (1 - square(p.y)));
  RULE(AsinhOp, p.d / root(square(p.x[0]) + 1));
  RULE(AcoshOp, p.d / root(square(p.x[0]) + -1));
  RULE(AtanhOp, p.d / (1 - square(p.x[0])));
  RULE(ErfOp, p.d * gaussian(p.x[0]));
  RULE(ErfcOp, -p.d * gaussian(p.x[0]));
  RULE(FmaOp, p.index == 2 ? p.d : p.d * p.x[1 - p.index]);
  RULE(AbsFOp,
       gate(compare(UNE, p.x[0], p.d.constant(0)), true, p.d * sign(p.x[0])));
  RULE(CopySignOp,
       p.index == 0 ? p.d * sign(p.x[0]) * sign(p.x[1]) : p.d.constant(0));
  addStepRules<CeilOp, FloorOp, RoundEvenOp, RoundOp, TruncOp>(context);
}

void mx::autodiff::registerScalarRules(DialectRegistry &registry) {
  registry.addExtension(addArithRules);
  registry.addExtension(addMathRules);
}
