//===- LoopRules.cpp - Loops over time, and over other axes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChunkBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

static Value buildSelect(ImplicitLocOpBuilder &b, Value condition, Value chosen,
                         Value otherwise) {
  auto select = [&](ImplicitLocOpBuilder &inner, ValueRange in) -> Value {
    return arith::SelectOp::create(inner, condition, in[0], in[1]);
  };
  return isa<TensorType>(chosen.getType())
             ? buildMap(b, {chosen, otherwise}, select)
             : select(b, {chosen, otherwise});
}

//===----------------------------------------------------------------------===//
// Loops over time
//===----------------------------------------------------------------------===//

namespace {
/// Becomes a loop over the steps of one chunk, which starts from resident
/// states. A step that lies outside the sequence leaves them as they are.
///
///   scf.for %step = 0 to FRAMES iter_args(%stack = tensor.empty, %h = %state)
///   {
///     %next = the body, on a slice of each chunk
///     %kept = select(%begin <= %step < %end, %next, %h)
///     scf.yield (tensor.insert_slice %kept into %stack[%step]), %kept
///   }
class TimeLoop {
public:
  TimeLoop(scf::ForOp op, ChunkBuilder &chunk, Line range)
      : op(op), chunk(chunk), b(chunk.getBuilder()), range(range) {}

  LogicalResult stream();

private:
  /// An op in the body that reads or writes the step's frames of a sequence.
  struct Access {
    OpOperand *tensor, *index;
    Reading reading;
  };

  FailureOr<Access> readAccess(OpOperand &use, Value sequence);
  LogicalResult readAccesses();
  LogicalResult readChecks();
  Value buildInit(unsigned position, Span span);
  SmallVector<Value> buildStep(Value step, ValueRange carried, Span span,
                               Value isInside);
  void retarget(const Access &access, IRMapping &mapping, Value tensor,
                Value step, Span span);

  scf::ForOp op;
  ChunkBuilder &chunk;
  ImplicitLocOpBuilder &b;
  Line range;
  SmallVector<Access> reads;
  SmallVector<Value> windows;
  /// By position among the carried values: the sequences that the steps fill,
  /// and the states of the others.
  DenseMap<unsigned, Access> stacks;
  DenseMap<unsigned, BlockArgument> states;
  /// The checks that hold for every step.
  DenseSet<Operation *> settled;
  /// Whether a step on frames that mean nothing could fail, or never end.
  bool isFragile = false;
};
} // namespace

FailureOr<TimeLoop::Access> TimeLoop::readAccess(OpOperand &use,
                                                 Value sequence) {
  TimeAxis axis = chunk.find(sequence)->axis;
  Operation *user = use.getOwner();
  Access access{&use, nullptr};
  int64_t count = 1;
  if (auto extract = dyn_cast<tensor::ExtractOp>(user)) {
    access.index = &extract.getIndicesMutable()[axis.dim];
  } else if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(user);
             slice && slice.isDynamicOffset(axis.dim) &&
             isOneInteger(slice.getMixedStrides()[axis.dim])) {
    access.index = &user->getOpOperand(slice.getIndexOfDynamicOffset(axis.dim));
    count = chunk.getNumber(slice.getMixedSizes()[axis.dim]);
  }
  if (!access.index || axis.outer > 1) {
    chunk.refuse() << "a step reads more of the sequence than its own frames";
    return failure();
  }
  FailureOr<Reading> reading = chunk.fitIndex(sequence, access.index->get(),
                                              op.getInductionVar(), range);
  if (failed(reading))
    return failure();
  access.reading = *reading;
  access.reading.reach = count - 1;
  return access;
}

LogicalResult TimeLoop::readAccesses() {
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
    if (chunk.find(use->get()))
      uses.push_back(use);
  });
  for (OpOperand *use : uses) {
    if (use->getOperandNumber() > 0)
      return chunk.refuse() << "a step writes to the whole sequence";
    FailureOr<Access> access = readAccess(*use, use->get());
    if (failed(access))
      return failure();
    reads.push_back(*access);
  }

  for (auto [position, init, argument, yielded] : llvm::enumerate(
           op.getInitArgs(), op.getRegionIterArgs(), op.getYieldedValues())) {
    const Sequence *stack = chunk.find(init);
    if (!stack)
      continue;
    auto insert = yielded.getDefiningOp<tensor::InsertSliceOp>();
    if (!insert || insert.getDest() != argument || !yielded.hasOneUse() ||
        !llvm::all_of(argument.getUsers(), [&](Operation *user) {
          return user == insert || isOpTriviallyDead(user);
        }))
      return chunk.refuse() << "each step carries the whole sequence along";
    FailureOr<Access> access = readAccess(insert.getDestMutable(), init);
    if (failed(access))
      return failure();
    const Reading &place = access->reading;
    if (place.divisor != 1 || place.offset || place.reach + 1 != place.stride ||
        stack->line.intercept != range.intercept * place.stride)
      return chunk.refuse() << "its steps do not fill its result in order";
    stacks.try_emplace(position, *access);
  }
  return success();
}

LogicalResult TimeLoop::readChecks() {
  Value step = op.getInductionVar();
  for (auto check : op.getOps<cf::AssertOp>()) {
    auto evaluate = [&](unsigned probe, int64_t at) {
      return chunk.lengths.evaluate(check.getArg(), probe, step, at);
    };
    if (!evaluate(0, 0))
      continue;
    if (!chunk.lengths.holdsAlong(range, [&](unsigned probe, int64_t at) {
          return evaluate(probe, at).value_or(0) != 0;
        }))
      return chunk.refuse()
             << "a long sequence fails its check (" << check.getMsg() << ")";
    chunk.clock->require(check.getLoc(), check.getArg(), check.getMsg(), op);
    settled.insert(check);
  }
  op.walk([&](Operation *inner) {
    isFragile |=
        isa<cf::AssertOp, scf::WhileOp>(inner) && !settled.contains(inner);
  });
  return success();
}

Value TimeLoop::buildInit(unsigned position, Span span) {
  Value init = op.getInitArgs()[position];
  if (stacks.contains(position))
    return chunk.read(stacks.at(position).reading, span, /*outer=*/1);
  Value first = chunk.getStatic(init);
  Type type = first.getType();
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (tensor)
    for (int64_t dim : llvm::seq(tensor.getRank()))
      if (chunk.lengths.getLine(chunk.lengths.getSize(
              op.getResult(position), dim)) != Line{0, tensor.getDimSize(dim)})
        chunk.refuse() << "what it carries changes its size";

  Value value = states[position] = chunk.addState(
      tensor
          ? tensor
          : RankedTensorType::get({}, type.isIndex() ? b.getI64Type() : type),
      "carried");
  if (!tensor)
    value = tensor::ExtractOp::create(b, value, ValueRange());
  if (type.isIndex())
    value = arith::IndexCastOp::create(b, type, value);
  if (isAllZero(first))
    return value;
  Value isFirst = arith::CmpIOp::create(
      b, arith::CmpIPredicate::eq, chunk.clock->getAge(), buildIndex(b, 0));
  return buildSelect(b, isFirst, first, value);
}

/// Makes the copy of an access reach `tensor`, which has the frames for `span`.
void TimeLoop::retarget(const Access &access, IRMapping &mapping, Value tensor,
                        Value step, Span span) {
  Operation *copy = mapping.lookup(access.tensor->getOwner());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(copy);
  copy->setOperand(access.tensor->getOperandNumber(), tensor);
  copy->setOperand(access.index->getOperandNumber(),
                   buildLocalIndex(b, access.reading, span, step));
}

/// Copies the body. `isInside` is null if no state needs protecting.
SmallVector<Value> TimeLoop::buildStep(Value step, ValueRange carried,
                                       Span span, Value isInside) {
  IRMapping mapping;
  Value passed = arith::MulIOp::create(b, chunk.clock->getCalls(),
                                       buildIndex(b, range.slope));
  Value time = arith::AddIOp::create(
      b, arith::AddIOp::create(b, passed, buildIndex(b, span.first)), step);
  mapping.map(op.getInductionVar(),
              arith::MaxSIOp::create(b, time, buildIndex(b, 0)));
  for (auto [position, argument, value] :
       llvm::enumerate(op.getRegionIterArgs(), carried))
    mapping.map(argument, stacks.contains(position)
                              ? value
                              : buildCast(b, value, argument.getType()));
  for (Operation &inner : op.getBody()->without_terminator())
    if (!settled.contains(&inner))
      b.clone(inner, mapping);
  for (auto [access, window] : llvm::zip_equal(reads, windows))
    retarget(access, mapping, window, step, span);

  SmallVector<Value> next;
  for (auto [position, yielded, old] :
       llvm::enumerate(op.getYieldedValues(), carried)) {
    Value value = mapping.lookupOrDefault(yielded);
    if (stacks.contains(position)) {
      retarget(stacks.at(position), mapping, old, step, span);
      value.setType(old.getType());
    } else if (value = buildCast(b, value, old.getType()); isInside) {
      Value computed =
          std::exchange(value, buildSelect(b, isInside, value, old));
      // With the kept value in the stack too, a step stores only one.
      for (Operation *user : llvm::to_vector(computed.getUsers()))
        if (auto insert = dyn_cast<tensor::InsertSliceOp>(user);
            insert && insert->use_empty() && insert.getSource() == computed) {
          insert->moveAfter(value.getDefiningOp());
          insert.getSourceMutable().set(value);
        }
    }
    next.push_back(value);
  }
  return next;
}

LogicalResult TimeLoop::stream() {
  if (failed(readAccesses()) || failed(readChecks()))
    return failure();
  bool hasEnd =
      isFragile || llvm::any_of(op->getResults(), [&](OpResult result) {
        return !stacks.contains(result.getResultNumber()) &&
               !result.use_empty();
      });
  int64_t delay = std::max<int64_t>(hasEnd ? -range.intercept : 0, 0);
  for (const Access &access :
       llvm::concat<Access>(reads, llvm::make_second_range(stacks)))
    delay = std::max(delay, chunk.getDelay(access.reading));

  Span span{-delay, range.slope};
  for (const Access &access : reads)
    windows.push_back(chunk.read(access.reading, span, /*outer=*/1));
  SmallVector<Value> inits;
  for (unsigned position : llvm::seq(op.getNumResults()))
    inits.push_back(buildInit(position, span));
  Interval inside = chunk.buildInside(
      range.slope,
      hasEnd ? chunk.clock->getLength(op.getUpperBound()) : Value(), span);

  Value zero = buildIndex(b, 0), one = buildIndex(b, 1);
  auto loop =
      scf::ForOp::create(b, zero, buildIndex(b, range.slope), one, inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Value step = loop.getInductionVar(), isInside = inside.contains(b, step);
    ValueRange carried = loop.getRegionIterArgs();
    if (isFragile) {
      auto branch = scf::IfOp::create(b, carried.getTypes(), isInside);
      scf::YieldOp::create(b, branch.getResults());
      b.createBlock(&branch.getElseRegion());
      scf::YieldOp::create(b, carried);
      b.createBlock(&branch.getThenRegion());
    }
    scf::YieldOp::create(
        b, buildStep(step, carried, span, isFragile ? Value() : isInside));
  }
  chunk.adopt(loop);

  for (auto [position, whole, result] :
       llvm::enumerate(op.getResults(), loop.getResults())) {
    if (stacks.contains(position)) {
      if (failed(chunk.define(whole, result,
                              delay * stacks.at(position).reading.stride)))
        return failure();
      continue;
    }
    Value next = result;
    if (next.getType().isIndex())
      next = arith::IndexCastOp::create(b, b.getI64Type(), next);
    if (BlockArgument state = states.at(position);
        !isa<TensorType>(next.getType()))
      next = tensor::FromElementsOp::create(b, state.getType(), next);
    chunk.setState(states.at(position), next);
    if (!whole.use_empty())
      chunk.bindFinal(whole, result, op.getUpperBound(), delay);
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Loops over other axes
//===----------------------------------------------------------------------===//

/// Streams a loop for which the frames are a batch, such as a recurrence over
/// frequency. All of its sequences have one delay.
static LogicalResult streamAcrossFrames(scf::ForOp op, ChunkBuilder &chunk) {
  SetVector<Value> used(op.getInitArgs().begin(), op.getInitArgs().end());
  getUsedValuesDefinedAbove(op.getRegion(), used);
  SmallVector<Reading> readings;
  int64_t delay = std::max<int64_t>(chunk.getLeastDelay(), 0);
  for (Value value : used)
    if (chunk.find(value))
      delay = std::max(delay, chunk.getDelay(readings.emplace_back(value)));
  int64_t outer = chunk.getOuter(readings);

  ImplicitLocOpBuilder &b = chunk.getBuilder();
  auto get = [&](Value value) {
    const Sequence *sequence = chunk.find(value);
    return sequence ? chunk.read(value, {-delay, sequence->line.slope / outer},
                                 outer)
                    : chunk.getFixed(value);
  };
  auto define = [&](ValueRange wholes, ValueRange values) {
    for (auto [whole, value, init] :
         llvm::zip_equal(wholes, values, op.getInitArgs())) {
      if (!chunk.find(init))
        chunk.bind(whole, value);
      else if (failed(chunk.define(whole, outer, delay, kAlways,
                                   [&](Span) { return value; })))
        return failure();
    }
    return success();
  };
  SmallVector<Value> operands = llvm::map_to_vector(op.getOperands(), get);
  auto loop =
      scf::ForOp::create(b, operands[0], operands[1], operands[2],
                         ArrayRef(operands).drop_front(3),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  chunk.bind(op.getInductionVar(), loop.getInductionVar());
  if (failed(define(op.getRegionIterArgs(), loop.getRegionIterArgs())) ||
      failed(chunk.streamBlock(*op.getBody(), delay)))
    return failure();
  b.setLoc(op.getLoc());
  scf::YieldOp::create(b, llvm::map_to_vector(op.getYieldedValues(), get));
  b.setInsertionPointAfter(loop);
  return define(op.getResults(), loop.getResults());
}

static LogicalResult streamLoop(scf::ForOp op, ChunkBuilder &chunk) {
  std::optional<Line> range = chunk.lengths.getLine(op.getUpperBound());
  if (!chunk.lengths.isSize(op.getUpperBound()))
    return chunk.refuse()
           << "the number of its passes is an input, and not the "
              "sequence's length";
  if (range && !range->slope)
    return streamAcrossFrames(op, chunk);
  if (!range || range->slope < 0 || !isZeroInteger(op.getLowerBound()) ||
      !isOneInteger(op.getStep()))
    return chunk.refuse() << "its passes do not keep step with time";
  return TimeLoop(op, chunk, *range).stream();
}

void streaming::registerLoopRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, scf::SCFDialect *) {
    addRule<scf::ForOp, streamLoop>(context);
  });
}
