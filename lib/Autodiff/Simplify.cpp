//===- Simplify.cpp - Tidying before and after ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Simplify.h"
#include "Loops.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "mx/Support/Canonicalize.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

static void inlineSingleCalls(ModuleOp module) {
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  IRRewriter rewriter(module.getContext());
  // Callers come first, so that each op moves once.
  SmallVector<func::CallOp> calls;
  auto addCalls = [&](func::FuncOp function) {
    function.walk([&](func::CallOp call) { calls.push_back(call); });
  };
  auto isInlined = [&](func::FuncOp function) {
    return function && function.isPrivate() &&
           function.getBody().hasOneBlock() &&
           users.getUsers(function).size() == 1;
  };
  for (auto function : module.getOps<func::FuncOp>())
    if (!isInlined(function))
      addCalls(function);
  while (!calls.empty()) {
    func::CallOp call = calls.pop_back_val();
    auto callee =
        symbols.lookupSymbolIn<func::FuncOp>(module, call.getCalleeAttr());
    if (!isInlined(callee))
      continue;
    addCalls(callee);
    Operation *exit = callee.front().getTerminator();
    rewriter.inlineBlockBefore(&callee.front(), call, call.getOperands());
    rewriter.replaceOp(call, exit->getOperands());
    rewriter.eraseOp(exit);
    symbols.getSymbolTable(module).erase(callee);
  }
}

/// Takes the sizes that a loop keeps from its initial values.
static void resolveCarriedSizes(scf::ForOp loop) {
  Invariants invariants(loop);
  for (auto [carried, result] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getResults())) {
    if (!isa<RankedTensorType>(carried.getType()))
      continue;
    for (Operation *user : llvm::to_vector(llvm::concat<Operation *>(
             carried.getUsers(), result.getUsers()))) {
      auto query = dyn_cast<tensor::DimOp>(user);
      if (!query || !query.getConstantIndex())
        continue;
      OpBuilder b(loop);
      if (OpFoldResult size =
              invariants.hoistSize(carried, *query.getConstantIndex()))
        query.replaceAllUsesWith(
            getValueOrCreateConstantIndexOp(b, query.getLoc(), size));
    }
  }
}

static void canonicalize(ModuleOp module, ArrayRef<std::string> omitted = {}) {
  MLIRContext *context = module.getContext();
  FrozenRewritePatternSet frozen = getSoundPatterns(context, omitted);

  IRRewriter rewriter(context);
  auto fold = [&] {
    (void)applyPatternsGreedily(
        module, frozen,
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
    DominanceInfo dominance(module);
    eliminateCommonSubExpressions(rewriter, dominance, module);
  };
  fold();
  module.walk<WalkOrder::PreOrder>(resolveCarriedSizes);
  fold();
}

/// Whether `op` only rearranges a tensor, and cannot fail.
static bool isRearrangement(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumDpsInputs() == 1 && !structured.hasDynamicShape() &&
           isa<linalg::YieldOp>(structured.getBlock()->front()) &&
           llvm::all_of(structured.getIndexingMapsArray(),
                        [](AffineMap map) { return map.isPermutation(); });
  return isa<tensor::CollapseShapeOp, tensor::EmptyOp, tensor::ExpandShapeOp,
             tensor::ExtractSliceOp>(op) &&
         llvm::all_of(op->getOperandTypes(), [](Type type) {
           auto tensor = dyn_cast<RankedTensorType>(type);
           return tensor && tensor.hasStaticShape();
         });
}

/// Prunes loops from the last and outermost, since that frees the others.
static void pruneLoops(Block &block) {
  for (Operation &each : llvm::make_early_inc_range(llvm::reverse(block))) {
    Operation *op = &each;
    if (isOpTriviallyDead(op) && !isa<SymbolOpInterface>(op)) {
      op->erase();
      continue;
    }
    if (auto loop = dyn_cast<scf::ForOp>(op))
      op = pruneLoop(loop);
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        pruneLoops(inner);
  }
}

void autodiff::simplifyPrimal(ModuleOp module) {
  inlineSingleCalls(module);
  // A derivative is no longer the operator that a device would recognise.
  module.walk([](Operation *op) {
    op->removeAttr("mx.operator");
    op->removeAttr("mx.attributes");
  });
  // Once checkpoints have nested a loop, an unread output would look alive.
  pruneLoops(*module.getBody());
  canonicalize(module);

  // The gradient of a weight can leave a loop only if the loop uses that weight
  // as it is. Broadcasts stay inside, where their sums are the smaller.
  module.walk([](scf::ForOp loop) {
    moveLoopInvariantCode(
        loop.getLoopRegions(),
        [&](Value value, Region *) {
          return loop.isDefinedOutsideOfLoop(value);
        },
        [](Operation *op, Region *) { return isRearrangement(op); },
        [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
  });
}

/// Whether `op` computes each element from the same one of its inputs.
static bool isPlainMap(linalg::LinalgOp op) {
  return op && op.hasPureTensorSemantics() && op.getNumDpsInputs() > 0 &&
         !op.getNumReductionLoops() && !op.hasIndexSemantics() &&
         llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isIdentity(); }) &&
         llvm::none_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
           return op.payloadUsesValueFromOperand(&init);
         });
}

/// Makes one op of two plain maps. `late` reads every input of `early`.
static void joinMaps(linalg::LinalgOp early, linalg::LinalgOp late) {
  SmallVector<Value> inputs = late.getDpsInputs(), inits = early.getDpsInits();
  llvm::append_range(inits, late.getDpsInits());
  IRRewriter rewriter(late);
  auto both = linalg::GenericOp::create(
      rewriter, late.getLoc(), ValueRange(inits).getTypes(), inputs, inits,
      SmallVector<AffineMap>(inputs.size() + inits.size(),
                             late.getIndexingMapsArray().front()),
      late.getIteratorTypesArray(),
      [&](OpBuilder &b, Location loc, ValueRange in) {
        SmallVector<Value> results;
        for (linalg::LinalgOp op : {early, late}) {
          IRMapping mapping;
          for (OpOperand *input : op.getDpsInputOperands())
            mapping.map(op.getMatchingBlockArgument(input),
                        in[llvm::find(inputs, input->get()) - inputs.begin()]);
          for (Operation &inner : op.getBlock()->without_terminator())
            b.clone(inner, mapping);
          for (Value value : op.getBlock()->getTerminator()->getOperands())
            results.push_back(mapping.lookupOrDefault(value));
        }
        linalg::YieldOp::create(b, loc, results);
      });
  unsigned count = early->getNumResults();
  rewriter.replaceOp(early, both.getResults().take_front(count));
  rewriter.replaceOp(late, both.getResults().drop_front(count));
}

void autodiff::joinOutputMaps(Block &body, unsigned numOutputs) {
  Operation *exit = body.getTerminator();
  for (unsigned number : llvm::seq(numOutputs)) {
    auto early = exit->getOperand(number).getDefiningOp<linalg::LinalgOp>();
    if (!isPlainMap(early) ||
        llvm::any_of(early->getUsers(),
                     [&](Operation *user) { return user != exit; }))
      continue;
    for (Operation *user : early->getOperand(0).getUsers()) {
      auto late = dyn_cast<linalg::LinalgOp>(user);
      if (user->getBlock() == &body && early->isBeforeInBlock(user) &&
          isPlainMap(late) && llvm::all_of(early.getDpsInputs(), [&](Value x) {
            return llvm::is_contained(late.getDpsInputs(), x);
          })) {
        joinMaps(early, late);
        break;
      }
    }
  }
}

void autodiff::simplifyDerivative(ModuleOp module, bool willBeCut) {
  pruneLoops(*module.getBody());
  dropOverwrittenFills(module);
  // A branch that is joined to its own adjoint would belong to both halves.
  if (willBeCut)
    return canonicalize(module, {"(anonymous namespace)::CombineIfs",
                                 "{anonymous}::CombineIfs"});
  canonicalize(module);
}
