//===- BytePairs.cpp - Dot products of bytes, by way of pairs -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BytePairs.h"

using namespace Halide;
using namespace Halide::Internal;

namespace {
class Pairer final : public IRMutator {
  using IRMutator::visit;

  Expr visit(const VectorReduce *op) override {
    int lanes = op->type.lanes();
    const Cast *wide = op->value.as<Cast>();
    const Call *terms =
        wide ? Call::as_intrinsic(wide->value, {Call::widening_mul}) : nullptr;
    if (op->op != VectorReduce::Add || !terms ||
        terms->type != Int(16, 4 * lanes) ||
        terms->args[0].type().code() == terms->args[1].type().code())
      return IRMutator::visit(op);
    Expr pairs =
        VectorReduce::make(VectorReduce::SaturatingAdd, terms, 2 * lanes);
    return VectorReduce::make(VectorReduce::Add,
                              Cast::make(op->type.with_lanes(2 * lanes), pairs),
                              lanes);
  }
};
} // namespace

void mlir::mx::halide::addBytePairs(Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new Pairer);
}
