//===- Tapes.cpp - Storing the values of every iteration ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

/// Returns the box of `length` places of a tape, from `time` on.
static Slice getPlaces(Builder &b, OpFoldResult time, OpFoldResult length,
                       ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> all = {length};
  llvm::append_range(all, sizes);
  Slice slice = Slice::atOrigin(b, all);
  slice.offsets[0] = time;
  return slice;
}

static Value buildEmptyTape(ImplicitLocOpBuilder &b, Value length, Value like,
                            ArrayRef<OpFoldResult> sizes) {
  return tensor::EmptyOp::create(
      b, getPlaces(b, {}, getAsOpFoldResult(length), sizes).sizes,
      getElementTypeOrSelf(like));
}

static Value write(ImplicitLocOpBuilder &b, Value value, Value tape, Value time,
                   ArrayRef<OpFoldResult> sizes) {
  if (!isa<TensorType>(value.getType()))
    return tensor::InsertOp::create(b, value, tape, time);
  return getPlaces(b, time, b.getIndexAttr(1), sizes).insert(b, value, tape);
}

Value Tapes::read(ImplicitLocOpBuilder &b, Value tape, Value time, Type like,
                  ArrayRef<OpFoldResult> sizes) {
  if (!isa<TensorType>(like))
    return tensor::ExtractOp::create(b, tape, time);
  return getPlaces(b, time, b.getIndexAttr(1), sizes).extract(b, tape, like);
}

Value Tapes::add(Value value, Value init, ArrayRef<OpFoldResult> sizes,
                 bool isShifted) {
  // Until then the initial tape, cast to its own type, has the right sizes.
  ImplicitLocOpBuilder b(loop.getLoc(), loop.getContext());
  b.setInsertionPointAfter(loop);
  Value standIn = tensor::CastOp::create(b, init.getType(), init);
  tapes.push_back({value, init, llvm::to_vector(sizes), isShifted, standIn});
  return standIn;
}

Value Tapes::record(Value value, ArrayRef<OpFoldResult> sizes) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  return add(value, buildEmptyTape(b, count, value, sizes), sizes,
             /*isShifted=*/false);
}

std::pair<Value, Value> Tapes::recordCarried(ImplicitLocOpBuilder &after,
                                             BlockArgument carried,
                                             ArrayRef<OpFoldResult> sizes) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value length = b.createOrFold<arith::AddIOp>(
      count, arith::ConstantIndexOp::create(b, 1));
  Value init = write(b, loop.getTiedLoopInit(carried)->get(),
                     buildEmptyTape(b, length, carried, sizes),
                     descends ? count : zero, sizes);
  Value tape = add(loop.getTiedLoopYieldedValue(carried)->get(), init, sizes,
                   /*isShifted=*/!descends);
  auto view = [&](int64_t first) {
    return getPlaces(b, b.getIndexAttr(first), getAsOpFoldResult(count), sizes)
        .extract(after, tape);
  };
  return {view(descends), view(!descends)};
}

scf::ForOp Tapes::commit() {
  if (tapes.empty())
    return loop;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value last = b.createOrFold<arith::SubIOp>(count, one);
  unsigned number = loop.getNumResults();
  scf::ForOp wider = widenLoop(
      loop, llvm::map_to_vector(tapes, [](Tape &tape) { return tape.init; }));
  loop->replaceAllUsesWith(wider.getResults().take_front(number));
  loop.erase();

  b.setInsertionPointToStart(wider.getBody());
  Value time = b.createOrFold<arith::DivUIOp>(
      b.createOrFold<arith::SubIOp>(wider.getInductionVar(),
                                    wider.getLowerBound()),
      wider.getStep());
  if (!time.getType().isIndex())
    time = arith::IndexCastUIOp::create(b, b.getIndexType(), time);
  if (descends)
    time = arith::SubIOp::create(b, last, time);
  Value nextTime = arith::AddIOp::create(b, time, one);

  Operation *yield = wider.getBody()->getTerminator();
  for (Tape &tape : tapes) {
    // Right after its producer, a write can share that one's kernel.
    if (tape.value.getDefiningOp<linalg::GenericOp>() &&
        tape.value.getParentBlock() == wider.getBody())
      b.setInsertionPointAfterValue(tape.value);
    else
      b.setInsertionPoint(yield);
    yield->setOperand(number,
                      write(b, tape.value, wider.getRegionIterArg(number),
                            tape.isShifted ? nextTime : time, tape.sizes));
    tape.standIn.replaceAllUsesWith(wider.getResult(number++));
    tape.standIn.getDefiningOp()->erase();
  }
  return wider;
}
