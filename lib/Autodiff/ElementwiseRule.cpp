//===- ElementwiseRule.cpp - Both modes from one product ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Autodiff/ElementwiseRule.h"
#include "Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;

Scalar Scalar::constant(double number) const {
  return {builder, arith::ConstantOp::create(
                       *builder, FloatAttr::get(value.getType(), number))};
}

Scalar mx::operator-(Scalar x) { return x.apply<arith::NegFOp>(); }
Scalar mx::operator+(Scalar x, Scalar y) { return x.apply<arith::AddFOp>(y); }
Scalar mx::operator-(Scalar x, Scalar y) { return x.apply<arith::SubFOp>(y); }
Scalar mx::operator*(Scalar x, Scalar y) { return x.apply<arith::MulFOp>(y); }
Scalar mx::operator/(Scalar x, Scalar y) { return x.apply<arith::DivFOp>(y); }

LogicalResult mx::detail::mapOverElements(Operation *op,
                                          RewriterBase &rewriter) {
  Type type = op->getResult(0).getType();
  if (!isa<RankedTensorType>(type))
    return failure();
  ImplicitLocOpBuilder b(op->getLoc(), rewriter);
  SmallVector<Value> tensors =
      llvm::filter_to_vector(op->getOperands(), [](Value operand) {
        return isa<RankedTensorType>(operand.getType());
      });
  Value map =
      buildMap(b, tensors, [&](ImplicitLocOpBuilder &inner, ValueRange in) {
        IRMapping elements;
        elements.map(tensors, in);
        Value result = inner.clone(*op, elements)->getResult(0);
        result.setType(getElementTypeOrSelf(type));
        return result;
      });
  rewriter.replaceOp(op, autodiff::castTo(b, type, map));
  return success();
}

/// Rules compute in the type of the result, and a conversion changes it.
static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

static SmallVector<Scalar> wrap(ImplicitLocOpBuilder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value x) { return Scalar{&b, x}; });
}

void mx::detail::buildScalarTangent(Value result, ValueRange operands,
                                    PartialFn rule, Tangents &tangents) {
  ImplicitLocOpBuilder &b = tangents.getBuilder();
  SmallVector<Scalar> x = wrap(b, operands);
  Value sum;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    Value tangent = tangents.get(operand);
    if (!tangent)
      continue;
    Scalar d = {&b, convert(b, tangent, result.getType())};
    sum = autodiff::buildSum(b, sum,
                             rule({d, {&b, result}, x, unsigned(index)}).value);
  }
  tangents.set(result, sum);
}

void mx::detail::buildScalarAdjoint(Value result, ValueRange operands,
                                    PartialFn rule, Value seed,
                                    Adjoints &adjoints) {
  ImplicitLocOpBuilder &b = adjoints.getBuilder();
  SmallVector<Scalar> x = wrap(b, operands);
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (!adjoints.isActive(operand))
      continue;
    Scalar term = rule({{&b, seed}, {&b, result}, x, unsigned(index)});
    adjoints.add(operand, convert(b, term.value, operand.getType()));
  }
}
