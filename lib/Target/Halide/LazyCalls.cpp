//===- LazyCalls.cpp - Library calls behind a branch ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LazyCalls.h"

using namespace Halide;
using namespace Halide::Internal;

namespace {
class CallDelayer final : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Select *op) override {
    const Call *call = op->true_value.as<Call>();
    if (!call || call->call_type != Call::PureExtern ||
        op->condition.type().is_scalar())
      return IRMutator::visit(op);
    std::string condition = unique_name('c'), usual = unique_name('u');
    Expr c = Variable::make(op->condition.type(), condition);
    Expr y = Variable::make(op->type, usual);
    Expr branch = Call::make(op->type, Call::if_then_else,
                             {VectorReduce::make(VectorReduce::Or, c, 1),
                              Select::make(c, mutate(op->true_value), y), y},
                             Call::PureIntrinsic);
    return Let::make(condition, mutate(op->condition),
                     Let::make(usual, mutate(op->false_value), branch));
  }
};
} // namespace

void mlir::mx::halide::addLazyCalls(Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new CallDelayer);
}
