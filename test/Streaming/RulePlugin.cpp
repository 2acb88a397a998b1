//===- RulePlugin.cpp - A streaming rule from a plugin --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Plugin/Plugin.h"
#include "mx/Streaming/Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace {
struct SoftmaxRule
    : mx::StreamableOp::ExternalModel<SoftmaxRule, linalg::SoftmaxOp> {
  LogicalResult stream(Operation *op, mx::Streamer &streamer) const {
    auto softmax = cast<linalg::SoftmaxOp>(op);
    auto [axis, frames, delay] = *streamer.getTiming(softmax.getInput());
    if (axis == softmax.getDimension())
      return op->emitError("cannot stream a softmax over time");
    Value chunk = streamer.read(softmax.getInput(), -delay, frames);
    auto copy =
        linalg::SoftmaxOp::create(streamer.getBuilder(), chunk.getType(), chunk,
                                  chunk, softmax.getDimension());
    return streamer.define(op->getResult(0), copy->getResult(0), delay);
  }
};
} // namespace

MX_PLUGIN("rule", registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    linalg::SoftmaxOp::attachInterface<SoftmaxRule>(*context);
  });
}
