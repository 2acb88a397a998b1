//===- ChunkBuilder.cpp - Builds the function for one chunk ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChunkBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Support/Interface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

#include "mx/Streaming/Interfaces.cpp.inc"

ChunkBuilder::ChunkBuilder(func::FuncOp whole, Lengths &lengths)
    : lengths(lengths), whole(whole), function(whole.cloneWithoutRegions()),
      b(whole.getLoc(), whole.getContext()) {
  b.createBlock(&function->getBody());
}

InFlightDiagnostic ChunkBuilder::refuse() {
  // What follows from the first error would only hide it.
  if (std::exchange(hasFailed, true))
    return {};
  return std::move(b.emitError() << "cannot stream this: ");
}

//===----------------------------------------------------------------------===//
// Sizes and fixed values
//===----------------------------------------------------------------------===//

std::optional<unsigned> ChunkBuilder::findTimeAxis(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  std::optional<unsigned> axis;
  for (unsigned dim : llvm::seq(type ? type.getRank() : 0)) {
    auto size = dyn_cast<Value>(lengths.getSize(tensor, dim));
    if (!size || !lengths.isSize(size) || lengths.getConstant(size))
      continue;
    if (std::optional<Line> line = lengths.getLine(size);
        !line || line->slope <= 0)
      refuse() << "its length does not grow in step with the input's";
    else if (axis)
      refuse() << "it relates every frame to every other";
    else
      axis = dim;
  }
  return axis;
}

int64_t ChunkBuilder::getNumber(OpFoldResult number, OpFoldResult excuse) {
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return *known;
  auto value = cast<Value>(number);
  if (TypedAttr constant = lengths.getConstant(value)) {
    clock->assume(b.getLoc(), value, dyn_cast_if_present<Value>(excuse));
    return cast<IntegerAttr>(constant).getInt();
  }
  refuse()
      << (lengths.isSize(value)
              ? "it counts from the end of the sequence"
              : "a size or a position depends on the values of the inputs");
  return 1;
}

RankedTensorType ChunkBuilder::getType(Value tensor, int64_t size) {
  auto type = cast<RankedTensorType>(tensor.getType());
  std::optional<unsigned> axis = findTimeAxis(tensor);
  SmallVector<int64_t> shape;
  for (unsigned dim : llvm::seq(type.getRank()))
    shape.push_back(dim == axis
                        ? size
                        : getNumber(lengths.getSize(tensor, dim),
                                    axis ? lengths.getSize(tensor, *axis)
                                         : OpFoldResult()));
  return type.clone(shape);
}

Value ChunkBuilder::getFixed(Value operand) {
  if (Value value = fixed.lookupOrNull(operand))
    return value;
  if (TypedAttr constant = lengths.getConstant(operand)) {
    clock->assume(b.getLoc(), operand);
    return arith::ConstantOp::create(b, constant);
  }
  refuse() << (lengths.isSize(operand)
                   ? "it uses the length of the whole sequence"
                   : "it picks frames from the whole sequence");
  return UnrealizedConversionCastOp::create(b, operand.getType(), ValueRange())
      .getResult(0);
}

Value ChunkBuilder::getStatic(Value operand) {
  Value value = getFixed(operand);
  return isa<RankedTensorType>(operand.getType()) && !hasFailed
             ? buildCast(b, value, getType(operand))
             : value;
}

void ChunkBuilder::bind(Value whole, Value value) {
  fixed.map(whole, buildCast(b, value, whole.getType()));
}

void ChunkBuilder::bindFinal(Value whole, Value value, Value steps,
                             int64_t delay) {
  bind(whole, value);
  finals.insert(whole);
  buildTail(steps, lengths.getLine(steps)->slope, delay);
}

//===----------------------------------------------------------------------===//
// Sequences
//===----------------------------------------------------------------------===//

std::optional<Timing> ChunkBuilder::getTiming(Value operand) {
  const Sequence *sequence = find(operand);
  if (!sequence)
    return std::nullopt;
  return Timing{sequence->axis.dim, sequence->line.slope,
                std::max<int64_t>({sequence->delay, sequence->start, 0})};
}

Value ChunkBuilder::read(Value operand, int64_t first, int64_t count) {
  return read(operand, {first, count}, /*outer=*/1);
}

Value ChunkBuilder::read(const Reading &reading, Span span, int64_t outer) {
  int64_t first = reading.locate(span.first);
  int64_t last = reading.locate(span.getEnd() - 1) + reading.reach;
  return read(reading.source, {first, last - first + 1}, outer);
}

Value ChunkBuilder::read(Value operand, Span span, int64_t outer) {
  Sequence &sequence = *sequences.at(operand);
  if (sequence.isUniform())
    span = {0, span.count * std::exchange(outer, 1)};
  else if (span.getEnd() > sequence.getFrames() - sequence.delay)
    refuse() << "it reads frames that have not arrived";
  if (outer != sequence.axis.outer)
    refuse() << "it reads across an axis that was merged with time";

  int64_t frames = sequence.getFrames();
  if (sequence.chunk && span.first == -sequence.delay && span.count == frames)
    return sequence.chunk;
  for (auto [other, value] : sequence.reads)
    if (other.first == span.first && other.count == span.count &&
        value.getParentBlock() == b.getInsertionBlock())
      return value;
  // How much of the past to keep is known once every reader has asked.
  Value value = sequence.chunk || hasFailed
                    ? UnrealizedConversionCastOp::create(
                          b, getType(operand, span.count * outer), ValueRange())
                          .getResult(0)
                    : sequence.build(span);
  sequence.reads.emplace_back(span, value);
  return value;
}

LogicalResult ChunkBuilder::define(Value result, Value chunk, int64_t delay) {
  std::optional<unsigned> axis = findTimeAxis(result);
  if (!axis)
    return refuse() << "the length of its result cannot be told";
  RankedTensorType type =
      getType(result, lengths.getLine(lengths.getSize(result, *axis))->slope);
  if (delay < 0 || failed(verifyCompatibleShape(chunk.getType(), type)))
    return refuse() << "its rule gave " << chunk.getType()
                    << " with a delay of " << delay << ", but a chunk is "
                    << type;
  llvm::SaveAndRestore exact(leastDelay, kAlways);
  return define(result, /*outer=*/1, delay, delay,
                [&](Span) { return buildCast(b, chunk, type); });
}

LogicalResult ChunkBuilder::define(Value result, int64_t outer, int64_t delay,
                                   int64_t start, Sequence::BuildFn build) {
  std::optional<unsigned> dim = findTimeAxis(result);
  if (!dim)
    refuse() << "it takes particular frames, and not a sequence of them";
  if (hasFailed)
    return failure();
  OpFoldResult length = lengths.getSize(result, *dim);
  Sequence &sequence = storage.emplace_back(
      TimeAxis{*dim, outer}, length, *lengths.getLine(length), delay, start);
  sequences[result] = &sequence;
  int64_t frames = sequence.getFrames();
  if (!sequence.isUniform()) {
    sequence.delay = std::max(delay, leastDelay);
    sequence.start = start > sequence.delay ? start : kAlways;
    if (int64_t most = frames * lengths.getCalls(0) / 2;
        std::abs(sequence.delay) > most ||
        std::abs(sequence.line.intercept) > most * outer)
      return refuse() << "it shifts time by more than " << most << " frames";
  }
  if (sequence.delay >= std::max<int64_t>(start, 0)) {
    sequence.chunk = build({-sequence.delay, frames});
    return failure(hasFailed);
  }
  sequence.build = [this, build, loc = b.getLoc()](Span span) {
    Location reader = b.getLoc();
    b.setLoc(loc);
    Value value = build(span);
    b.setLoc(reader);
    return value;
  };
  return success();
}

int64_t ChunkBuilder::getOuter(ArrayRef<Reading> readings) {
  for (const Reading &reading : readings)
    if (const Sequence *source = find(reading.source); !source->isUniform())
      return source->axis.outer;
  return 1;
}

/// Returns the least delay of a reader whose source is `delay` late.
static int64_t convertDelay(const Reading &reading, int64_t delay) {
  return delay == kAlways
             ? kAlways
             : llvm::divideFloorSigned(delay * reading.divisor + reading.phase,
                                       reading.stride);
}

int64_t ChunkBuilder::getDelay(const Reading &reading) const {
  const Sequence &source = *find(reading.source);
  if (source.isUniform())
    return kAlways;
  return convertDelay(
      reading,
      std::max(source.start, source.delay + reading.offset + reading.reach));
}

LogicalResult ChunkBuilder::define(Value result, ArrayRef<Reading> readings,
                                   Sequence::BuildFn build, int64_t least,
                                   std::optional<int64_t> outer) {
  std::optional<unsigned> dim = findTimeAxis(result);
  int64_t delay = least, start = kAlways,
          runs = outer.value_or(getOuter(readings));
  for (const Reading &reading : readings) {
    const Sequence &source = *find(reading.source);
    if (source.isUniform() || !dim)
      continue;
    if (!outer &&
        (source.axis.outer != runs || (runs > 1 && !reading.isPointwise())))
      return refuse() << "it reads across an axis that was merged with time";
    if (lengths.getLine(lengths.getSize(result, *dim))->slope / runs *
            reading.stride !=
        source.getFrames() * reading.divisor)
      return refuse() << "its operands arrive at different rates";
    // A window may hide the wait for the first frames, so that is passed on.
    start = std::max(start, convertDelay(reading, source.start));
    delay = std::max(delay,
                     reading.isPointwise() ? source.delay : getDelay(reading));
  }
  return define(result, runs, delay, start, std::move(build));
}

FailureOr<Reading> ChunkBuilder::fitIndex(Value source, Value index,
                                          ValueRange variables, Line range) {
  std::optional<Reading> reading =
      lengths.fitIndex(index, variables, range, find(source)->line.slope);
  if (reading) {
    reading->source = source;
    return *reading;
  }
  auto at = [&](int64_t step) {
    return lengths.evaluate(index, /*probe=*/0, variables, step);
  };
  refuse() << (at(0) && at(1) < at(0)
                   ? "it runs backwards in time"
                   : "it gathers frames from positions that do not keep step "
                     "with time");
  return failure();
}

void ChunkBuilder::adopt(Operation *copy) {
  copy->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != copy && isOpTriviallyDead(op))
      op->erase();
  });
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(copy);
  copy->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (whole.getBody().isAncestor(use.get().getParentRegion()))
        use.set(getFixed(use.get()));
  });
}

int64_t ChunkBuilder::getSettledDelay(const Sequence &sequence) const {
  return std::max(
      sequence.delay,
      llvm::divideCeilSigned(-sequence.line.intercept, sequence.axis.outer));
}

Value ChunkBuilder::buildOrigin(int64_t frames, int64_t first) {
  Value passed =
      b.createOrFold<arith::MulIOp>(clock->getAge(), buildIndex(b, frames));
  return b.createOrFold<arith::AddIOp>(passed, buildIndex(b, first));
}

Interval ChunkBuilder::buildInside(const Sequence &sequence, bool hasEnd,
                                   Span span) {
  Value length = hasEnd ? clock->getLength(sequence.length) : Value();
  if (length && sequence.axis.outer > 1)
    length =
        arith::DivSIOp::create(b, length, buildIndex(b, sequence.axis.outer));
  return buildInside(sequence.getFrames(), length, span);
}

Interval ChunkBuilder::buildInside(int64_t frames, Value length, Span span) {
  Value origin = buildOrigin(frames, span.first);
  auto locate = [&](Value index) {
    return buildClamp(b, arith::SubIOp::create(b, index, origin), 0,
                      span.count);
  };
  return {span.first < 0 ? locate(buildIndex(b, 0)) : Value(),
          length ? locate(length) : Value()};
}

BlockArgument ChunkBuilder::addState(RankedTensorType type, const Twine &kind) {
  if (b.getInsertionBlock() != &function->front())
    refuse() << "it looks back in time, inside a loop over another axis";
  StringAttr name = b.getStringAttr("mx." + kind + "." + Twine(states.size()));
  argumentAttributes.push_back({{{kNameAttr, name}, {kStateAttr, name}}});
  BlockArgument state = function->front().addArgument(type, b.getLoc());
  states[state] = state;
  return state;
}

void ChunkBuilder::setState(BlockArgument state, Value next) {
  states[state] = next;
}

/// Gives the readers of a sequence their frames:
///
///   %joined = tensor.concat %history, %chunk
///   %read = tensor.extract_slice %joined
///   %nextHistory = tensor.extract_slice %joined
LogicalResult ChunkBuilder::keepHistory(Sequence &sequence) {
  int64_t kept = 0;
  for (auto [span, value] : sequence.reads)
    kept = std::max(kept, -sequence.delay - span.first);
  Value joined = sequence.chunk;
  if (kept > 0) {
    b.setLoc(sequence.reads.front().second.getLoc());
    b.setInsertionPointAfterValue(joined);
    BlockArgument history =
        addState(withFrames(joined, sequence.axis, kept), "history");
    joined = joinFrames(b, history, joined, sequence.axis);
    setState(history, sliceFrames(b, joined, sequence.axis,
                                  {sequence.getFrames(), kept}));
  }
  for (auto [span, value] : sequence.reads) {
    b.setLoc(value.getLoc());
    b.setInsertionPoint(value.getDefiningOp());
    Value frames =
        sliceFrames(b, joined, sequence.axis,
                    {span.first + sequence.delay + kept, span.count});
    value.getDefiningOp()->setOperands(frames);
  }
  return failure(hasFailed);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// Returns whether `condition` only bounds a size by what 32 bits hold, which
/// is a limit of whole sequences.
static bool isLimit(Value condition) {
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  return test && test.getPredicate() == arith::CmpIPredicate::sle &&
         getConstantIntValue(test.getRhs()) == INT32_MAX;
}

LogicalResult ChunkBuilder::streamCheck(Operation *op) {
  auto check = cast<cf::AssertOp>(op);
  if (isLimit(check.getArg()))
    return success();
  if (lengths.getConstant(check.getArg()) != b.getBoolAttr(true))
    return refuse() << "a long sequence of whole chunks fails its check ("
                    << check.getMsg() << ")";
  clock->require(op->getLoc(), check.getArg(), check.getMsg());
  return success();
}

LogicalResult ChunkBuilder::streamOp(Operation *op) {
  b.setLoc(op->getLoc());
  auto isSize = [&](Value value) { return lengths.isSize(value); };
  if (isa<cf::AssertOp>(op) && isSize(op->getOperand(0)))
    return streamCheck(op);
  // The analysis of sizes leaves ops that nothing uses.
  if (isOpTriviallyDead(op) ||
      (op->getNumResults() && llvm::all_of(op->getResults(), isSize)))
    return success();

  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  bool isFinal =
      llvm::any_of(used, [&](Value value) { return finals.contains(value); });
  bool isTimed = llvm::any_of(used, [&](Value value) { return find(value); });
  for (Value result : op->getResults())
    isTimed |= findTimeAxis(result).has_value();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    isTimed |= isSize(loop.getUpperBound()) &&
               !lengths.getConstant(loop.getUpperBound());
  if (hasFailed)
    return failure();

  if (isTimed) {
    if (isFinal)
      return refuse()
             << "it needs the result of a loop over the whole sequence";
    if (auto rule = dyn_cast<StreamableOp>(op))
      return failure(failed(rule.stream(*this)) || hasFailed);
    if (isa<scf::IfOp>(op))
      return refuse()
             << "it branches on the values of the inputs; if one input "
                "decides, fix that with --const";
    if (isa<scf::WhileOp>(op))
      return refuse()
             << "the number of its passes is not the sequence's length";
    if (isa<tensor::TensorDialect>(op->getDialect()))
      return refuse() << "it picks frames from the whole sequence";
    return refuse() << "'" << op->getName() << "' has no rule";
  }

  IRMapping mapping;
  for (Value value : used)
    mapping.map(value, getFixed(value));
  fixed.map(op->getResults(), b.clone(*op, mapping)->getResults());
  if (isFinal)
    finals.insert_range(op->getResults());
  return failure(hasFailed);
}

LogicalResult ChunkBuilder::streamBlock(Block &block, int64_t leastDelay) {
  llvm::SaveAndRestore scope(this->leastDelay, leastDelay);
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    if (failed(streamOp(op)))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

static DictionaryAttr getTimeline(Builder &b, int64_t axis, int64_t delay) {
  return b.getDictionaryAttr({{"axis", b.getI64IntegerAttr(axis)},
                              {"delay", b.getI64IntegerAttr(delay)}});
}

void ChunkBuilder::addInputs() {
  for (BlockArgument argument : whole.getArguments()) {
    unsigned index = argument.getArgNumber();
    NamedAttrList &attributes =
        argumentAttributes.emplace_back(whole.getArgAttrDict(index));
    attributes.set(kNameAttr, b.getStringAttr(getArgumentName(whole, index)));
    Type type = argument.getType();
    if (auto tensor = dyn_cast<RankedTensorType>(type)) {
      SmallVector<int64_t> shape(tensor.getShape());
      llvm::replace(shape, ShapedType::kDynamic, int64_t(1));
      type = tensor.clone(shape);
    }
    Value value = function->front().addArgument(type, argument.getLoc());
    ArrayRef<TimedInput> timed = lengths.getInputs();
    const auto *input =
        std::ranges::find(timed, argument, &TimedInput::argument);
    if (input == timed.end()) {
      bind(argument, value);
      continue;
    }
    value.setType(withFrames(value, {input->axis}, input->chunk));
    attributes.set(kTimelineAttr, getTimeline(b, input->axis, 0));
    (void)define(argument, /*outer=*/1, 0, 0, [&](Span) { return value; });
  }
}

/// Builds the frames that a sequence has from this call on, and makes the end
/// of the stream wait for them.
Value ChunkBuilder::buildTail(OpFoldResult length, int64_t frames,
                              int64_t delay) {
  Value tail = arith::SubIOp::create(b, clock->getLength(length),
                                     buildOrigin(frames, -delay));
  Value calls = arith::DivSIOp::create(
      b, arith::AddIOp::create(b, tail, buildIndex(b, frames - 1)),
      buildIndex(b, frames));
  rounds = arith::MaxSIOp::create(b, rounds, calls);
  mostRounds = std::max(
      mostRounds, 1 + llvm::divideCeilSigned(
                          lengths.getLine(length)->intercept + delay, frames));
  return tail;
}

Value ChunkBuilder::addOutput(OpOperand &output, Value &tail) {
  unsigned index = output.getOperandNumber();
  NamedAttrList &attributes =
      resultAttributes.emplace_back(whole.getResultAttrDict(index));
  StringAttr name = b.getStringAttr(getResultName(whole, index));
  attributes.set(kNameAttr, name);
  b.setLoc(output.get().getLoc());
  const Sequence *sequence = find(output.get());
  if (!sequence)
    return getStatic(output.get());
  if (sequence->axis.outer > 1)
    refuse() << "output '" << name.getValue()
             << "' has time merged into an axis before it";

  int64_t frames = sequence->line.slope;
  int64_t delay =
      std::max<int64_t>({getSettledDelay(*sequence), sequence->start, 0});
  attributes.set(kTimelineAttr, getTimeline(b, sequence->axis.dim, delay));
  tail = buildTail(sequence->length, frames, delay);
  Value chunk = read(output.get(), -delay, frames);
  return maskFrames(
      b, chunk, sequence->axis,
      buildInside(*sequence, /*hasEnd=*/false, {-delay, frames}),
      arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(chunk))));
}

/// Returns the outputs and the next states.
void ChunkBuilder::finish(ArrayRef<Value> outputs) {
  SmallVector<Value> results(outputs);
  for (auto [state, next] : states) {
    results.push_back(next);
    resultAttributes.push_back(
        {{{kNameAttr,
           argumentAttributes[state.getArgNumber()].get(kNameAttr)}}});
  }
  Block &body = function->front();
  b.setInsertionPointToEnd(&body);
  func::ReturnOp::create(b, whole.getLoc(), results);

  // The generator of random numbers stays the last state.
  for (unsigned index : llvm::seq(whole.getNumArguments())) {
    if (getArgumentName(whole, index) != MX_GENERATOR_NAME)
      continue;
    BlockArgument old = body.getArgument(index);
    old.replaceAllUsesWith(body.addArgument(old.getType(), old.getLoc()));
    body.eraseArgument(index);
    auto *moved = argumentAttributes.begin() + index;
    std::rotate(moved, moved + 1, argumentAttributes.end());
  }
  function->setType(b.getFunctionType(body.getArgumentTypes(),
                                      ValueRange(results).getTypes()));
  auto freeze = [&](const NamedAttrList &list) {
    return list.getDictionary(b.getContext());
  };
  (*function)->setAttr(kFlushCallsAttr, b.getI64IntegerAttr(mostRounds));
  function->setAllArgAttrs(llvm::map_to_vector(argumentAttributes, freeze));
  function->setAllResultAttrs(llvm::map_to_vector(resultAttributes, freeze));
}

OwningOpRef<func::FuncOp> ChunkBuilder::build() {
  addInputs();
  // With the chunk in its name, no state is restored for another chunk.
  BlockArgument state =
      addState(RankedTensorType::get(ShapedType::kDynamic, b.getI64Type()),
               kClockKind + "." + Twine(lengths.getInputs().front().chunk));
  clock.emplace(b, lengths, state);
  rounds = buildIndex(b, 1);
  if (failed(streamBlock(whole.front())))
    return nullptr;

  SmallVector<Value> outputs, tails;
  for (OpOperand &output : whole.front().getTerminator()->getOpOperands()) {
    Value tail;
    outputs.push_back(addOutput(output, tail));
    if (tail)
      tails.push_back(tail);
  }
  if (hasFailed)
    return nullptr;
  b.setLoc(whole.getLoc());
  Value next = clock->advance(b, rounds, tails);
  state.setType(next.getType());
  setState(state, next);
  for (Sequence &sequence : storage)
    if (sequence.chunk && failed(keepHistory(sequence)))
      return nullptr;
  finish(outputs);
  // Only now can no value be a stand-in for another.
  for (Sequence &sequence : storage)
    for (auto [span, value] : sequence.reads)
      if (Operation *standIn = value.getDefiningOp(); sequence.chunk) {
        standIn->replaceAllUsesWith(standIn->getOperands());
        standIn->erase();
      }
  return std::move(function);
}
