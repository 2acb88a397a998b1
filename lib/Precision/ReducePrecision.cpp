//===- ReducePrecision.cpp - Chooses the products to narrow ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Narrow.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Remarks.h"
#include "mx/Precision/Passes.h"
#include "mx/Transforms/Contractions.h"

namespace mlir::mx {
#define GEN_PASS_DEF_REDUCEPRECISION
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

static remark::RemarkOpts getRemark(StringRef name) {
  return remark::RemarkOpts::name(name).category("precision");
}

namespace {

struct ReducePrecision final : mx::impl::ReducePrecisionBase<ReducePrecision> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    if (failed(processor))
      return signalPassFailure();
    bool hasFolded = false;
    getOperation().walk([&](linalg::GenericOp op) {
      Precision wanted = choosePrecision(op);
      if ((wanted == Precision::F32 && !isExempt(op)) || !isContraction(op))
        return;
      if (!std::exchange(hasFolded, true))
        foldSlicedWeights(getOperation());
      ImplicitLocOpBuilder b(op.getLoc(), op);
      auto [results, obstacle] =
          wanted == Precision::F32 ? Narrowed{.obstacle = "its node is listed"}
                                   : buildNarrow(b, op, wanted, *processor);
      if (results.empty()) {
        remark::missed(op.getLoc(), getRemark("Kept"))
            << ("a product keeps its precision, because " + obstacle).str();
        return;
      }
      op->replaceAllUsesWith(results);
      remark::passed(op.getLoc(), getRemark("Reduced"))
          << "a product is narrowed";
      op.erase();
    });
  }

  Precision choosePrecision(linalg::GenericOp op) {
    if (op->getNumResults() == 0)
      return Precision::F32;
    Builder b(op);
    bool isReal = hasOnly(op, b.getF32Type());
    if (getPrecisionMark(op.getLoc()) == PrecisionMark::Quantized &&
        (isReal || hasOnly(op, b.getI32Type())))
      return Precision::Int8;
    if (!isReal)
      return Precision::F32;
    return precision == Precision::F32
               ? getPrecision(op)
               : getOwnPrecision(op.getLoc()).value_or(precision);
  }

  /// Whether `op` would be narrowed, if its node were not kept.
  bool isExempt(linalg::GenericOp op) {
    return getPrecisionMark(op.getLoc()) == PrecisionMark::Kept &&
           (precision != Precision::F32 ||
            getPrecision(getOperation()) != Precision::F32);
  }
};

} // namespace
