//===- Launcher.cpp - A thread's part of a kernel -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// for each panel of this part, forwards or backwards:
//   for each schedule:
//     if this part has tiles of the schedule's height:
//       run the piece made of those rows of the panel

#include "Launcher.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx;

/// How far ahead a lone tile prefetches, in panels.
static constexpr float kLoneTileLead = 1.0f / 16;

int64_t mx::countClosureWords(halide::KernelOp kernel) {
  int64_t words = 1 + llvm::count_if(kernel.getVars(), [](halide::VarOp var) {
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

std::string mx::getLauncherName(StringRef kernel) {
  return (kernel + ".launch").str();
}

namespace {

class LauncherBuilder : ClosureReader {
public:
  LauncherBuilder(halide::KernelOp kernel, Globals &globals)
      : ClosureReader(kernel) {
    for (halide::DistributeOp op : kernel.getOps<halide::DistributeOp>())
      distribution = op;
    for (halide::ScheduleOp schedule : kernel.getOps<halide::ScheduleOp>())
      pieces.push_back(buildPiece(schedule, globals));
  }

  void run() {
    auto launcher = func::FuncOp::create(
        b, getLauncherName(kernel.getSymName()),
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
    Value hasWork = arith::ConstantIntOp::create(b, 1, 1);
    for (halide::VarOp var : vars) {
      spans[var] = {constant(0), readSize(var.getSize())};
      hasWork = arith::AndIOp::create(b, hasWork, isPositive(spans[var].count));
    }
    buildIf(hasWork, [&] { buildPanels(); });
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

  /// Returns the share of `count` things that this part takes, if it shares
  /// them, or else all.
  Span getShare(Value count, bool isShared) {
    if (!isShared)
      return {constant(0), count};
    Value first = div(mul(count, part), parts);
    return {first, sub(div(mul(count, add(part, constant(1))), parts), first)};
  }

  void buildPanels() {
    Value rows = distribution ? distribution.getRows() : Value();
    Value columns = distribution ? distribution.getPanels() : Value();
    bool sharesPanels = columns && (!rows || distribution.getSharePanels());
    SmallVector<Span> heights = cutRows(rows, !sharesPanels);
    auto buildCalls = [&] {
      for (auto [schedule, piece, span] : llvm::zip_equal(
               kernel.getOps<halide::ScheduleOp>(), pieces, heights)) {
        if (rows)
          spans[rows] = span;
        buildIf(isPositive(span.count), [&] { buildCall(schedule, piece); });
      }
    };
    if (!columns)
      return buildCalls();

    Value size = spans[columns].count, one = constant(1);
    int64_t width = *distribution.getWidth();
    Span panels = getShare(divideUp(size, width), sharesPanels);
    auto loop = scf::ForOp::create(b, constant(0), panels.count, one);
    b.setInsertionPointToStart(loop.getBody());
    Value turn = loop.getInductionVar(), lastTurn = sub(panels.count, one);
    auto getPanel = [&](Value at) {
      return add(panels.first,
                 arith::SelectOp::create(b, backwards, sub(lastTurn, at), at));
    };
    panel = getPanel(turn);
    nextPanel = getPanel(min(add(turn, one), lastTurn));
    Value first = mul(panel, constant(width));
    spans[columns] = {first, min(sub(size, first), constant(width))};
    buildCalls();
  }

  /// Returns the rows that each schedule runs. The taller tiles come first.
  SmallVector<Span> cutRows(Value rows, bool isShared) {
    int64_t tallest = 1;
    for (halide::ScheduleOp schedule : kernel.getOps<halide::ScheduleOp>())
      tallest = std::max<int64_t>(tallest, schedule.getHeight());
    Value size = rows ? spans[rows].count : constant(1);
    Value tiles = divideUp(size, tallest);
    Value low = tallest == 1 ? constant(1) : div(size, tiles);
    Value taller = sub(size, mul(low, tiles));
    Span share = getShare(tiles, isShared);
    Value end = add(share.first, share.count);
    auto getFirstRow = [&](Value tile) {
      return add(mul(tile, low), min(tile, taller));
    };
    ownRows.first = getFirstRow(share.first);
    ownRows.count = sub(getFirstRow(end), ownRows.first);

    SmallVector<Span> result;
    for (halide::ScheduleOp schedule : kernel.getOps<halide::ScheduleOp>()) {
      Value height = constant(schedule.getHeight());
      auto hasHeight = [&](Value candidate) {
        return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, candidate,
                                     height);
      };
      Value isLow = hasHeight(low);
      Value first = arith::SelectOp::create(b, isLow, max(share.first, taller),
                                            share.first);
      Value last = arith::SelectOp::create(
          b, isLow, end,
          arith::SelectOp::create(b, hasHeight(add(low, constant(1))),
                                  min(end, taller), first));
      result.push_back({getFirstRow(first), mul(sub(last, first), height)});
    }
    return result;
  }

  Value toFloat(Value x) {
    return arith::SIToFPOp::create(
        b, b.getF32Type(), arith::IndexCastOp::create(b, b.getI64Type(), x));
  }

  /// Returns the start and the share of a `halide.prefetch_panel`.
  SmallVector<Value> planPrefetch(Value height) {
    auto getFraction = [&](Value rows) {
      return arith::DivFOp::create(b, toFloat(rows), toFloat(ownRows.count));
    };
    Value done = sub(spans[distribution.getRows()].first, ownRows.first);
    Value inNext =
        arith::AddFOp::create(b, toFloat(nextPanel), getFraction(done));
    Value inOwn = arith::AddFOp::create(
        b, toFloat(panel),
        arith::ConstantOp::create(b, b.getF32FloatAttr(kLoneTileLead)));
    return {arith::SelectOp::create(b, isPositive(sub(ownRows.count, height)),
                                    inNext, inOwn),
            getFraction(height)};
  }

  void buildCall(halide::ScheduleOp schedule, StringRef piece) {
    SmallVector<Value> operands = {closure};
    for (halide::VarOp var : vars)
      operands.append({spans[var].first, spans[var].count});
    if (!schedule.getOps<halide::PrefetchPanelOp>().empty())
      operands.append(planPrefetch(constant(schedule.getHeight())));
    func::CallOp::create(b, piece, TypeRange(), operands);
  }

  halide::DistributeOp distribution;
  SmallVector<StringRef> pieces;
  Value part, parts, backwards, panel, nextPanel;
  Span ownRows;
};

} // namespace

void mx::buildLauncher(halide::KernelOp kernel, Globals &globals) {
  LauncherBuilder(kernel, globals).run();
}
