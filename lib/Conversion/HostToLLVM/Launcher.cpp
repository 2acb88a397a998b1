//===- Launcher.cpp - A thread's part of a kernel -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// for each panel of this part, forwards or backwards:
//   run this part's taller tiles of the panel, with the schedule of that height
//   run its lower tiles likewise

#include "Launcher.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx;

/// How far ahead a lone tile prefetches, in panels.
static constexpr float kLoneTileLead = 1.0f / 16;

int64_t mx::countClosureWords(halide::KernelOp kernel) {
  int64_t words =
      kFlagWords + llvm::count_if(kernel.getVars(), [](halide::VarOp var) {
        return !var.getExtent();
      });
  for (Type type : kernel.getBody()->getArgumentTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    words += 1 + (buffer ? buffer.getNumDynamicDims() : 0);
  }
  return words;
}

Value mx::buildWordAddress(ImplicitLocOpBuilder &b, Value closure,
                           int64_t word) {
  return LLVM::GEPOp::create(b, closure.getType(), b.getI64Type(), closure,
                             LLVM::GEPArg(word));
}

namespace {

class LauncherBuilder : ClosureReader {
public:
  LauncherBuilder(halide::KernelOp kernel, Globals &globals)
      : ClosureReader(kernel), rows(kernel.getRows()),
        columns(kernel.getPanels()) {
    for (halide::ScheduleOp schedule : kernel.getOps<halide::ScheduleOp>())
      pieces.push_back(buildPiece(schedule, globals));
  }

  void run() {
    auto launcher = func::FuncOp::create(
        b, kernel.getLauncherName(),
        b.getFunctionType({pointer, b.getI64Type(), b.getI64Type()}, {}));
    launcher.setPrivate();
    // Halide tells LLVM that buffers of different names never alias, which
    // holds within a kernel but not between two.
    launcher.setNoInline(true);
    b.setInsertionPointToEnd(launcher.addEntryBlock());
    closure = launcher.getArgument(0);
    part = toIndex(launcher.getArgument(1));
    parts = toIndex(launcher.getArgument(2));

    backwards = readWord(b.getI1Type());
    keepsRows = readWord(b.getI1Type());
    Value hasWork = arith::ConstantIntOp::create(b, 1, 1);
    for (halide::VarOp var : vars) {
      spans[var] = {constant(0), readSize(var.getSize())};
      hasWork = arith::AndIOp::create(b, hasWork, isPositive(spans[var].count));
    }
    buildIf(hasWork, [&] { buildWork(); });
    func::ReturnOp::create(b);
  }

private:
  Value divideUp(Value x, int64_t y) {
    return b.createOrFold<arith::DivUIOp>(add(x, constant(y - 1)), constant(y));
  }

  /// The divisor is nearly always 1, and a division takes as long as a small
  /// kernel does.
  Value div(Value x, Value y) {
    return scf::IfOp::create(
               b, isPositive(sub(y, constant(1))),
               [&](OpBuilder &inner, Location loc) {
                 scf::YieldOp::create(
                     inner, loc, inner.createOrFold<arith::DivUIOp>(loc, x, y));
               },
               [&](OpBuilder &inner, Location loc) {
                 scf::YieldOp::create(inner, loc, x);
               })
        .getResult(0);
  }

  Value isPositive(Value x) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, x, constant(0));
  }

  void buildIf(Value condition, function_ref<void()> body) {
    auto branch = scf::IfOp::create(b, condition);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    body();
  }

  Value select(Value condition, Value x, Value y) {
    return b.createOrFold<arith::SelectOp>(condition, x, y);
  }

  /// Returns the share of `count` things that one of several parts takes.
  Span getShare(Value count) {
    Value first = div(mul(count, part), parts);
    return {first, sub(div(mul(count, add(part, constant(1))), parts), first)};
  }

  /// Returns whether threads share the panels, and not the tiles. With panels
  /// they exchange the rows, which costs about an eighth of their time.
  Value chooseSharing(Value tiles, Value panels) {
    if (!columns)
      return arith::ConstantIntOp::create(b, 0, 1);
    if (!rows || kernel.getDistribution().getSharePanels())
      return arith::ConstantIntOp::create(b, 1, 1);
    auto getRounds = [&](Value count) {
      return div(add(count, sub(parts, constant(1))), parts);
    };
    Value onTiles = mul(mul(getRounds(tiles), panels), constant(8));
    Value onPanels = mul(mul(getRounds(panels), tiles), constant(9));
    return isPositive(select(keepsRows, constant(0), sub(onTiles, onPanels)));
  }

  /// Returns this part's tiles and panels. One thread takes the short way.
  std::pair<Span, Span> share(Value tiles, Value panels) {
    Value zero = constant(0);
    auto branch = scf::IfOp::create(b, SmallVector<Type>(4, b.getIndexType()),
                                    isPositive(sub(parts, constant(1))),
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    Value onPanels = chooseSharing(tiles, panels);
    Span own = getShare(select(onPanels, panels, tiles));
    scf::YieldOp::create(b, {select(onPanels, zero, own.first),
                             select(onPanels, tiles, own.count),
                             select(onPanels, own.first, zero),
                             select(onPanels, own.count, panels)});
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, {zero, tiles, zero, panels});
    ValueRange all = branch.getResults();
    return {{all[0], all[1]}, {all[2], all[3]}};
  }

  /// One row on one thread is the commonest dynamic size, and its kernel may be
  /// as short as the cutting is. So it gets a copy in which that folds away.
  void buildWork() {
    if (!rows || rows.getExtent() || pieces.size() == 1)
      return buildPanels();
    Value one = constant(1);
    auto branch = scf::IfOp::create(
        b, isPositive(sub(max(spans[rows].count, parts), one)),
        /*withElseRegion=*/true);
    DenseMap<Value, Span> whole = spans;
    b.setInsertionPointToStart(branch.thenBlock());
    buildPanels();
    spans = std::move(whole);
    spans[rows].count = parts = one;
    b.setInsertionPointToStart(branch.elseBlock());
    buildPanels();
  }

  void buildPanels() {
    Value one = constant(1), size = columns ? spans[columns].count : one;
    Value height = rows ? spans[rows].count : one;
    int64_t width = columns ? *kernel.getDistribution().getWidth() : 1;
    Value tiles = divideUp(height, kernel.getTallest());
    auto [ownTiles, panels] = share(tiles, divideUp(size, width));
    SmallVector<Run> runs = cutRows(height, tiles, ownTiles);

    auto loop = scf::ForOp::create(b, constant(0), panels.count, one);
    b.setInsertionPointToStart(loop.getBody());
    Value turn = loop.getInductionVar(), lastTurn = sub(panels.count, one);
    auto getPanel = [&](Value at) {
      return add(panels.first, select(backwards, sub(lastTurn, at), at));
    };
    panel = getPanel(turn);
    nextPanel = getPanel(min(add(turn, one), lastTurn));
    if (columns) {
      Value first = mul(panel, constant(width));
      spans[columns] = {first, min(sub(size, first), constant(width))};
    }
    for (const Run &run : runs) {
      if (rows)
        spans[rows] = run.rows;
      buildIf(isPositive(run.rows.count), [&] { buildRun(run.height); });
    }
  }

  /// Tiles of one height that follow each other.
  struct Run {
    Value height;
    Span rows;
  };

  /// Returns the taller tiles among `own`, which come first, and the lower.
  SmallVector<Run> cutRows(Value size, Value tiles, Span own) {
    Value end = add(own.first, own.count);
    if (llvm::hasSingleElement(pieces)) {
      Value height = constant(kernel.getTallest());
      ownRows = {mul(own.first, height), mul(own.count, height)};
      return {{height, ownRows}};
    }
    if (!rows.getExtent() && pieces.size() == 3 && kernel.getTallest() > 3)
      return cutIntoThreeHeights(size, own);
    Value low = div(size, tiles), taller = sub(size, mul(low, tiles));
    auto getRows = [&](Value from, Value to) -> Span {
      Value first = add(mul(from, low), min(from, taller));
      return {first, sub(add(mul(to, low), min(to, taller)), first)};
    };
    ownRows = getRows(own.first, end);
    Value middle = max(own.first, min(end, taller));
    return {{add(low, constant(1)), getRows(own.first, middle)},
            {low, getRows(middle, end)}};
  }

  /// Covers this part's rows with tall tiles, middle ones and single rows. It
  /// gives up one tall tile where that leaves fewer single rows.
  SmallVector<Run> cutIntoThreeHeights(Value size, Span own) {
    int64_t between = 0;
    for (halide::ScheduleOp schedule : kernel.getOps<halide::ScheduleOp>())
      if (int64_t height = schedule.getHeight(); height < kernel.getTallest())
        between = std::max(between, height);
    Value tall = constant(kernel.getTallest()), middle = constant(between);
    auto rem = [&](Value x, Value y) {
      return b.createOrFold<arith::RemUIOp>(x, y);
    };
    Value first = min(mul(own.first, tall), size);
    ownRows = {first, min(mul(own.count, tall), sub(size, first))};
    Value few = rem(ownRows.count, tall),
          more = min(add(few, tall), ownRows.count);
    Value rest =
        select(isPositive(sub(rem(few, middle), rem(more, middle))), more, few);
    Value singles = rem(rest, middle), end = add(first, ownRows.count);
    return {{tall, {first, sub(ownRows.count, rest)}},
            {middle, {sub(end, rest), sub(rest, singles)}},
            {constant(1), {sub(end, singles), singles}}};
  }

  void buildRun(Value height) {
    auto schedules = kernel.getOps<halide::ScheduleOp>();
    auto choice = scf::IndexSwitchOp::create(
        b, TypeRange(), height,
        llvm::map_to_vector(schedules,
                            [](auto op) { return int64_t(op.getHeight()); }),
        pieces.size());
    b.createBlock(&choice.getDefaultRegion());
    scf::YieldOp::create(b);
    for (auto [schedule, piece, region] :
         llvm::zip_equal(schedules, pieces, choice.getCaseRegions())) {
      b.createBlock(&region);
      buildCall(schedule, piece);
      scf::YieldOp::create(b);
    }
  }

  Value toFloat(Value x) {
    return arith::SIToFPOp::create(
        b, b.getF32Type(), arith::IndexCastOp::create(b, b.getI64Type(), x));
  }

  /// Returns the start and the share of a `halide.prefetch_panel`.
  SmallVector<Value> planPrefetch(Value height) {
    auto getFraction = [&](Value count) {
      return arith::DivFOp::create(b, toFloat(count), toFloat(ownRows.count));
    };
    Span run = spans[rows];
    Value done = sub(run.first, ownRows.first);
    Value inNext =
        arith::AddFOp::create(b, toFloat(nextPanel), getFraction(done));
    Value inOwn = arith::AddFOp::create(
        b, toFloat(panel),
        arith::ConstantOp::create(b, b.getF32FloatAttr(kLoneTileLead)));
    return {select(isPositive(sub(ownRows.count, height)), inNext, inOwn),
            getFraction(run.count)};
  }

  void buildCall(halide::ScheduleOp schedule, StringRef piece) {
    SmallVector<Value> operands = {closure};
    for (halide::VarOp var : vars)
      operands.append({spans[var].first, spans[var].count});
    if (!schedule.getOps<halide::PrefetchPanelOp>().empty())
      operands.append(planPrefetch(constant(schedule.getHeight())));
    func::CallOp::create(b, piece, TypeRange(), operands);
  }

  halide::VarOp rows, columns;
  SmallVector<StringRef> pieces;
  Value part, parts, backwards, keepsRows, panel, nextPanel;
  Span ownRows;
};

} // namespace

void mx::buildLauncher(halide::KernelOp kernel, Globals &globals) {
  LauncherBuilder(kernel, globals).run();
}
