//===- LoopBuilder.cpp - Building a loop over tensors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The body is first imported on the guess that no carried tensor changes its
// sizes, and again whenever a guess proves wrong or a counter comes to light.
//
// Where the condition depends on counters alone, the passes are counted first.
// The loop is then an `scf.for` that fills stacks of a known height, and later
// passes treat it like an LSTM's. Any other is an `scf.while`, and its stacks
// grow by doubling.

#include "LoopBuilder.h"

#include "Stacks.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// How a carried value gets from one pass to the next.
struct Carried {
  enum class Kind {
    Tensor,
    Scalar,
    /// Goes up by `step`, so it is computed from the number of the pass.
    Counter
  };

  bool isArgument() const { return kind != Kind::Counter; }

  Value init;
  Kind kind;
  /// The dimensions of a tensor whose sizes change.
  llvm::SmallBitVector varying;
  Expr step = 0;
  /// What the body takes and gives in the current draft.
  Value argument, next;
};

/// Tensors that the passes pile up along a first axis.
struct Stack {
  /// What one pass adds.
  Value chunk;
  /// The chunk's sizes, and which of them are known before the loop.
  Shape shape;
  llvm::SmallBitVector isInvariant;
  /// The result that it belongs to, and the dimension if it lists lengths.
  size_t result;
  int64_t lengthsOf;
  /// Its place among the loop's values. A growing one has its height next.
  size_t position = 0;
  bool grows = false;
};

class LoopBuilder {
public:
  LoopBuilder(Node &node, Expr limit, Expr enters, ValueRange inits);

  FailureOr<TensorIteration> build(TensorBodyFn body);

private:
  /// Returns whether all guesses held.
  FailureOr<bool> draftBody(TensorBodyFn body);
  Value getCounter(const Carried &value, Expr passes);
  Value bind(const Carried &value, Value source);
  bool revise(Carried &value, Value next);
  void addStack(Value chunk, size_t result, int64_t lengthsOf = 0);
  bool countsUp(Value value);
  bool findBounds(Value condition, SmallVectorImpl<arith::CmpIOp> &bounds);
  std::optional<Expr> countPasses();
  SmallVector<Value>
  buildWhile(ValueRange inits,
             function_ref<SmallVector<Value>(ValueRange)> body);
  void startStack(Stack &stack, std::optional<Expr> passes);
  void appendChunk(const Stack &stack);

  Node &node;
  Expr limit, enters, proceeds = true;
  SmallVector<Carried> carried;
  SmallVector<Stack> stacks;
  std::optional<Draft> draft;
  TensorIteration results;
  /// The loop's values before the first pass and after each.
  SmallVector<Value> inits, yields;
};
} // namespace

LoopBuilder::LoopBuilder(Node &node, Expr limit, Expr enters, ValueRange inits)
    : node(node), limit(max(limit, 0)), enters(enters) {
  for (Value init : inits)
    carried.push_back(
        {init,
         isScalarInteger(init) ? Carried::Kind::Scalar : Carried::Kind::Tensor,
         llvm::SmallBitVector(getRank(init))});
}

static Type getArgumentType(const Carried &value) {
  auto type = cast<ShapedType>(value.init.getType());
  if (value.kind == Carried::Kind::Scalar)
    return type.getElementType();
  SmallVector<int64_t> shape(type.getShape());
  for (int dim : value.varying.set_bits())
    shape[dim] = ShapedType::kDynamic;
  return type.clone(shape);
}

Value LoopBuilder::getCounter(const Carried &value, Expr passes) {
  Expr count =
      toIndex(node.getScalar(value.init)) + passes * toIndex(value.step);
  return convert(node, count, getElementType(value.init)).getValue();
}

/// Returns the tensor that an argument or a result of the loop stands for.
Value LoopBuilder::bind(const Carried &value, Value source) {
  auto type = cast<ShapedType>(value.init.getType());
  if (value.kind != Carried::Kind::Tensor)
    return fromElements(node, type.getShape(), Expr(node, source),
                        type.getElementType());
  for (int64_t dim : llvm::seq(type.getRank()))
    if (!value.varying[dim])
      node.assumeEqual(node.getSize(value.init, dim),
                       node.getSize(source, dim));
  return source;
}

/// Compares what a pass gives with the guess. Returns whether it held.
bool LoopBuilder::revise(Carried &value, Value next) {
  llvm::SmallBitVector guess = value.varying;
  for (int64_t dim : llvm::seq(getRank(next)))
    if (!isSame(node.getSize(next, dim), node.getSize(value.init, dim)))
      value.varying.set(dim);
  if (value.varying != guess) {
    value.kind = Carried::Kind::Tensor;
    return false;
  }
  if (value.kind == Carried::Kind::Tensor)
    value.next = castTo(node, next, value.argument.getType());
  if (value.kind != Carried::Kind::Scalar)
    return true;

  value.next = node.getScalar(next).getValue();
  auto sum = value.next.getDefiningOp<arith::AddIOp>();
  if (!sum || !llvm::is_contained(sum->getOperands(), value.argument))
    return true;
  Value step = sum.getLhs() == value.argument ? sum.getRhs() : sum.getLhs();
  if (!draft->hoist(step))
    return true;
  value.kind = Carried::Kind::Counter;
  value.step = {node, step};
  return false;
}

void LoopBuilder::addStack(Value chunk, size_t result, int64_t lengthsOf) {
  Stack stack{chunk, node.getShape(chunk), {}, result, lengthsOf};
  for (Expr size : stack.shape)
    stack.isInvariant.push_back(draft->hoist(size.getValue()));
  stack.chunk = node.assumeShape(chunk, stack.shape);
  stacks.push_back(stack);
}

FailureOr<bool> LoopBuilder::draftBody(TensorBodyFn body) {
  draft.emplace(node);
  OpBuilder::InsertionGuard guard(node);
  Facts::ScopeTy scope(node.importer.facts);
  Block *block = draft->getBlock();
  node.setInsertionPointToEnd(block);
  Value pass = block->addArgument(node.getIndexType(), node.getLoc());
  node.importer.facts.insert(
      pass, {nullptr, limit.getInt() ? node.getIndexAttr(*limit.getInt())
                                     : OpFoldResult(limit.getValue())});

  SmallVector<Value> arguments;
  for (Carried &value : carried) {
    if (value.isArgument())
      value.argument =
          block->addArgument(getArgumentType(value), node.getLoc());
    arguments.push_back(bind(value, value.isArgument()
                                        ? value.argument
                                        : getCounter(value, {node, pass})));
  }
  node.importer.passes.push_back(pass);
  FailureOr<TensorIteration> iteration = body({node, pass}, arguments);
  node.importer.passes.pop_back();
  if (failed(iteration))
    return failure();

  bool holds = true;
  for (auto [value, next] : llvm::zip_equal(carried, iteration->carried))
    holds &= revise(value, next);
  if (!holds)
    return false;

  proceeds = iteration->control;
  results.stacks.resize(iteration->stacks.size());
  for (auto [index, chunk] : llvm::enumerate(iteration->stacks)) {
    addStack(chunk.tensor, index);
    for (int64_t dim : llvm::seq<int64_t>(1, getRank(chunk.tensor)))
      if (!stacks.back().isInvariant[dim])
        addLengths(node, chunk, dim);
    for (auto [dim, lengths] : chunk.lengths)
      addStack(lengths, index, dim);
  }
  if (node.hasFailed())
    return failure();
  return true;
}

/// Builds a loop over the pass, the condition and `inits`, and returns their
/// last values. `body` takes all but the condition and gives all but the pass.
SmallVector<Value>
LoopBuilder::buildWhile(ValueRange inits,
                        function_ref<SmallVector<Value>(ValueRange)> body) {
  SmallVector<Value> operands = {enters.materialize(node, node.getI1Type()),
                                 node.getValues({0}).front()};
  llvm::append_range(operands, inits);
  auto loop =
      scf::WhileOp::create(node, ValueRange(operands).drop_front().getTypes(),
                           operands, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(node);
  ValueRange state = loop.getBeforeArguments();
  node.setInsertionPointToEnd(loop.getBeforeBody());
  Expr continues = Expr(node, state[0]) & (Expr(node, state[1]) < limit);
  scf::ConditionOp::create(node, continues.getValue(), state.drop_front());

  node.setInsertionPointToEnd(loop.getAfterBody());
  SmallVector<Value> next = body(loop.getAfterArguments());
  next.insert(next.begin() + 1,
              (Expr(node, loop.getAfterArguments()[0]) + 1).getValue());
  scf::YieldOp::create(node, next);
  return loop.getResults();
}

/// Returns whether `value` is 1 more at each pass, in its own width.
bool LoopBuilder::countsUp(Value value) {
  if (auto sum = value.getDefiningOp<arith::AddIOp>())
    return (draft->hoist(sum.getRhs()) && countsUp(sum.getLhs())) ||
           (draft->hoist(sum.getLhs()) && countsUp(sum.getRhs()));
  if (!isa_and_present<arith::IndexCastOp>(value.getDefiningOp()))
    return value == draft->getBlock()->getArgument(0);
  Value source = value.getDefiningOp()->getOperand(0);
  return (source.getType().isIndex() || source.getType().isInteger(64)) &&
         countsUp(source);
}

/// Returns whether `condition` only asks that counters be below `bounds`.
bool LoopBuilder::findBounds(Value condition,
                             SmallVectorImpl<arith::CmpIOp> &bounds) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return findBounds(both.getLhs(), bounds) &&
           findBounds(both.getRhs(), bounds);
  auto test = bounds.emplace_back(condition.getDefiningOp<arith::CmpIOp>());
  return test && test.getPredicate() == arith::CmpIPredicate::slt &&
         draft->hoist(test.getRhs()) && countsUp(test.getLhs());
}

/// Returns the number of passes, if it can be had without running the body.
std::optional<Expr> LoopBuilder::countPasses() {
  if (enters.is(false) || proceeds.getInt() ||
      draft->hoist(proceeds.getValue()))
    return select(enters, select(proceeds, limit, min(limit, 1)), 0);

  Block *block = draft->getBlock();
  SetVector<Value> needed;
  needed.insert(proceeds.getValue());
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentBlock() != block || value == block->getArgument(0))
      continue;
    if (!value.getDefiningOp() || !isScalarArithmetic(value.getDefiningOp()))
      return std::nullopt;
    needed.insert_range(value.getDefiningOp()->getOperands());
  }
  auto repeatTest = [&](Value pass) {
    IRMapping mapping;
    mapping.map(block->getArgument(0), pass);
    for (Operation &op : *block)
      if (op.getNumResults() == 1 && needed.contains(op.getResult(0)))
        node.clone(op, mapping);
    return mapping;
  };

  Value passes;
  if (SmallVector<arith::CmpIOp> bounds;
      findBounds(proceeds.getValue(), bounds)) {
    IRMapping first = repeatTest(node.getValues({0}).front());
    passes = node.getValues({select(enters, limit, 0)}).front();
    for (arith::CmpIOp test : bounds) {
      Expr start = toIndex({node, first.lookupOrDefault(test.getLhs())});
      Expr bound = toIndex({node, test.getRhs()});
      // Without a sign, the distance cannot overflow.
      Value gap =
          node.getValues({select(start < bound, bound - start, 0)}).front();
      Value isSooner =
          arith::CmpIOp::create(node, arith::CmpIPredicate::ult, gap, passes);
      passes = arith::SelectOp::create(
          node, isSooner, node.getValues({Expr(node, gap) + 1}).front(),
          passes);
    }
  } else {
    passes = buildWhile({}, [&](ValueRange pass) -> SmallVector<Value> {
               return {repeatTest(pass.front()).lookup(proceeds.getValue())};
             }).front();
  }
  node.importer.facts.insert(passes, {});
  return Expr(node, passes);
}

void LoopBuilder::startStack(Stack &stack, std::optional<Expr> passes) {
  // The checks that make a size valid are in the body, and have not run yet.
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(stack.shape))
    shape.push_back(stack.isInvariant[dim] ? max(size, 0) : 0);
  stack.grows = !passes || !stack.isInvariant.all();
  shape[0] = stack.grows ? 0 : *passes * shape[0];
  Value buffer =
      empty(node, node.requireSizes(shape), getElementType(stack.chunk));
  stack.position = inits.size();
  inits.push_back(buffer);
  if (!stack.grows)
    return;
  SmallVector<int64_t> sizes(
      cast<ShapedType>(stack.chunk.getType()).getShape());
  sizes[0] = ShapedType::kDynamic;
  inits.back() =
      castTo(node, buffer, cast<ShapedType>(buffer.getType()).clone(sizes));
  inits.push_back(node.getValues({0}).front());
}

void LoopBuilder::appendChunk(const Stack &stack) {
  Block *block = draft->getBlock();
  Value buffer =
      block->addArgument(inits[stack.position].getType(), node.getLoc());
  if (!stack.grows)
    return yields.push_back(placeRows(
        node, buffer, Expr(node, block->getArgument(0)) * stack.shape[0],
        node.assumeShape(stack.chunk, stack.shape)));

  Expr height(node, block->addArgument(node.getIndexType(), node.getLoc()));
  SmallVector<int64_t> ragged = getRange(1, stack.shape.size());
  llvm::erase_if(ragged, [&](int64_t dim) { return stack.isInvariant[dim]; });
  Value chunk = node.assumeShape(stack.chunk, stack.shape);
  yields.push_back(castTo(node, appendRows(node, buffer, height, chunk, ragged),
                          buffer.getType()));
  yields.push_back((height + stack.shape[0]).getValue());
}

FailureOr<TensorIteration> LoopBuilder::build(TensorBodyFn body) {
  for (FailureOr<bool> holds = false; !*holds;)
    if (failed(holds = draftBody(body)))
      return failure();

  Block *outer = node.getInsertionBlock();
  for (const Carried &value : carried) {
    if (!value.isArgument())
      continue;
    inits.push_back(value.kind == Carried::Kind::Scalar
                        ? node.getScalar(value.init).getValue()
                        : castTo(node, value.init, value.argument.getType()));
    yields.push_back(value.next);
  }
  std::optional<Expr> passes = countPasses();
  for (Stack &stack : stacks)
    startStack(stack, passes);
  {
    OpBuilder::InsertionGuard guard(node);
    Facts::ScopeTy scope(node.importer.facts);
    node.setInsertionPointToEnd(draft->getBlock());
    for (const Stack &stack : stacks)
      appendChunk(stack);
  }
  if (node.hasFailed())
    return failure();

  // The draft's arguments go away, so what is yielded must move with its ops.
  auto moveBody = [&](ValueRange arguments, SmallVector<Value> values) {
    IRMapping mapping;
    mapping.map(draft->getBlock()->getArguments(), arguments);
    draft->moveInto(node.getInsertionBlock(), arguments);
    for (Value &value : values)
      value = mapping.lookupOrDefault(value);
    return values;
  };
  SmallVector<Value> finals;
  if (passes) {
    SmallVector<Value> bounds = node.getValues({0, *passes, 1});
    auto loop =
        scf::ForOp::create(node, bounds[0], bounds[1], bounds[2], inits,
                           [](OpBuilder &, Location, Value, ValueRange) {});
    node.setInsertionPointToEnd(loop.getBody());
    scf::YieldOp::create(node,
                         moveBody(loop.getBody()->getArguments(), yields));
    node.setInsertionPointToEnd(outer);
    finals = loop.getResults();
  } else {
    yields.insert(yields.begin(), proceeds.getValue());
    finals = buildWhile(inits, [&](ValueRange arguments) {
      return moveBody(arguments, yields);
    });
    passes = Expr(node, finals.front());
    finals.erase(finals.begin());
  }

  ArrayRef<Value> rest = finals;
  results.control = *passes;
  for (const Carried &value : carried)
    results.carried.push_back(bind(value, value.isArgument()
                                              ? rest.consume_front()
                                              : getCounter(value, *passes)));
  for (const Stack &stack : stacks) {
    Value buffer = finals[stack.position];
    for (size_t dim : llvm::seq<size_t>(stack.grows, stack.shape.size()))
      if (stack.isInvariant[dim])
        node.assumeEqual(node.getSize(inits[stack.position], dim),
                         node.getSize(buffer, dim));
    if (stack.grows)
      buffer = Box(node, buffer)
                   .narrow(0, 0, {node, finals[stack.position + 1]})
                   .extract();
    if (Piece &result = results.stacks[stack.result]; stack.lengthsOf)
      result.lengths[stack.lengthsOf] = buffer;
    else
      result = asStack(node, buffer);
  }
  return results;
}

FailureOr<TensorIteration> mx::importer::buildTensorLoop(Node &node, Expr limit,
                                                         Expr enters,
                                                         ValueRange inits,
                                                         TensorBodyFn body) {
  return LoopBuilder(node, limit, enters, inits).build(body);
}
