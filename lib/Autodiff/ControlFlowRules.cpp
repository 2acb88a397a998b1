//===- ControlFlowRules.cpp - Derivatives of scf ops ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "BuiltinRules.h"
#include "LoopRule.h"
#include "Residuals.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

static void reportPairs(ValueRange from, ValueRange to, DependenceFn report) {
  for (auto [source, target] : llvm::zip_equal(from, to))
    report(source, target);
}

/// Copies the ops of `block` with its arguments replaced, and returns the
/// operands of its terminator.
static SmallVector<Value> cloneBlock(OpBuilder &b, Block *block,
                                     ValueRange arguments) {
  IRMapping mapping;
  mapping.map(block->getArguments(), arguments);
  for (Operation &op : block->without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(
      block->getTerminator()->getOperands(),
      [&](Value x) { return mapping.lookupOrDefault(x); });
}

namespace {
struct ForModel : DifferentiableOp::ExternalModel<ForModel, scf::ForOp> {
  void forEachDependence(Operation *op, DependenceFn report) const {
    auto loop = cast<scf::ForOp>(op);
    for (ValueRange from :
         {ValueRange(loop.getInitArgs()), loop.getYieldedValues()}) {
      reportPairs(from, loop.getRegionIterArgs(), report);
      reportPairs(from, loop.getResults(), report);
    }
  }
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    return buildLoopTangent(cast<scf::ForOp>(op), tangents);
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    return buildLoopAdjoint(cast<scf::ForOp>(op), seeds, adjoints);
  }
};

struct IfModel : DifferentiableOp::ExternalModel<IfModel, scf::IfOp> {
  void forEachDependence(Operation *op, DependenceFn report) const {
    for (Region &branch : op->getRegions())
      if (!branch.empty())
        reportPairs(branch.front().getTerminator()->getOperands(),
                    op->getResults(), report);
  }

  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    SmallVector<unsigned> active = llvm::filter_to_vector(
        llvm::seq(op->getNumResults()), [&](unsigned number) {
          return tangents.isActive(op->getResult(number));
        });
    for (Region &branch : op->getRegions()) {
      if (failed(tangents.sweep(branch.front())))
        return failure();
      auto yield = cast<scf::YieldOp>(branch.front().getTerminator());
      tangents.getBuilder().setInsertionPoint(yield);
      for (unsigned number : active)
        yield.getResultsMutable().append(
            tangents.getOrZero(yield.getOperand(number)));
    }
    scf::IfOp wider = widenIf(cast<scf::IfOp>(op));
    tangents.replaceOp(op, wider);
    for (auto [number, tangent] :
         llvm::zip_equal(active, wider.getResults().take_back(active.size())))
      tangents.set(wider.getResult(number), tangent);
    return success();
  }

  /// The reverse op takes the same branch, and returns the updated adjoints of
  /// what either branch captures.
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    auto forward = cast<scf::IfOp>(op);
    ImplicitLocOpBuilder &b = adjoints.getBuilder();
    SmallVector<Value> captured = getActiveCaptures(op, adjoints);
    SmallVector<Value> sums = llvm::map_to_vector(
        captured, [&](Value value) { return adjoints.get(value); });
    auto setCaptured = [&](ValueRange values) {
      for (auto [primal, adjoint] : llvm::zip_equal(captured, values))
        adjoints.set(primal, adjoint);
    };
    auto reverse = scf::IfOp::create(b, ValueRange(captured).getTypes(),
                                     forward.getCondition());
    for (auto [branch, reversed] :
         llvm::zip_equal(op->getRegions(), reverse->getRegions())) {
      OpBuilder::InsertionGuard guard(b);
      Block *block = b.createBlock(&reversed);
      setCaptured(sums);
      for (auto [yielded, seed] : llvm::zip_equal(
               branch.front().getTerminator()->getOperands(), seeds))
        adjoints.add(yielded, seed);
      if (failed(adjoints.sweep(branch.front())))
        return failure();
      scf::YieldOp::create(b, llvm::map_to_vector(captured, [&](Value value) {
                             return adjoints.getOrZero(value);
                           }));
      for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(*block)))
        if (isOpTriviallyDead(&inner))
          inner.erase();
    }
    setCaptured(reverse.getResults());
    supplyResiduals(forward, reverse);
    return success();
  }
};

struct WhileModel : DifferentiableOp::ExternalModel<WhileModel, scf::WhileOp> {
  void forEachDependence(Operation *op, DependenceFn report) const {
    auto loop = cast<scf::WhileOp>(op);
    ValueRange forwarded = loop.getConditionOp().getArgs();
    reportPairs(loop.getInits(), loop.getBeforeArguments(), report);
    reportPairs(loop.getYieldedValues(), loop.getBeforeArguments(), report);
    reportPairs(forwarded, loop.getAfterArguments(), report);
    reportPairs(forwarded, loop.getResults(), report);
  }

  /// Runs the loop once to count its iterations, and again as an `scf.for`.
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    auto loop = cast<scf::WhileOp>(op);
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    Value zero = arith::ConstantIndexOp::create(b, 0);
    Value one = arith::ConstantIndexOp::create(b, 1);
    SmallVector<Value> inits = loop.getInits();
    SmallVector<Type> types(loop.getResultTypes());
    inits.push_back(zero);
    types.push_back(b.getIndexType());
    auto counter = scf::WhileOp::create(
        b, types, inits,
        [&](OpBuilder &b, Location loc, ValueRange in) {
          SmallVector<Value> out = cloneBlock(b, loop.getBeforeBody(), in);
          out.push_back(in.back());
          scf::ConditionOp::create(b, loc, out[0], ArrayRef(out).drop_front());
        },
        [&](OpBuilder &b, Location loc, ValueRange in) {
          SmallVector<Value> out = cloneBlock(b, loop.getAfterBody(), in);
          out.push_back(arith::AddIOp::create(b, loc, in.back(), one));
          scf::YieldOp::create(b, loc, out);
        });
    auto test = [&](OpBuilder &b, ValueRange in) {
      return llvm::to_vector(
          llvm::drop_begin(cloneBlock(b, loop.getBeforeBody(), in)));
    };
    auto counted = scf::ForOp::create(
        b, zero, counter.getResults().back(), one, loop.getInits(),
        [&](OpBuilder &b, Location loc, Value, ValueRange in) {
          scf::YieldOp::create(b, loc,
                               cloneBlock(b, loop.getAfterBody(), test(b, in)));
        });
    rewriter.replaceOp(op, test(b, counted.getResults()));
    return success();
  }
};
} // namespace

void autodiff::registerControlFlowRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, scf::SCFDialect *) {
    scf::ForOp::attachInterface<ForModel>(*context);
    scf::IfOp::attachInterface<IfModel>(*context);
    scf::WhileOp::attachInterface<WhileModel>(*context);
  });
}
