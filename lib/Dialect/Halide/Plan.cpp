//===- Plan.cpp - The decisions behind a schedule -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// What a reduction of dynamic length is taken to be.
static constexpr int64_t kAssumedLength = 64;
static constexpr int64_t kMinFactoredLanes = 4;
static constexpr int64_t kMaxRepeats = 8;
/// More lines of an image would be more streams than the processor prefetches.
static constexpr int64_t kMaxWindowRows = 16;
/// The height of a tile whose rows each load their own vectors.
static constexpr int64_t kDepthwiseHeight = 8;

int64_t halide::getExtent(Value rvar) {
  return getConstantIntValue(rvar.getDefiningOp<RVarOp>().getExtent())
      .value_or(ShapedType::kDynamic);
}

StageWork::StageWork(Operation *stage) : op(stage) {
  SetVector<Operation *> slice;
  BackwardSliceOptions options(
      [](Operation *op) { return !isa<FuncOp, UpdateOp, RefOp>(op); });
  options.inclusive = true;
  for (Value value : stage->getOperands())
    if (Operation *producer = value.getDefiningOp())
      (void)getBackwardSlice(producer, &slice, options);
  for (Operation *part : slice) {
    if (auto load = dyn_cast<LoadOp>(part))
      accesses.push_back(load.getAccess());
    else if (part->getNumOperands() && !isa<RVarOp>(part))
      operations += part->getDialect()->getNamespace() == "math" ? 16 : 1;
  }
  if (auto update = dyn_cast<UpdateOp>(stage))
    for (int64_t extent : llvm::map_range(update.getRvars(), getExtent))
      count *= ShapedType::isStatic(extent) ? extent : kAssumedLength;
}

bool StageWork::slides(Value var, Value rvar) const {
  return llvm::any_of(accesses, [&](const Access &access) {
    auto find = [&](Value index) {
      return llvm::find(access.indexes, index) - access.indexes.begin();
    };
    return llvm::any_of(access.map.getResults(), [&](AffineExpr index) {
      return index.isFunctionOfDim(find(var)) &&
             index.isFunctionOfDim(find(rvar));
    });
  });
}

/// Returns whether `update` only combines terms with each running value, in a
/// way whose order does not matter.
static bool isAssociative(UpdateOp update) {
  return llvm::all_of(llvm::enumerate(update.getValues()), [&](auto element) {
    auto isRunning = [&](Value value) {
      auto ref = value.getDefiningOp<RefOp>();
      return ref && ref.getStage() == update.getStage() && value.hasOneUse() &&
             value == ref.getResult(element.index());
    };
    Operation *op = element.value().getDefiningOp();
    auto sum = dyn_cast_or_null<arith::AddIOp>(op);
    return isRunning(element.value()) ||
           ((isa_and_nonnull<arith::AddFOp, arith::MaxSIOp, arith::MinSIOp>(
                 op) ||
             (sum && sum.hasNoSignedWrap())) &&
            llvm::any_of(op->getOperands(), isRunning));
  });
}

namespace {

class Planner {
public:
  Planner(KernelOp kernel, const Processor &processor,
          const ScheduleOptions &options)
      : processor(processor), options(options), vars(kernel.getVars()),
        output(kernel.getOutput()), stores(kernel.getStores().size()) {
    int64_t widest = sizeof(float);
    for (Operation &op : *kernel.getBody()) {
      if (isa<FuncOp, UpdateOp>(op) && &op != output.op)
        reductions.emplace_back(&op);
      if (auto update = dyn_cast<UpdateOp>(op))
        plan.sums = std::max<int64_t>(
            plan.sums, llvm::count_if(update.getValues(), [](Value value) {
              return !value.getDefiningOp<RefOp>();
            }));
      if (auto func = dyn_cast<FuncOp>(op))
        for (Type type : func.getValues().getTypes())
          widest = std::max(widest, getElementBytes(type));
    }
    for (StoreOp store : kernel.getStores())
      output.accesses.push_back(store.getAccess());
    plan.lanes = processor.vectorBytes / widest;
    describeLoops();
  }

  Plan run() {
    chooseVector();
    if (plan.vector && !reductions.empty())
      chooseTiles();
    else
      chooseThreads();
    if (plan.vector && reductions.empty())
      chooseMapOrder();
    return plan;
  }

private:
  void describeLoops() {
    nest.sizes =
        llvm::map_to_vector(vars, [&](VarOp v) { return getWholeSize(v); });
    for (const StageWork &stage :
         llvm::concat<const StageWork>(reductions, ArrayRef(output))) {
      nest.operations += stage.operations * stage.count;
      for (const Access &access : stage.accesses)
        nest.accesses.push_back(
            {llvm::map_to_vector(
                 vars, [&](VarOp var) { return access.getStride(var); }),
             stage.count});
    }
  }

  /// Returns the lanes that the innermost rvar of every update can fill, or 0
  /// if one of them cannot keep a partial result in each lane.
  int64_t getFactoredLanes() {
    int64_t lanes = plan.lanes;
    for (const StageWork &stage : reductions) {
      auto update = dyn_cast<UpdateOp>(stage.op);
      if (!update)
        continue;
      Value rvar = update.getRvars().back();
      if (int64_t extent = getExtent(rvar); ShapedType::isStatic(extent))
        lanes = std::min<int64_t>(lanes, llvm::bit_floor<uint64_t>(extent));
      if (!isAssociative(update) || lanes < kMinFactoredLanes ||
          stage.count < 2 * lanes ||
          llvm::any_of(
              stage.accesses,
              [&](const Access &access) {
                return !llvm::is_contained({0, 1}, access.getStride(rvar));
              }))
        return 0;
    }
    return reductions.empty() ? 0 : lanes;
  }

  void chooseVector() {
    // Packed weights have settled the question.
    for (const StageWork &stage : reductions)
      for (const Access &access : stage.accesses)
        for (VarOp var : vars)
          if (auto blocks = access.getBlocks(var); blocks && var.getExtent()) {
            plan.vector = var;
            plan.lanes = blocks->first;
            return;
          }

    double best = nest.getScalarCycles();
    if ((plan.partials = getFactoredLanes()))
      best = best / plan.partials * 2 + plan.partials * plan.sums +
             output.operations;
    for (auto [loop, var] : llvm::enumerate(vars)) {
      double cycles = nest.getVectorCycles(loop, plan.lanes);
      if (var.getSize() != 1 && cycles <= best) {
        best = cycles;
        plan.vector = var;
      }
    }
    if (!plan.vector)
      return;
    plan.partials = 0;
    int64_t size = getWholeSize(plan.vector);
    if (ShapedType::isDynamic(size)) {
      plan.tail = Tail::GuardWithIf;
    } else {
      plan.lanes =
          std::min<int64_t>(plan.lanes, llvm::bit_floor<uint64_t>(size));
      plan.tail = size % plan.lanes ? Tail::ShiftInwards : Tail::RoundUp;
    }
  }

  bool isWindowed(VarOp var) {
    for (const StageWork &stage : reductions)
      if (auto update = dyn_cast<UpdateOp>(stage.op))
        for (Value rvar : update.getRvars())
          if (stage.slides(var, rvar))
            return true;
    return false;
  }

  /// Returns whether what follows the sums is contiguous along the rows alone.
  bool isTransposed() {
    return plan.rows && output.accesses.back().getStride(plan.vector) != 1 &&
           llvm::all_of(output.accesses, [&](const Access &access) {
             return llvm::is_contained({0, 1}, access.getStride(plan.rows));
           });
  }

  /// Returns whether an open var is a length, and so likely to be long. The
  /// others are batches, which are often 1. Those come first, and no window
  /// slides along them.
  bool isLength(VarOp var) {
    return plan.sums == 1 &&
           (isWindowed(var) || var != vars[vars.front() == plan.vector]);
  }

  int64_t getLikelySize(VarOp var) {
    return var.getExtent().value_or(isLength(var) ? kOpenLength : 1);
  }

  /// Returns the size of `var`, or a whole number of vectors that divides it.
  int64_t getWholeSize(VarOp var) {
    int64_t factor = var.getMultipleOf().value_or(1);
    return !var.getExtent() && factor % plan.lanes == 0 ? factor
                                                        : var.getSize();
  }

  bool hasManyPoints() {
    double points = 1;
    for (VarOp var : vars)
      if (var != plan.vector)
        points *= getLikelySize(var);
    return points >= kOpenLength;
  }

  /// Returns whether each row of a window loads vectors of its own.
  bool isDepthwise() {
    return plan.rows && llvm::any_of(reductions, [&](const StageWork &stage) {
             auto update = dyn_cast<UpdateOp>(stage.op);
             return update &&
                    stage.slides(plan.rows, update.getRvars().back()) &&
                    llvm::any_of(stage.accesses, [&](const Access &access) {
                      return access.getStride(plan.vector) == 1 &&
                             access.getStride(plan.rows);
                    });
           });
  }

  /// Prefers rows that share the vectors which the reductions load.
  void chooseRows() {
    double best = 0;
    for (VarOp var : vars) {
      if (var == plan.vector || var.getSize() == 1)
        continue;
      double score = std::clamp<double>(getLikelySize(var), 1.5, 12);
      for (const StageWork &stage : reductions)
        for (const Access &access : stage.accesses)
          if (access.getStride(plan.vector) && access.getStride(var))
            score *= 0.25;
      if (score >= best) {
        best = score;
        plan.rows = var;
      }
    }
  }

  /// What the reductions read along the vector.
  struct Weights {
    /// How many blocks may be read, if all of it is packed.
    std::optional<int64_t> paddedBlocks;
    int64_t bytes = 0;
    bool isNarrow = false;
  };

  Weights describeWeights() {
    Weights weights;
    for (const StageWork &stage : reductions) {
      for (const Access &access : stage.accesses) {
        if (!access.getStride(plan.vector))
          continue;
        auto blocks = access.getBlocks(plan.vector);
        if (!blocks || blocks->first != plan.lanes)
          return {.bytes = weights.bytes};
        weights.paddedBlocks = std::min(
            weights.paddedBlocks.value_or(blocks->second), blocks->second);
        int64_t bytes =
            getElementBytes(access.buffer.getType().getElementType());
        weights.bytes += stage.count * plan.vector.getSize() * bytes;
        weights.isNarrow |= bytes < 4;
      }
    }
    return weights;
  }

  void chooseTiles() {
    chooseRows();
    int64_t size = getWholeSize(plan.vector);
    auto [padded, weightBytes, isNarrow] = describeWeights();
    TilingProblem problem{plan.rows ? plan.rows.getSize() : 1, 1, plan.sums, 1};
    problem.isStreamed =
        padded && !isNarrow && weightBytes > 2 * processor.l1Bytes;
    if (ShapedType::isStatic(size)) {
      if (!padded)
        plan.lanes = std::min(plan.lanes, size);
      problem.blocks = llvm::divideCeil(size, plan.lanes);
      problem.paddedBlocks = padded.value_or(size / plan.lanes);
      problem.mayOverlap = !padded && plan.vector.getExtent();
    }
    RegisterTile tile;
    if (!options.inlineReductions)
      tile = chooseTile(processor, problem);
    if (!options.inlineReductions && isDepthwise())
      tile = {ShapedType::isStatic(problem.rows) ? kDepthwiseHeight
                                                 : kMaxDynamicHeight,
              1};
    if (options.tileRows)
      tile.rows = options.tileRows;
    // A panel, the next one and the rows have to share the second cache.
    bool mayWiden =
        !options.inlineReductions && !problem.mayOverlap &&
        weightBytes / problem.blocks * tile.vectors <= processor.l2Bytes / 8;
    chooseHeights(problem, tile, mayWiden);
    if (padded)
      chooseUnrolledHeights(isNarrow);
    if (!plan.vector.getExtent())
      return;

    int64_t width = 0;
    for (RegisterTile variant : plan.tiles)
      width = std::max(width, variant.vectors * plan.lanes);
    if (size % width)
      plan.tail = padded ? Tail::Predicate : Tail::ShiftInwards;
    plan.storesAlongRows =
        plan.sums == 1 && plan.tail != Tail::Predicate && isTransposed();
    plan.visitsRowsOnce = plan.rows && plan.sums == 1 && hasManyPoints() &&
                          weightBytes <= processor.l2Bytes / 4;
    if (isDepthwise())
      for (VarOp var : vars)
        if (var != plan.rows && var != plan.vector && isWindowed(var) &&
            var.getExtent() && var.getSize() <= kMaxWindowRows)
          plan.across = var;
    if (size <= width || plan.tail == Tail::ShiftInwards || plan.visitsRowsOnce)
      return;
    plan.panel = width;
    plan.prefetch = padded && weightBytes > processor.l2Bytes * 3 / 4;
    // With rows to themselves, threads exchange nothing, but each reads all the
    // weights. With panels, each keeps a part of them in its own cache.
    int64_t panels = llvm::divideCeil(size, width);
    bool hasRows =
        ShapedType::isDynamic(problem.rows) || problem.rows > tile.rows;
    bool isUneven = panels % 2 && panels < 8;
    plan.sharePanels =
        !hasRows || (weightBytes > processor.l2Bytes / 2 && !isUneven);
  }

  /// Each copy of a sum takes time to compile, so of many heights only the
  /// first and the lone row are unrolled. Narrow weights are widened in
  /// registers, and with few of those a lone row's copies spill its sums.
  void chooseUnrolledHeights(bool isNarrow) {
    bool spills = isNarrow && processor.vectorRegisters <= 16;
    for (RegisterTile tile : plan.tiles) {
      bool isCheap =
          plan.tiles.size() <= 2 || tile.rows == plan.tiles.front().rows;
      if (tile.rows == 1 ? !spills : isCheap)
        plan.unrolledHeights.push_back(tile.rows);
    }
  }

  /// Lists the heights that the host may ask for. A low tile has registers to
  /// spare, so it may take twice the vectors.
  void chooseHeights(TilingProblem problem, RegisterTile tile, bool mayWiden) {
    plan.tiles.clear();
    if (ShapedType::isStatic(problem.rows)) {
      int64_t tiles = llvm::divideCeil(problem.rows, tile.rows);
      int64_t low = problem.rows / tiles;
      if (problem.rows % tiles)
        plan.tiles.push_back({low + 1, tile.vectors});
      plan.tiles.push_back({low, tile.vectors});
      return;
    }
    if (auto factor = plan.rows.getMultipleOf();
        factor && *factor % tile.rows == 0)
      return plan.tiles.push_back(tile);
    problem.rows =
        std::min<int64_t>(tile.rows, plan.rows.getAtMost().value_or(tile.rows));
    for (; problem.rows > 0; --problem.rows) {
      RegisterTile narrow{problem.rows, tile.vectors};
      RegisterTile wide{problem.rows, 2 * tile.vectors};
      bool widen = mayWiden && fits(processor, problem, wide) &&
                   getCycles(problem, wide) < getCycles(problem, narrow);
      plan.tiles.push_back(widen ? wide : narrow);
    }
  }

  /// Finds an outer var that should run inside the vector's loop: a short one
  /// whose values share their loads, or one that a transposition reads along.
  void chooseMapOrder() {
    auto loads = ArrayRef(output.accesses).drop_back(stores);
    for (VarOp var : vars) {
      if (var == plan.vector)
        break;
      auto isShared = [&](const Access &access) {
        return access.getStride(plan.vector) && !access.getStride(var);
      };
      auto isCrossed = [&](const Access &access) {
        return access.getStride(var) == 1 &&
               !llvm::is_contained({0, 1}, access.getStride(plan.vector));
      };
      int64_t size = var.getExtent().value_or(INT64_MAX);
      if (!plan.repeated && size <= kMaxRepeats &&
          llvm::count_if(loads, isShared) >= size)
        plan.repeated = var;
      else if (size > plan.lanes && llvm::any_of(output.accesses, isCrossed))
        plan.across = var;
    }
    if (plan.repeated && plan.rows == plan.repeated)
      plan.rows = vars[1] == plan.vector ? VarOp() : vars[1];
  }

  /// Lets threads share the outermost loop of a kernel that may be large.
  void chooseThreads() {
    double flops = nest.getScalarCycles() * 2;
    for (int64_t size : nest.sizes)
      flops *= ShapedType::isStatic(size) ? size : kFlopsPerThread;
    if (flops >= 2 * kFlopsPerThread && vars.front() != plan.vector)
      plan.rows = vars.front();
  }

  const Processor &processor;
  const ScheduleOptions &options;
  SmallVector<VarOp> vars;
  /// Its last accesses are the stores.
  StageWork output;
  size_t stores;
  SmallVector<StageWork, 0> reductions;
  LoopNest nest;
  Plan plan;
};

} // namespace

Plan halide::choosePlan(KernelOp kernel, const Processor &processor,
                        const ScheduleOptions &options) {
  return Planner(kernel, processor, options).run();
}
