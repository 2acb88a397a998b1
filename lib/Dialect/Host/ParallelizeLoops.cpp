//===- ParallelizeLoops.cpp - Whole loops for each thread -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Footprint.h"
#include "Work.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Loops.h"

namespace mlir::mx::host {
#define GEN_PASS_DEF_PARALLELIZELOOPSPASS
#include "mx/Dialect/Host/Passes.h.inc"
} // namespace mlir::mx::host

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::host;

static Value constant(ImplicitLocOpBuilder &b, int64_t n) {
  return arith::ConstantIndexOp::create(b, n);
}

/// Returns how many threads `flops` would keep busy.
static Value countThreads(ImplicitLocOpBuilder &b, Value flops) {
  return b.createOrFold<arith::DivUIOp>(flops, constant(b, kFlopsPerThread));
}

static bool isSurelyOne(Value count) {
  return getConstantIntValue(count).value_or(2) < 2;
}

/// Moves each op of `ops` into a region of `parent`, which takes their place.
static void wrap(ArrayRef<Operation *> ops, Operation *parent) {
  OpBuilder b(parent);
  ValueRange results = parent->getResults();
  for (auto [op, region] : llvm::zip_equal(ops, parent->getRegions())) {
    op->replaceAllUsesWith(results.take_front(op->getNumResults()));
    results = results.drop_front(op->getNumResults());
    b.createBlock(&region);
    op->moveBefore(YieldOp::create(b, op->getLoc(), op->getResults()));
  }
}

//===----------------------------------------------------------------------===//
// A loop for each thread
//===----------------------------------------------------------------------===//

/// Returns whether `op` is or holds a loop of kernels, and no step of it reads
/// more than `maxBytes` of weights.
static bool isForkable(Operation *op, int64_t maxBytes) {
  bool hasSteps = false, isSmall = true;
  op->walk([&](scf::ForOp loop) {
    if (!isInnermost(loop))
      return;
    int64_t bytes = 0;
    loop.walk([&](halide::CallOp call) {
      hasSteps = true;
      for (Value input : call.getInputs())
        if (auto view = input.getDefiningOp<ViewOp>();
            view && view.getAddress().getDefiningOp<ConstantOp>())
          bytes += view.getType().getNumElements() *
                   getElementBytes(view.getType().getElementType());
    });
    isSmall &= bytes <= maxBytes;
  });
  return hasSteps && isSmall;
}

/// Returns the next forkable op, if it does not depend on `first`. Collects the
/// ops between them that do.
static Operation *findPartner(Operation *first, int64_t maxBytes,
                              SetVector<Operation *> &dependents) {
  Footprint touched(first);
  // Only the caller's thread may ask for an output.
  if (!touched.isKnown || touched.hasOutputs)
    return nullptr;
  Block *block = first->getBlock();
  DenseSet<Operation *> users;
  auto addUsers = [&](Operation *op) {
    for (Operation *user : op->getUsers())
      users.insert(block->findAncestorOpInBlock(*user));
  };
  addUsers(first);
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    Footprint own(op);
    bool depends = users.contains(op) || touched.conflictsWith(own);
    if (isForkable(op, maxBytes))
      return depends || own.hasOutputs ? nullptr : op;
    if (!depends)
      continue;
    // A check may guard the partner, and so cannot move below it.
    if (own.hasChecks || !own.isKnown)
      return nullptr;
    dependents.insert(op);
    touched.add(own);
    addUsers(op);
  }
  return nullptr;
}

/// Returns the fork that `first` is now in, or null.
static Operation *fork(Operation *first, int64_t maxBytes) {
  SetVector<Operation *> dependents;
  Operation *second = findPartner(first, maxBytes, dependents);
  if (!second)
    return nullptr;
  ImplicitLocOpBuilder b(second->getLoc(), second);
  FailureOr<Work> one = buildWork(b, first), other = buildWork(b, second);
  if (failed(one) || failed(other))
    return nullptr;

  // Loops of unlike length do better one after the other, sharing each kernel.
  Value less = b.createOrFold<arith::MinSIOp>(one->total, other->total);
  Value more = b.createOrFold<arith::MaxSIOp>(one->total, other->total);
  Value isEven = b.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sge,
      b.createOrFold<arith::MulIOp>(less, constant(b, 4)),
      b.createOrFold<arith::MulIOp>(more, constant(b, 3)));
  Value limit = b.createOrFold<arith::SelectOp>(isEven, countThreads(b, less),
                                                constant(b, 1));
  if (isSurelyOne(limit))
    return nullptr;
  Value rival =
      countThreads(b, b.createOrFold<arith::MaxSIOp>(one->step, other->step));

  SmallVector<Type> types(first->getResultTypes());
  llvm::append_range(types, second->getResultTypes());
  auto both = ForkOp::create(b, types, limit, rival);
  wrap({first, second}, both);
  for (Operation *op : llvm::reverse(dependents))
    op->moveAfter(both);
  return both;
}

static void forkLoops(Block &block, int64_t maxBytes) {
  for (Operation *op = &block.front(); op; op = op->getNextNode()) {
    if (Operation *both =
            isForkable(op, maxBytes) ? fork(op, maxBytes) : nullptr) {
      op = both;
      continue;
    }
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        forkLoops(inner, maxBytes);
  }
}

//===----------------------------------------------------------------------===//
// Rows for each thread
//===----------------------------------------------------------------------===//

namespace {

/// Decides whether threads can run a loop on their own rows without meeting.
class RowAnalysis {
public:
  RowAnalysis(scf::ForOp loop, const SymbolTable &kernels)
      : loop(loop), kernels(kernels), footprint(loop) {}

  bool run() {
    return footprint.isKnown &&
           llvm::all_of(*loop.getBody(),
                        [&](Operation &op) { return admits(&op); }) &&
           rows;
  }

  /// What all the kernels have.
  OpFoldResult rows;
  int64_t height = 0;

private:
  bool admits(Operation *op) {
    if (auto call = dyn_cast<halide::CallOp>(op))
      return admitsCall(call);
    if (auto alloc = dyn_cast<AllocOp>(op))
      return loop.isDefinedOutsideOfLoop(alloc.getBytes());
    return isa<cf::AssertOp>(op) || isMemoryEffectFree(op);
  }

  static OpFoldResult getExtent(halide::CallOp call, halide::VarOp var) {
    if (var.getExtent())
      return Builder(var).getIndexAttr(var.getSize());
    return call.getExtents()[var.getDynamicIndex()];
  }

  /// Each kernel must cut the same rows into the same tiles.
  bool admitsCall(halide::CallOp call) {
    auto kernel = kernels.lookup<halide::KernelOp>(call.getKernel());
    halide::VarOp var = kernel.getRows();
    if (!var || kernel.getDistribution().getSharePanels())
      return false;
    OpFoldResult extent = getExtent(call, var);
    if (!rows) {
      rows = extent;
      height = kernel.getTallest();
    }
    if (rows != extent || height != kernel.getTallest() ||
        (isa<Value>(rows) && !loop.isDefinedOutsideOfLoop(cast<Value>(rows))))
      return false;
    auto admitsAll = [&](auto ops) {
      return llvm::all_of(ops, [&](auto op) {
        return admitsAccess(call, op.getAccess(), var);
      });
    };
    return admitsAll(kernel.getOps<halide::LoadOp>()) &&
           admitsAll(kernel.getStores());
  }

  /// A buffer that the loop writes must be seen in one shape throughout, with
  /// the row as the index of one dimension.
  bool admitsAccess(halide::CallOp call, const halide::Access &access,
                    Value row) {
    Value operand = call.getKernelOperands()[cast<BlockArgument>(access.buffer)
                                                 .getArgNumber()];
    Origins origins(operand);
    return llvm::all_of(origins.buffers, [&](Value buffer) {
      if (!footprint.written.contains(buffer))
        return true;
      auto view = operand.getDefiningOp<ViewOp>();
      std::optional<unsigned> dim =
          access.map.getResultPosition(getAffineDimExpr(
              llvm::find(access.indexes, row) - access.indexes.begin(),
              row.getContext()));
      if (!view || !dim || llvm::is_contained(origins.shifted, buffer) ||
          !llvm::all_of(view.getDynamicSizes(), [&](Value size) {
            return loop.isDefinedOutsideOfLoop(size);
          }))
        return false;
      auto [seen, seenDim] =
          shapes.try_emplace(buffer, view, *dim).first->second;
      return seenDim == *dim && seen.getType() == view.getType() &&
             seen.getDynamicSizes() == view.getDynamicSizes();
    });
  }

  scf::ForOp loop;
  const SymbolTable &kernels;
  Footprint footprint;
  DenseMap<Value, std::pair<ViewOp, unsigned>> shapes;
};

} // namespace

static void spread(scf::ForOp loop, const SymbolTable &kernels) {
  RowAnalysis analysis(loop, kernels);
  if (!analysis.run())
    return;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value tiles = b.createOrFold<arith::CeilDivUIOp>(
      getValueOrCreateConstantIndexOp(b, b.getLoc(), analysis.rows),
      constant(b, analysis.height));
  FailureOr<Work> work = buildWork(b, loop);
  if (failed(work) || isSurelyOne(tiles))
    return;
  Value limit = countThreads(b, work->total),
        rival = countThreads(b, work->step);
  if (!isSurelyOne(limit))
    wrap({loop},
         SpreadOp::create(b, loop.getResultTypes(), tiles, limit, rival));
}

namespace {

struct ParallelizeLoopsPass final
    : host::impl::ParallelizeLoopsPassBase<ParallelizeLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Processor> processor = getProcessor(module, target);
    if (failed(processor))
      return signalPassFailure();
    SymbolTable kernels(module);
    for (auto function : module.getOps<func::FuncOp>()) {
      // Threads that share each kernel keep larger weights in their two caches.
      for (Block &block : function)
        forkLoops(block, processor->l2Bytes / 2);
      function.walk([&](scf::ForOp loop) {
        if (isInnermost(loop))
          spread(loop, kernels);
      });
    }
  }
};

} // namespace
