//===- TimeKernels.cpp - Timers for the profile ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Support/Locations.h"
#include "mx/Support/Loops.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::mx::host {
#define GEN_PASS_DEF_TIMEKERNELSPASS
#include "mx/Dialect/Host/Passes.h.inc"
} // namespace mlir::mx::host

using namespace mlir;
using namespace mlir::mx;

/// Returns the names in an op's location, and then `kind` in brackets.
static std::string getLabel(Operation *op, StringRef kind) {
  SmallVector<std::string> names = getNodeNames(op->getLoc());
  return names.empty() ? kind.str()
                       : llvm::join(names, ", ") + " [" + kind.str() + "]";
}

static Value countFlops(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
  Value flops =
      arith::ConstantIndexOp::create(b, countOperations(*op.getBlock()));
  for (Range range : op.createLoopRanges(b, b.getLoc()))
    flops = b.createOrFold<arith::MulIOp>(
        flops, getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
  return flops;
}

namespace {
struct TimeKernelsPass final
    : host::impl::TimeKernelsPassBase<TimeKernelsPass> {
  void runOnOperation() override {
    int64_t rows = 0;
    getOperation().walk([&](Operation *op) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      auto time = [&](StringRef kind, Value flops) {
        host::StartTimerOp::create(b);
        b.setInsertionPointAfter(op);
        host::StopTimerOp::create(b, rows++, getLabel(op, kind), flops);
      };
      if (auto loops = dyn_cast<linalg::LinalgOp>(op))
        time(op->getName().getStringRef(), countFlops(b, loops));
      else if (auto call = dyn_cast<halide::CallOp>(op))
        time(call.getKernel(), call.getFlops());
    });
  }
};
} // namespace
