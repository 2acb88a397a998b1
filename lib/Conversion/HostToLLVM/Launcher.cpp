//===- Launcher.cpp - The host function that runs a kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// for each panel of this part, forwards or backwards:
//   for each schedule:
//     if this part has tiles of the schedule's height:
//       point the outputs at those rows of the panel, and call the schedule

#include "Launcher.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;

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

/// The indexes [first, first + count) of a var or a dimension.
struct Span {
  Value first, count;
};

/// An argument that is a buffer.
struct Buffer {
  Value address;
  SmallVector<Value> sizes, strides;
  /// Room for a `halide_buffer_t`, and after it its dimensions.
  Value descriptor;
};

class LauncherBuilder {
public:
  LauncherBuilder(halide::KernelOp kernel, Globals &globals)
      : kernel(kernel), globals(globals), b(kernel.getLoc(), kernel),
        pointer(b.getType<LLVM::LLVMPointerType>()), vars(kernel.getVars()) {
    for (halide::DistributeOp op : kernel.getOps<halide::DistributeOp>())
      distribution = op;
  }

  func::FuncOp run() {
    auto launcher = func::FuncOp::create(
        b, getLauncherName(kernel.getSymName()),
        b.getFunctionType({pointer, b.getI64Type(), b.getI64Type()}, {}));
    launcher.setPrivate();
    launcher.setNoInline(true);
    b.setInsertionPointToEnd(launcher.addEntryBlock());
    closure = launcher.getArgument(0);
    part = toIndex(launcher.getArgument(1));
    parts = toIndex(launcher.getArgument(2));

    for (BlockArgument argument : kernel.getBody()->getArguments())
      readArgument(argument);
    Value hasWork = arith::ConstantIntOp::create(b, 1, 1);
    for (halide::VarOp var : vars) {
      spans[var] = {constant(0), readSize(var.getSize())};
      hasWork = arith::AndIOp::create(b, hasWork, isPositive(spans[var].count));
    }
    backwards = readWord(b.getI1Type());
    buildIf(hasWork, [&] { buildPanels(); });
    func::ReturnOp::create(b);
    return launcher;
  }

private:
  Value constant(int64_t n) { return arith::ConstantIndexOp::create(b, n); }
  Value add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
  Value sub(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
  Value mul(Value x, Value y) { return b.createOrFold<arith::MulIOp>(x, y); }
  Value min(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
  Value max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }
  Value div(Value x, Value y) { return b.createOrFold<arith::DivUIOp>(x, y); }
  Value divideUp(Value x, int64_t y) {
    return div(add(x, constant(y - 1)), constant(y));
  }
  Value isPositive(Value x) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, x, constant(0));
  }
  Value toIndex(Value x) {
    return arith::IndexCastOp::create(b, b.getIndexType(), x);
  }
  Value toInteger(Value x, unsigned bits) {
    return arith::IndexCastOp::create(b, b.getIntegerType(bits), x);
  }

  void buildIf(Value condition, function_ref<void()> body) {
    auto branch = scf::IfOp::create(b, condition);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    body();
  }

  //===--------------------------------------------------------------------===//
  // Arguments
  //===--------------------------------------------------------------------===//

  Value readWord(Type type) {
    return LLVM::LoadOp::create(b, type, buildWordAddress(b, closure, words++));
  }

  Value readSize(int64_t size) {
    return ShapedType::isStatic(size) ? constant(size)
                                      : toIndex(readWord(b.getI64Type()));
  }

  /// Halide takes booleans and 16-bit floats as integers of whole bytes.
  Value readScalar(BlockArgument argument) {
    Type type = argument.getType();
    if (type.isInteger(1))
      return arith::ExtUIOp::create(b, b.getI8Type(), readWord(type));
    if (!type.isIndex())
      return readWord(type.getIntOrFloatBitWidth() == 16 ? b.getI16Type()
                                                         : type);
    Value index = indexes[argument] = readSize(ShapedType::kDynamic);
    return toInteger(max(min(index, constant(INT32_MAX)), constant(INT32_MIN)),
                     32);
  }

  void readArgument(BlockArgument argument) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type)
      return arguments.push_back(readScalar(argument));

    Buffer &buffer = buffers[argument];
    buffer.address = readWord(pointer);
    for (int64_t size : type.getShape())
      buffer.sizes.push_back(readSize(size));
    Value stride = constant(1);
    for (Value size : llvm::reverse(buffer.sizes))
      buffer.strides.insert(buffer.strides.begin(),
                            std::exchange(stride, mul(stride, size)));

    int64_t rank = std::max<int64_t>(type.getRank(), vars.size());
    buffer.descriptor = LLVM::AllocaOp::create(
        b, pointer, b.getI64Type(),
        toInteger(constant(kDescriptorWords + kDimensionWords * rank), 64));
    arguments.push_back(buffer.descriptor);
    if (argument.getArgNumber() + kernel.getStores().size() <
        kernel.getBody()->getNumArguments())
      describe(buffer.descriptor, buffer.address, buffer.strides,
               llvm::map_to_vector(buffer.sizes, [&](Value size) {
                 return Span{constant(0), size};
               }));
  }

  // The layout of `halide_buffer_t`. Without assertions, a pipeline reads only
  // the host's address and the dimensions.
  static constexpr int64_t kHostWord = 2, kDimensionsWord = 5;
  static constexpr int64_t kDescriptorWords = 7, kDimensionWords = 2;

  void describe(Value descriptor, Value address, ArrayRef<Value> strides,
                ArrayRef<Span> ranges) {
    Value dimensions = buildWordAddress(b, descriptor, kDescriptorWords);
    LLVM::StoreOp::create(b, address,
                          buildWordAddress(b, descriptor, kHostWord));
    LLVM::StoreOp::create(b, dimensions,
                          buildWordAddress(b, descriptor, kDimensionsWord));
    int32_t field = 0;
    for (auto [range, stride] : llvm::reverse(llvm::zip_equal(ranges, strides)))
      for (Value value : {range.first, range.count, stride, constant(0)})
        LLVM::StoreOp::create(b, toInteger(value, 32),
                              LLVM::GEPOp::create(b, pointer, b.getI32Type(),
                                                  dimensions,
                                                  LLVM::GEPArg(field++)));
  }

  /// Returns the position of the element that `store` writes at the start of
  /// the spans, or one step further along `moved`.
  Value buildPosition(halide::StoreOp store, Value moved = {}) {
    auto operands = llvm::map_to_vector(store.getIndexes(), [&](Value index) {
      return spans.contains(index)
                 ? add(spans[index].first, constant(index == moved))
                 : indexes.at(index);
    });
    Value position = constant(0);
    for (auto [index, stride] : llvm::zip_equal(
             store.getMap().getResults(), buffers[store.getBuffer()].strides))
      position =
          add(position,
              mul(affine::expandAffineExpr(b, b.getLoc(), index, operands, {}),
                  stride));
    return position;
  }

  void describeOutput(halide::StoreOp store) {
    Buffer &buffer = buffers[store.getBuffer()];
    Value start = buildPosition(store);
    SmallVector<Value> strides;
    SmallVector<Span> ranges;
    for (halide::VarOp var : vars) {
      strides.push_back(sub(buildPosition(store, var), start));
      ranges.push_back(spans[var]);
    }
    Value bytes =
        mul(start,
            constant(getElementBytes(getElementTypeOrSelf(store.getBuffer()))));
    describe(buffer.descriptor,
             LLVM::GEPOp::create(b, pointer, b.getI8Type(), buffer.address,
                                 toInteger(bytes, 64)),
             strides, ranges);
  }

  //===--------------------------------------------------------------------===//
  // Loops
  //===--------------------------------------------------------------------===//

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
      for (auto [schedule, span] :
           llvm::zip_equal(kernel.getOps<halide::ScheduleOp>(), heights)) {
        if (rows)
          spans[rows] = span;
        buildIf(isPositive(span.count), [&] { buildCall(schedule); });
      }
    };
    if (!columns)
      return buildCalls();

    Value size = spans[columns].count, one = constant(1);
    int64_t width = *distribution.getWidth();
    Span panels = getShare(divideUp(size, width), sharesPanels);
    auto loop = scf::ForOp::create(b, constant(0), panels.count, one);
    b.setInsertionPointToStart(loop.getBody());
    Value turn = loop.getInductionVar();
    turn = arith::SelectOp::create(b, backwards,
                                   sub(sub(panels.count, one), turn), turn);
    Value first = mul(add(panels.first, turn), constant(width));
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
      result.push_back({add(mul(first, low), min(first, taller)),
                        mul(sub(last, first), height)});
    }
    return result;
  }

  void buildCall(halide::ScheduleOp schedule) {
    for (halide::StoreOp store : kernel.getStores())
      describeOutput(store);
    globals.buildCall(b, b.getLoc(), kernel.getFunctionName(schedule),
                      b.getI32Type(), arguments);
  }

  halide::KernelOp kernel;
  Globals &globals;
  ImplicitLocOpBuilder b;
  Type pointer;
  SmallVector<halide::VarOp> vars;
  halide::DistributeOp distribution;

  Value closure, part, parts, backwards;
  int64_t words = 0;
  /// What each schedule is called with.
  SmallVector<Value> arguments;
  DenseMap<Value, Buffer> buffers;
  DenseMap<Value, Value> indexes;
  /// What the next call covers of each var.
  DenseMap<Value, Span> spans;
};

} // namespace

func::FuncOp mx::buildLauncher(halide::KernelOp kernel, Globals &globals) {
  return LauncherBuilder(kernel, globals).run();
}
