//===- Clock.cpp - Where a call stands in its stream ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Clock.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Runtime/Program.h"
#include "mx/Support/Locations.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::mx::streaming;

Clock::Clock(ImplicitLocOpBuilder &b, Lengths &lengths, Value state)
    : lengths(lengths), ending(b) {
  for (size_t word : llvm::seq(mxrt::ClockLengths + lengths.getInputs().size()))
    words.push_back(arith::IndexCastOp::create(
        b, b.getIndexType(),
        tensor::ExtractOp::create(
            b, state, arith::ConstantIndexOp::create(b, word).getResult())));
  calls = words[mxrt::ClockCalls];
  age = words[mxrt::ClockAge];
  hasEnded = arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                   words[mxrt::ClockHasEnded],
                                   arith::ConstantIndexOp::create(b, 0));
  branch = scf::IfOp::create(b, hasEnded, /*withElseRegion=*/false);
  ending.setInsertionPoint(branch.thenYield());
}

Value Clock::repeat(Value size) {
  if (Value copy = repeated.lookupOrNull(size))
    return copy;
  Value copy;
  if (std::optional<size_t> input = lengths.findInput(size)) {
    copy = words[mxrt::ClockLengths + *input];
  } else if (auto query = size.getDefiningOp<tensor::DimOp>()) {
    auto traced = dyn_cast<Value>(
        lengths.getSize(query.getSource(), *query.getConstantIndex()));
    copy = traced && traced != size
               ? repeat(traced)
               : arith::ConstantOp::create(ending, lengths.getConstant(size));
  } else {
    for (Value operand : size.getDefiningOp()->getOperands())
      repeat(operand);
    ending.clone(*size.getDefiningOp(), repeated);
    return repeated.lookup(size);
  }
  repeated.map(size, copy);
  return copy;
}

Value Clock::getLength(OpFoldResult size) {
  // The copy's users cannot see it until `advance` makes it a result.
  auto value = cast<Value>(size);
  exported.insert(value);
  if (Value copy = repeat(value); copy.getParentBlock() != branch.thenBlock())
    repeated.map(value,
                 arith::AddIOp::create(
                     ending, copy, arith::ConstantIndexOp::create(ending, 0)));
  return repeated.lookup(value);
}

void Clock::require(Location loc, Value condition, StringRef message) {
  cf::AssertOp::create(ending, loc, repeat(condition), message);
}

void Clock::require(Location loc, Value condition, StringRef message,
                    scf::ForOp loop) {
  Value one = arith::ConstantIndexOp::create(ending, 1);
  Value steps = repeat(loop.getUpperBound());
  Value atLeastOne = arith::MaxSIOp::create(ending, steps, one);
  repeated.map(loop.getInductionVar(),
               arith::SubIOp::create(ending, atLeastOne, one));
  Value isEmpty =
      arith::CmpIOp::create(ending, arith::CmpIPredicate::slt, steps, one);
  cf::AssertOp::create(ending, loc,
                       arith::OrIOp::create(ending, repeat(condition), isEmpty),
                       message);
}

static std::string quoteNames(Location loc) {
  return "'" + llvm::join(mx::getNames(loc), "', '") + "'";
}

void Clock::requireLength(Location loc, Value size, int64_t least) {
  Value bound = arith::ConstantIndexOp::create(ending, least);
  cf::AssertOp::create(ending, loc,
                       arith::CmpIOp::create(ending, arith::CmpIPredicate::sge,
                                             repeat(size), bound),
                       quoteNames(loc) +
                           " needs a stream that gives it at least " +
                           std::to_string(least) + " frames");
}

void Clock::assume(Location loc, Value scalar, Value excuse) {
  if (scalar.getDefiningOp<arith::ConstantOp>() ||
      !assumed.insert({scalar, excuse}).second)
    return;
  Value actual = repeat(scalar);
  Value expected =
      arith::ConstantOp::create(ending, lengths.getConstant(scalar));
  Value holds = isa<FloatType>(scalar.getType())
                    ? Value(arith::CmpFOp::create(
                          ending, arith::CmpFPredicate::UEQ, actual, expected))
                    : arith::CmpIOp::create(ending, arith::CmpIPredicate::eq,
                                            actual, expected);
  if (excuse)
    holds = arith::OrIOp::create(
        ending, holds,
        arith::CmpIOp::create(ending, arith::CmpIPredicate::eq, repeat(excuse),
                              arith::ConstantIndexOp::create(ending, 0)));
  cf::AssertOp::create(
      ending, loc, holds,
      quoteNames(loc) +
          " treats a sequence of this length otherwise than it treated the "
          "chunks; end the stream with a whole chunk, or a longer stream");
}

Value Clock::advance(ImplicitLocOpBuilder &b, Value rounds, ValueRange tails) {
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  words[mxrt::ClockCalls] = arith::AddIOp::create(b, calls, number(1));
  Value older = arith::AddIOp::create(b, age, number(1));
  words[mxrt::ClockAge] = arith::SelectOp::create(
      b, hasEnded, older,
      arith::MinSIOp::create(b, older, number(lengths.getCalls(0))));
  words[mxrt::ClockRounds] = rounds;
  llvm::append_range(words, tails);
  for (Value &word : words)
    word = arith::IndexCastOp::create(b, b.getI64Type(), word);
  Value next = tensor::FromElementsOp::create(b, words);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(branch);
  auto wider = scf::IfOp::create(
      b, ValueRange(exported.getArrayRef()).getTypes(), hasEnded);
  wider.getThenRegion().takeBody(branch.getThenRegion());
  branch.erase();
  b.createBlock(&wider.getElseRegion());
  SmallVector<Value> actual, distant;
  for (auto [size, result] : llvm::zip_equal(exported, wider.getResults())) {
    actual.push_back(repeated.lookup(size));
    actual.back().replaceUsesWithIf(result, [&](OpOperand &use) {
      return !wider->isAncestor(use.getOwner());
    });
    distant.push_back(arith::ConstantOp::create(
        b, cast<TypedAttr>(lengths.evaluate(size, Lengths::kNumProbes - 1))));
  }
  scf::YieldOp::create(b, distant);
  wider.thenYield()->setOperands(actual);
  return next;
}
