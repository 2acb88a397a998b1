//===- Product.cpp - The recipe for sums of vectors -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chains.h"
#include "Directives.h"
#include "ProductPlan.h"
#include "Recipes.h"
#include "mx/Support/Constants.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// Longer sums are unrolled, up to about this many multiply-adds, so that the
/// loop's own instructions hardly count.
static constexpr int64_t kMinUnrolledLength = 32;
static constexpr int64_t kUnrolledProducts = 48;

static constexpr int64_t kFewRegisters = 16;

/// The fewest vectors of a tile for which a chain is cut.
static constexpr int64_t kMinCutVectors = 2;

/// A lower tile waits for its weights whatever is prefetched.
static constexpr int64_t kMinPrefetchHeight = 3;
static constexpr int64_t kMaxPrefetchLines = 16;

namespace {

/// Writes the directives for one tile of a plan.
class ScheduleWriter {
public:
  ScheduleWriter(ScheduleBuilder &b, const KernelWork &work, ProductPlan plan,
                 RegisterTile tile, FuncOp inner)
      : b(b), kernel(work.kernel), sums(work.sums), plan(std::move(plan)),
        tile(tile),
        hasFewRegisters(work.processor.vectorRegisters <= kFewRegisters),
        output(kernel.getOutput()), inner(inner), x(getName(this->plan.vector)),
        y(this->plan.rows ? getName(this->plan.rows) : "") {}

  void run() {
    b.startSchedule(tile.rows);
    std::string level = writeTiles();
    for (FuncOp func : kernel.getOps<FuncOp>())
      if (func != output && func != inner)
        writeAccumulators(func, level);
    if (inner && tile.rows * tile.vectors >= kMinCutVectors)
      writeInner(level);
    if (plan.prefetch && tile.rows >= kMinPrefetchHeight)
      for (UpdateOp update : kernel.getOps<UpdateOp>())
        writePrefetches(update);
  }

private:
  /// Cuts the output into tiles. Returns the innermost loop over them.
  std::string writeTiles() {
    SplitOp::create(b, output, x, x + "o", x + "t", tile.vectors * plan.lanes,
                    plan.tail);
    SplitOp::create(b, output, x + "t", x + "u", x + "i", plan.lanes,
                    Tail::RoundUp);
    Loops loops = {x + "i", x + "u"};
    if (plan.rows) {
      SplitOp::create(b, output, y, y + "o", y + "i", tile.rows, Tail::RoundUp);
      loops.push_back(y + "i");
    }
    size_t level = loops.size();
    if (plan.across)
      loops.push_back(plan.across.getName().str());
    if (plan.rows)
      loops.push_back(y + "o");
    for (auto all = kernel.getVars(); VarOp var : llvm::reverse(all))
      if (var != plan.vector && var != plan.rows && var != plan.across)
        loops.push_back(var.getName().str());
    loops.insert(plan.visitsRowsOnce || plan.isSquare
                     ? loops.begin() + level + plan.isSquare
                     : loops.end(),
                 x + "o");
    if (plan.storesAlongRows && tile.rows >= kMinTransposedHeight) {
      std::rotate(loops.begin(), loops.begin() + 2, loops.begin() + 3);
      UnrollOp::create(b, output, x + "i");
    }
    b.reorder(output, loops);
    VectorizeOp::create(b, output, loops.front());
    if (plan.tail == Tail::Predicate || plan.tail == Tail::ShiftInwards) {
      NeverPartitionOp::create(b, output, x + "o");
      NeverPartitionOp::create(b, output, x + "u");
    }
    return loops[level];
  }

  /// Returns whether the innermost rvar covers a group of narrow weights that
  /// fills one lane, which is what dot-product instructions consume.
  bool isDotProduct(UpdateOp update) {
    Value rvar = update.getRvars().back();
    StageWork work(update);
    int64_t bytes = 1;
    for (const Access &access : work.accesses)
      bytes = std::max(
          bytes, getElementBytes(access.buffer.getType().getElementType()));
    return llvm::any_of(work.accesses, [&](const Access &access) {
      return bytes < 4 && getExtent(rvar) == 4 / bytes &&
             access.getStride(rvar) == 1 &&
             access.getStride(plan.vector) == getExtent(rvar);
    });
  }

  /// Computes a func for each tile, with its vectors whole in memory.
  void writePlace(FuncOp func, StringRef level) {
    ComputeAtOp::create(b, func, level, output);
    SmallVector<VarOp> vars = kernel.getVars();
    if (vars.back() != plan.vector) {
      SmallVector<StringRef> order = {x};
      for (VarOp var : llvm::reverse(vars))
        if (var != plan.vector)
          order.push_back(var.getName());
      ReorderStorageOp::create(b, func, b.getStrArrayAttr(order));
    }
  }

  void writeInner(StringRef level) {
    writePlace(inner, level);
    BoundStorageOp::create(b, inner, x, tile.vectors * plan.lanes);
    if (plan.rows)
      BoundExtentOp::create(b, inner, y, tile.rows);
    SplitOp::create(b, inner, x, x + "u", x + "i", plan.lanes,
                    plan.tail == Tail::Predicate ? plan.tail : Tail::RoundUp);
    if (plan.rows)
      b.reorder(inner, {x + "i", x + "u", y});
    VectorizeOp::create(b, inner, x + "i");
    if (plan.tail == Tail::Predicate)
      NeverPartitionOp::create(b, inner, x + "u");
  }

  /// Unrolls a func over the tile, inside its reductions, so that it lives in
  /// registers.
  void writeAccumulators(FuncOp func, StringRef level) {
    writePlace(func, level);
    bool isGuarded = plan.tail == Tail::GuardWithIf;
    if (!isGuarded)
      BoundExtentOp::create(b, func, x, tile.vectors * plan.lanes);
    if (plan.rows)
      BoundExtentOp::create(b, func, y, tile.rows);

    for (Operation &op : *kernel.getBody()) {
      if (!isa<FuncOp, UpdateOp>(op) || getFunc(op.getResult(0)) != func)
        continue;
      Value stage = op.getResult(0);
      SplitOp::create(b, stage, x, x + "u", x + "i", plan.lanes,
                      isGuarded ? Tail::GuardWithIf : Tail::RoundUp);
      Loops loops = {x + "i", x + "u"};
      if (plan.rows)
        loops.push_back(y);
      if (auto update = dyn_cast<UpdateOp>(op))
        writeReduction(update, loops);
      VectorizeOp::create(b, stage, x + "i");
      if (!isGuarded)
        UnrollOp::create(b, stage, x + "u");
      if (plan.rows)
        UnrollOp::create(b, stage, y);
    }
  }

  /// Returns the rvar of an update that has only one loop, or null.
  Value getOnlyLoop(UpdateOp update) {
    return update.getRvars().size() == 1 + isDotProduct(update)
               ? update.getRvars().front()
               : Value();
  }

  Value getInnermostLoop(UpdateOp update) {
    return getOnlyLoop(update) ? getOnlyLoop(update) : update.getRvars().back();
  }

  /// Returns whether the copies of the innermost rvar would share their loads,
  /// which then need more registers than the sums leave.
  bool wouldSpill(UpdateOp update) {
    return plan.rows && tile.rows > 1 && tile.vectors > 1 &&
           StageWork(update).slides(plan.rows, update.getRvars().back());
  }

  /// Returns how many terms of a long sum one iteration adds.
  int64_t countCopies(UpdateOp update) {
    int64_t extent = getExtent(getInnermostLoop(update));
    if (extent < kMinUnrolledLength || wouldSpill(update) ||
        !llvm::is_contained(plan.unrolledHeights, tile.rows))
      return 1;
    int64_t products = tile.rows * tile.vectors * sums;
    // Where a dot product and its sum are two instructions, LLVM would add the
    // copies to each other first, and lack the registers for that.
    if (isDotProduct(update) && hasFewRegisters && 2 * products > kFewRegisters)
      return 1;
    return std::gcd(extent, 4 * products <= kUnrolledProducts ? 4 : 2);
  }

  void writeReduction(UpdateOp update, Loops loops) {
    Loops rvars =
        llvm::map_to_vector(llvm::reverse(update.getRvars()), getName);
    int64_t innermost = getExtent(update.getRvars().back());
    if (isDotProduct(update)) {
      loops.insert(loops.begin(), rvars.front());
      llvm::append_range(loops, llvm::drop_begin(rvars));
      b.reorder(update, loops);
      AtomicOp::create(b, update);
      VectorizeOp::create(b, update, rvars.front());
    } else {
      llvm::append_range(loops, rvars);
      b.reorder(update, loops);
      if (innermost > 0 && innermost <= kMaxUnroll && !wouldSpill(update))
        UnrollOp::create(b, update, rvars.front());
      if (rvars.size() == 2 && StageWork(update).count <= kMaxUnroll &&
          !wouldSpill(update))
        UnrollOp::create(b, update, rvars.back());
    }
    if (int64_t copies = countCopies(update); copies > 1) {
      std::string k = getName(getInnermostLoop(update));
      SplitOp::create(b, update, k, k + "o", k + "i", copies,
                      Tail::GuardWithIf);
      UnrollOp::create(b, update, k + "i");
    }
  }

  /// Prefetches the packed weights that one loop of `update` streams.
  void writePrefetches(UpdateOp update) {
    Value rvar = getOnlyLoop(update);
    if (!rvar)
      return;
    // A dynamic number of rows is taken as four tiles, or two if it has a
    // bound.
    int64_t rows = plan.rows.getExtent().value_or(
        tile.rows * (plan.rows.getAtMost() ? 2 : 4));
    DenseSet<Value> seen;
    for (const Access &access : StageWork(update).accesses) {
      MemRefType type = access.buffer.getType();
      auto blocks = access.getBlocks(plan.vector);
      if (!blocks || !type.hasStaticShape() || access.getStride(rvar) <= 0 ||
          !seen.insert(access.buffer).second)
        continue;
      int64_t vectors = plan.panel / plan.lanes;
      int64_t bytes = countCopies(update) * tile.vectors *
                      access.getStride(rvar) *
                      getElementBytes(type.getElementType());
      int64_t lines = llvm::divideCeil(bytes * tile.rows, rows * kLineBytes);
      PrefetchPanelOp::create(b, update, access.buffer,
                              type.getNumElements() / blocks->second * vectors,
                              std::min(lines, kMaxPrefetchLines));
    }
  }

  ScheduleBuilder &b;
  KernelOp kernel;
  int64_t sums;
  ProductPlan plan;
  RegisterTile tile;
  bool hasFewRegisters;
  FuncOp output;
  /// What was cut from the output, if anything. Unless it is placed, it is
  /// inlined.
  FuncOp inner;
  /// The names of the vector's var and of the rows.
  std::string x, y;
};

} // namespace

std::optional<std::string>
halide::scheduleProduct(const KernelWork &work,
                        const ScheduleOptions &options) {
  if (!work.vector.var || work.reductions.empty())
    return std::nullopt;
  ProductPlan plan = planProduct(work, options);
  RegisterTile largest = plan.tiles.front();
  FuncOp inner;
  if (plan.endsAlongVector)
    inner = cutOutput(work.kernel);
  else if (plan.tail != Tail::GuardWithIf &&
           largest.rows * largest.vectors >= kMinCutVectors)
    inner = cutChains(work.kernel);
  ScheduleBuilder b(work, {plan.rows, plan.panel, plan.sharePanels});
  for (RegisterTile tile : plan.tiles)
    ScheduleWriter(b, work, plan, tile, inner).run();
  return llvm::formatv("a product in tiles of {0} by {1} vectors of {2}{3}{4}",
                       largest.rows, largest.vectors, plan.lanes,
                       plan.panel ? ", one panel of weights at a time" : "",
                       plan.endsAlongVector ? ", transposed as it is stored"
                                            : "");
}
