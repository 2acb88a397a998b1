//===- HideConstants.cpp - Constants that Halide refuses ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Halide refuses to divide a float by a constant 0, and to load a guarded
// vector that starts at a constant before its buffer, as the end of a reversed
// row does. Both show only once loops are unrolled, so this runs last.

#include "HideConstants.h"

using namespace Halide;
using namespace Halide::Internal;

/// Returns a 0 that only LLVM knows to be one.
static Expr getHiddenZero(Type type) {
  Expr zero = Call::make(Float(32), "fabsf", {0.0f}, Call::PureExtern);
  return cast(type, reinterpret<uint32_t>(zero));
}

static Expr hideDivisor(const Expr &divisor) {
  Type type = divisor.type(), bits = type.with_code(Type::UInt);
  if (!type.is_float() || !is_const_zero(divisor))
    return divisor;
  return reinterpret(type, reinterpret(bits, divisor) | getHiddenZero(bits));
}

namespace {
class ConstantHider final : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Div *op) override {
    return Div::make(mutate(op->a), hideDivisor(mutate(op->b)));
  }

  Expr visit(const Call *op) override {
    if (!op->is_intrinsic(Call::strict_div))
      return IRMutator::visit(op);
    return Call::make(op->type, Call::strict_div,
                      {mutate(op->args[0]), hideDivisor(mutate(op->args[1]))},
                      op->call_type);
  }

  Expr visit(const Load *op) override {
    const Ramp *ramp = op->index.as<Ramp>();
    if (!ramp || !is_const(ramp->base) || is_const_one(op->predicate) ||
        !(is_negative_const(ramp->stride) || is_negative_const(ramp->base)))
      return IRMutator::visit(op);
    Expr base = ramp->base + getHiddenZero(ramp->base.type());
    return Load::make(op->type, op->name,
                      Ramp::make(base, ramp->stride, ramp->lanes), op->image,
                      op->param, mutate(op->predicate), op->alignment);
  }
};
} // namespace

void mlir::mx::halide::addConstantHiding(Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new ConstantHider);
}
