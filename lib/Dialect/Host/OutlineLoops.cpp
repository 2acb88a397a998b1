//===- OutlineLoops.cpp - Linalg ops as functions of loops ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Support/SameBody.h"

namespace mlir::mx::host {
#define GEN_PASS_DEF_OUTLINELOOPSPASS
#include "mx/Dialect/Host/Passes.h.inc"
} // namespace mlir::mx::host

using namespace mlir;
using namespace mlir::mx::host;

static bool hasOneIteration(linalg::LinalgOp op) {
  return llvm::all_of(op.getStaticLoopRanges(),
                      [](int64_t range) { return range == 1; });
}

static LogicalResult lowerToLoops(IRRewriter &rewriter, linalg::LinalgOp op) {
  rewriter.setInsertionPoint(op);
  if (!op.hasPureBufferSemantics() ||
      failed(linalg::linalgOpToLoops(rewriter, op)))
    return op.emitOpError("cannot be lowered to loops");
  rewriter.eraseOp(op);
  return success();
}

/// Returns a detached function that holds a copy of `op`, and adds what it must
/// be called with to `arguments`. Views and constants are rebuilt inside it.
static OwningOpRef<func::FuncOp> extract(linalg::LinalgOp op,
                                         SmallVectorImpl<Value> &arguments) {
  OpBuilder b(op.getContext());
  OwningOpRef<func::FuncOp> function =
      func::FuncOp::create(op.getLoc(), "loops", b.getFunctionType({}, {}));
  Block *body = function->addEntryBlock();
  b.setInsertionPointToEnd(body);

  IRMapping mapping;
  auto capture = [&](Value value) {
    if (mapping.contains(value))
      return;
    if (matchPattern(value, m_Constant())) {
      b.clone(*value.getDefiningOp(), mapping);
      return;
    }
    mapping.map(value, body->addArgument(value.getType(), op.getLoc()));
    arguments.push_back(value);
  };
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  for (Value value : used) {
    auto view = value.getDefiningOp<ViewOp>();
    llvm::for_each(view ? ValueRange(view->getOperands()) : value, capture);
    if (view)
      b.clone(*view, mapping);
  }
  b.clone(*op, mapping);
  func::ReturnOp::create(b, op.getLoc());
  function->setType(b.getFunctionType(body->getArgumentTypes(), {}));
  function->setPrivate();
  function->setNoInline(true);
  return function;
}

namespace {

struct OutlineLoopsPass final
    : mx::host::impl::OutlineLoopsPassBase<OutlineLoopsPass> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> ops, remaining;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](linalg::LinalgOp op) { ops.push_back(op); });

    IRRewriter rewriter(&getContext());
    SymbolTable symbols(getOperation());
    DenseMap<Block *, func::FuncOp, mx::SameBody> outlined;
    for (linalg::LinalgOp op : ops) {
      if (hasOneIteration(op) || op->getNumResults() != 0) {
        remaining.push_back(op);
        continue;
      }
      SmallVector<Value> arguments;
      OwningOpRef<func::FuncOp> function = extract(op, arguments);
      auto [it, isNew] = outlined.try_emplace(&function->front(), *function);
      if (isNew) {
        function->setName("loops" + std::to_string(outlined.size()));
        remaining.push_back(*function->getOps<linalg::LinalgOp>().begin());
        symbols.insert(function.release());
      }
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<func::CallOp>(op, it->second, arguments);
    }
    for (linalg::LinalgOp op : remaining)
      if (failed(lowerToLoops(rewriter, op)))
        return signalPassFailure();
  }
};

} // namespace
