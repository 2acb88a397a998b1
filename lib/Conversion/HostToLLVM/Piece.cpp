//===- Piece.cpp - The arguments of Halide's code -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launcher.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;

namespace {

/// An argument that is a buffer.
struct Buffer {
  Value address;
  SmallVector<Value> sizes, strides;
  /// Room for a `halide_buffer_t`, and for its dimensions. They are apart,
  /// since LLVM cannot turn memory that points into itself into registers.
  Value descriptor, dimensions;
};

class PieceBuilder : ClosureReader {
public:
  explicit PieceBuilder(halide::KernelOp kernel) : ClosureReader(kernel) {}

  func::FuncOp run(halide::ScheduleOp schedule, Globals &globals) {
    std::string callee = kernel.getFunctionName(schedule);
    SmallVector<Type> types = {pointer};
    types.append(2 * vars.size(), b.getIndexType());
    size_t hints = schedule.getOps<halide::PrefetchPanelOp>().empty() ? 0 : 2;
    types.append(hints, b.getF32Type());
    auto piece = func::FuncOp::create(b, callee + ".piece",
                                      b.getFunctionType(types, {}));
    piece.setPrivate();
    // Inlined together, every height would set up before any is chosen.
    piece.setNoInline(
        !llvm::hasSingleElement(kernel.getOps<halide::ScheduleOp>()) &&
        kernel.getRows() && !kernel.getRows().getExtent());
    b.setInsertionPointToEnd(piece.addEntryBlock());
    ValueRange parameters = piece.getArguments();
    closure = parameters.front();
    words = kFlagWords;
    for (auto [index, var] : llvm::enumerate(vars)) {
      spans[var] = {parameters[1 + 2 * index], parameters[2 + 2 * index]};
      words += !var.getExtent();
    }

    for (BlockArgument argument : kernel.getBody()->getArguments())
      readArgument(argument);
    for (halide::StoreOp store : kernel.getStores())
      describeOutput(store);
    ValueRange prefetch = parameters.take_back(hints);
    arguments.insert(arguments.end() - kernel.getStores().size(),
                     prefetch.begin(), prefetch.end());
    globals.buildCall(b, b.getLoc(), callee, b.getI32Type(), arguments);
    func::ReturnOp::create(b);
    return piece;
  }

private:
  Value toInteger(Value x, unsigned bits) {
    return arith::IndexCastOp::create(b, b.getIntegerType(bits), x);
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

  Value reserveWords(int64_t count) {
    return LLVM::AllocaOp::create(b, pointer, b.getI64Type(),
                                  toInteger(constant(count), 64));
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
    buffer.descriptor = reserveWords(kDescriptorWords);
    buffer.dimensions = reserveWords(kDimensionWords * rank);
    arguments.push_back(buffer.descriptor);
    if (argument.getArgNumber() + kernel.getStores().size() <
        kernel.getBody()->getNumArguments())
      describe(buffer, buffer.address, buffer.strides,
               llvm::map_to_vector(buffer.sizes, [&](Value size) {
                 return Span{constant(0), size};
               }));
  }

  // The members of `halide_buffer_t`. Without assertions, a pipeline reads only
  // the host's address and the dimensions.
  static constexpr int32_t kHostMember = 2, kDimensionsMember = 6;
  static constexpr int64_t kDescriptorWords = 7, kDimensionWords = 2;

  /// The offset of a member follows from the target's pointers.
  void setMember(Value descriptor, int32_t member, Value address) {
    Type i32 = b.getI32Type(), i64 = b.getI64Type();
    Type layout = LLVM::LLVMStructType::getLiteral(
        b.getContext(), {i64, pointer, pointer, i64, i32, i32, pointer});
    LLVM::StoreOp::create(
        b, address,
        LLVM::GEPOp::create(b, pointer, layout, descriptor,
                            ArrayRef<LLVM::GEPArg>{0, member}),
        /*alignment=*/4);
  }

  void describe(const Buffer &buffer, Value address, ArrayRef<Value> strides,
                ArrayRef<Span> ranges) {
    Value dimensions = buffer.dimensions;
    setMember(buffer.descriptor, kHostMember, address);
    setMember(buffer.descriptor, kDimensionsMember, dimensions);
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
    describe(buffer,
             LLVM::GEPOp::create(b, pointer, b.getI8Type(), buffer.address,
                                 toInteger(bytes, 64)),
             strides, ranges);
  }

  /// What Halide's function is called with.
  SmallVector<Value> arguments;
  DenseMap<Value, Buffer> buffers;
  DenseMap<Value, Value> indexes;
};

} // namespace

StringRef mx::buildPiece(halide::ScheduleOp schedule, Globals &globals) {
  return PieceBuilder(schedule.getParentOp()).run(schedule, globals).getName();
}
