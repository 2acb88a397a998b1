//===- ProductPlan.cpp - The decisions behind a product's schedule --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ProductPlan.h"

#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// More lines of an image would be more streams than the processor prefetches.
static constexpr int64_t kMaxWindowRows = 16;
/// The height of a tile whose rows each load their own vectors.
static constexpr int64_t kDepthwiseHeight = 8;
/// The side of a square tile that is transposed. Each of its lanes is a stream
/// of stores, and more could all fall into one set of the first cache.
static constexpr int64_t kSquareSide = 8;

namespace {

class Planner {
public:
  Planner(const KernelWork &work, const ScheduleOptions &options)
      : work(work), processor(work.processor), options(options),
        plan{work.vector.var, work.vector.lanes, work.vector.tail} {}

  ProductPlan run() {
    chooseRows();
    chooseTiles();
    return plan;
  }

private:
  /// Returns whether what follows the sums is contiguous along the rows alone.
  bool isTransposed() {
    return plan.rows &&
           work.output.accesses.back().getStride(plan.vector) != 1 &&
           llvm::all_of(work.output.accesses, [&](const Access &access) {
             return llvm::is_contained({0, 1}, access.getStride(plan.rows));
           });
  }

  /// Returns whether what follows the sums reads along the vector, and stores
  /// along the rows.
  bool transposesLast() {
    ArrayRef<Access> loads = work.getOutputLoads();
    return plan.rows &&
           llvm::all_of(loads,
                        [&](const Access &load) {
                          return llvm::is_contained(
                              {0, 1}, load.getStride(plan.vector));
                        }) &&
           llvm::all_of(ArrayRef(work.output.accesses).drop_front(loads.size()),
                        [&](const Access &store) {
                          return store.getStride(plan.vector) != 1 &&
                                 store.getStride(plan.rows) == 1;
                        });
  }

  bool hasManyPoints() {
    double points = 1;
    for (VarOp var : work.vars)
      if (var != plan.vector)
        points *= work.getLikelySize(var);
    return points >= kOpenLength;
  }

  /// Returns whether each row of a window loads vectors of its own.
  bool isDepthwise() {
    return plan.rows &&
           llvm::any_of(work.reductions, [&](const StageWork &stage) {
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
    for (VarOp var : work.vars) {
      if (var == plan.vector || var.getSize() == 1)
        continue;
      double score = std::clamp<double>(work.getLikelySize(var), 1.5, 12);
      for (const StageWork &stage : work.reductions)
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
    for (const StageWork &stage : work.reductions) {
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
    int64_t size = work.getWholeSize(plan.vector);
    auto [padded, weightBytes, isNarrow] = describeWeights();
    TilingProblem problem{plan.rows ? plan.rows.getSize() : 1, 1, work.sums, 1};
    problem.isStreamed =
        padded && !isNarrow && weightBytes > 2 * processor.l1Bytes;
    // Without weights to reuse, the stores decide the tile.
    plan.isSquare = !padded && work.sums == 1 && plan.vector.getExtent() &&
                    !options.inlineReductions && isDepthwise() &&
                    isTransposed();
    if (plan.isSquare)
      plan.lanes = std::min(plan.lanes, kSquareSide);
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
    if (plan.isSquare)
      tile.rows = kSquareSide;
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
    if (work.sums == 1 && plan.tail != Tail::Predicate) {
      plan.endsAlongVector = plan.tiles.front().rows >= kMinTransposedHeight &&
                             !isTransposed() && transposesLast();
      plan.storesAlongRows = plan.endsAlongVector || isTransposed();
    }
    if (plan.isSquare)
      return;
    plan.visitsRowsOnce = plan.rows && work.sums == 1 && hasManyPoints() &&
                          weightBytes <= processor.l2Bytes / 4;
    if (isDepthwise())
      for (VarOp var : work.vars)
        if (var != plan.rows && var != plan.vector && work.isWindowed(var) &&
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
    // An image has many rows, of which a few in lower tiles cost little. Half
    // the heights take half the time to compile.
    VarOp outer = work.vars.front();
    bool isImage =
        llvm::count_if(work.vars,
                       [](VarOp var) { return var.getSize() != 1; }) > 3 ||
        (work.vars.size() == 3 && outer.getSize() > 1);
    isImage &= plan.rows != outer;
    int64_t tallest = problem.rows;
    for (; problem.rows > 0; --problem.rows) {
      if (isImage && tallest > 4 &&
          !llvm::is_contained({tallest, tallest - 2, int64_t(1)}, problem.rows))
        continue;
      RegisterTile narrow{problem.rows, tile.vectors};
      RegisterTile wide{problem.rows, 2 * tile.vectors};
      bool widen = mayWiden && fits(processor, problem, wide) &&
                   getCycles(problem, wide) < getCycles(problem, narrow);
      plan.tiles.push_back(widen ? wide : narrow);
    }
  }

  const KernelWork &work;
  const Processor &processor;
  const ScheduleOptions &options;
  ProductPlan plan;
};

} // namespace

ProductPlan halide::planProduct(const KernelWork &work,
                                const ScheduleOptions &options) {
  return Planner(work, options).run();
}
