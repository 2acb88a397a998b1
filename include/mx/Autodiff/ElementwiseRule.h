//===- ElementwiseRule.h - One-line rules for scalar ops --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_AUTODIFF_ELEMENTWISERULE_H
#define MX_AUTODIFF_ELEMENTWISERULE_H

#include "mx/Autodiff/Rules.h"

namespace mlir::mx {

/// A floating-point value whose operators build arithmetic.
struct Scalar {
  /// Returns a constant of this value's type.
  Scalar constant(double number) const;

  /// Builds an op whose first operand is this value.
  template <typename OpT, typename... Rest>
  Scalar apply(Rest... rest) const {
    return {builder, builder->createOrFold<OpT>(value, rest.value...)};
  }

  ImplicitLocOpBuilder *builder;
  Value value;
};

Scalar operator-(Scalar x);
Scalar operator+(Scalar x, Scalar y);
Scalar operator-(Scalar x, Scalar y);
Scalar operator*(Scalar x, Scalar y);
Scalar operator/(Scalar x, Scalar y);
inline Scalar operator+(Scalar x, double y) { return x + x.constant(y); }
inline Scalar operator-(double x, Scalar y) { return y.constant(x) - y; }
inline Scalar operator*(Scalar x, double y) { return x * x.constant(y); }

/// What a rule is asked: to multiply `d` by the partial derivative of the
/// result `y` with respect to the operand `x[index]`. That one product serves
/// both modes.
struct Partial {
  Scalar d, y;
  ArrayRef<Scalar> x;
  unsigned index;
};

namespace detail {
using PartialFn = Scalar (*)(Partial);

LogicalResult mapOverElements(Operation *op, RewriterBase &rewriter);
void buildScalarTangent(Value result, ValueRange operands, PartialFn rule,
                        Tangents &tangents);
void buildScalarAdjoint(Value result, ValueRange operands, PartialFn rule,
                        Value seed, Adjoints &adjoints);

template <typename OpT, typename RuleT>
struct ElementwiseModel
    : DifferentiableOp::ExternalModel<ElementwiseModel<OpT, RuleT>, OpT> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    return mapOverElements(op, rewriter);
  }
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    buildScalarTangent(op->getResult(0), op->getOperands(), RuleT(), tangents);
    return success();
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    buildScalarAdjoint(op->getResult(0), op->getOperands(), RuleT(), seeds[0],
                       adjoints);
    return success();
  }
};
} // namespace detail

/// Gives both modes to an element-wise op with one result, on scalars and on
/// tensors. The rule captures nothing:
///
///   addElementwiseRule<math::ExpOp>(context,
///                                   [](Partial p) { return p.d * p.y; });
template <typename OpT, typename RuleT>
void addElementwiseRule(MLIRContext *context, RuleT) {
  OpT::template attachInterface<detail::ElementwiseModel<OpT, RuleT>>(*context);
}

} // namespace mlir::mx

#endif // MX_AUTODIFF_ELEMENTWISERULE_H
