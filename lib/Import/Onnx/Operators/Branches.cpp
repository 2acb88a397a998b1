//===- Branches.cpp - Building branches, and joining them -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Tensors are ranked, so two branches can join only where all that they pass on
// has one rank. Exporters write `squeeze(dim)` as an If for which that does not
// hold. The nodes after such an If are imported into both branches, until the
// ranks agree again. Often one branch meets a node that its shapes do not suit:
// taking it is then a run-time error, and the other needs no `scf.if`.

#include "Branches.h"

#include "Stacks.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
struct Branch {
  explicit Branch(Node &node) : draft(node) {}

  /// Keeps the sizes of the tensors of `value`, as they are known now.
  void record(Node &node, const OnnxValue &value);
  void assumeShapes(Node &node) const {
    for (const auto &[tensor, shape] : shapes)
      node.assumeShape(tensor, shape);
  }

  Draft draft;
  Values values;
  llvm::MapVector<Value, Shape> shapes;
  std::optional<ImportError> error;
};

/// Builds the `scf.if` of two branches that both have been imported.
class Joiner {
public:
  Joiner(Node &node, Branch &first, Branch &second)
      : node(node), branches{&first, &second} {}

  FailureOr<Values> join(Expr condition);

private:
  /// What the branches have for one value.
  using Pair = std::array<OnnxValue, 2>;

  /// What the branches have for one result of the `scf.if`.
  struct Result {
    std::array<Value, 2> tensors;
    Value *destination;
  };

  void change(Pair &pair, size_t side, function_ref<void(OnnxValue &)> edit);
  void matchOptionals(Pair &pair);
  void matchRanks(Pair &pair);
  LogicalResult addValues(Pair pair, OnnxValue &destination);
  LogicalResult addTensors(std::array<Value, 2> tensors, Value &destination);
  LogicalResult addSequences(Pair &pair, OnnxValue &destination);
  Shape getShape(size_t side, Value tensor);

  Node &node;
  std::array<Branch *, 2> branches;
  SmallVector<Result> results;
  /// The stacks that the results make up.
  SmallVector<Piece *> stacks;
};
} // namespace

void Branch::record(Node &node, const OnnxValue &value) {
  auto add = [&](Value tensor) {
    if (tensor && !shapes.contains(tensor))
      shapes[tensor] = node.getShape(tensor);
  };
  for (Value tensor : {value.tensor, value.presence, value.rank})
    add(tensor);
  for (const Piece &piece : value.pieces) {
    add(piece.tensor);
    llvm::for_each(llvm::make_second_range(piece.lengths), add);
  }
}

Shape Joiner::getShape(size_t side, Value tensor) {
  return branches[side]->shapes.lookup(tensor);
}

/// Builds more at the end of a branch, knowing what was known there.
void Joiner::change(Pair &pair, size_t side,
                    function_ref<void(OnnxValue &)> edit) {
  Facts::ScopeTy scope(node.importer.facts);
  node.setInsertionPointToEnd(branches[side]->draft.getBlock());
  branches[side]->assumeShapes(node);
  edit(pair[side]);
  branches[side]->record(node, pair[side]);
}

void Joiner::matchOptionals(Pair &pair) {
  for (size_t side : {0, 1}) {
    Value other = pair[1 - side].tensor;
    change(pair, side, [&](OnnxValue &value) {
      value.presence = getPresence(node, value);
      if (other && node.getScalar(value.presence).is(false))
        value.tensor = buildStandIn(node, other.getType());
    });
  }
}

void Joiner::matchRanks(Pair &pair) {
  size_t rank = std::max(getRank(pair[0].tensor), getRank(pair[1].tensor));
  for (size_t side : {0, 1})
    change(pair, side, [&](OnnxValue &value) {
      Shape shape = node.getShape(value.tensor);
      if (!value.rank)
        value.rank =
            fromElements(node, {}, Expr(shape.size()), node.getI64Type());
      shape.resize(rank, 1);
      value.tensor = reshape(node, value.tensor, shape);
    });
}

LogicalResult Joiner::addTensors(std::array<Value, 2> tensors,
                                 Value &destination) {
  destination = tensors[0];
  if (tensors[0] == tensors[1])
    return success();
  if (getRank(tensors[0]) != getRank(tensors[1]))
    return node.report(Fault::Divergence)
           << "a result has rank " << getRank(tensors[0]) << " or "
           << getRank(tensors[1]) << ", depending on the branch";
  results.push_back({tensors, &destination});
  return success();
}

// What the sequences do not have in common becomes one stack, of any height.
LogicalResult Joiner::addSequences(Pair &pair, OnnxValue &destination) {
  size_t common = llvm::mismatch(pair[0].pieces, pair[1].pieces).first -
                  pair[0].pieces.begin();
  for (size_t side : {0, 1})
    change(pair, side, [&](OnnxValue &sequence) {
      Pieces own(ArrayRef(sequence.pieces).drop_front(common));
      sequence.pieces.clear();
      if (!own.empty())
        sequence.pieces.push_back(joinPieces(node, own).value_or(Piece()));
    });
  if (node.hasFailed() || (pair[0].pieces.empty() && pair[1].pieces.empty()))
    return failure(node.hasFailed());

  for (size_t side : {0, 1}) {
    if (!pair[side].pieces.empty())
      continue;
    Value other = pair[1 - side].pieces.front().tensor;
    change(pair, side, [&](OnnxValue &sequence) {
      Shape shape = getShape(1 - side, other);
      for (auto [dim, size] : llvm::enumerate(shape))
        size = dim && branches[1 - side]->draft.hoist(size.getValue())
                   ? max(size, 0)
                   : 0;
      sequence.pieces = {
          asStack(node, empty(node, shape, getElementType(other)))};
    });
  }
  destination.pieces.resize(common);
  Piece &stack = *stacks.emplace_back(&destination.pieces.emplace_back());
  Piece &first = pair[0].pieces.front(), &second = pair[1].pieces.front();
  if (failed(addTensors({first.tensor, second.tensor}, stack.tensor)))
    return failure();
  for (int64_t dim : llvm::seq<int64_t>(1, getRank(first.tensor))) {
    if (!first.lengths.contains(dim) && !second.lengths.contains(dim))
      continue;
    for (size_t side : {0, 1})
      change(pair, side, [&](OnnxValue &sequence) {
        addLengths(node, sequence.pieces.front(), dim);
      });
    (void)addTensors({first.lengths[dim], second.lengths[dim]},
                     stack.lengths[dim]);
  }
  return success();
}

LogicalResult Joiner::addValues(Pair pair, OnnxValue &destination) {
  if (pair[0].declared != pair[1].declared ||
      pair[0].isSequence() != pair[1].isSequence())
    return node.refuse() << "the branches give results of different types";
  if (pair[0].presence != pair[1].presence)
    matchOptionals(pair);
  if (pair[0].isOutput && pair[0].tensor &&
      (pair[0].rank || pair[1].rank ||
       getRank(pair[0].tensor) != getRank(pair[1].tensor)))
    matchRanks(pair);
  for (auto part : {&OnnxValue::tensor, &OnnxValue::presence, &OnnxValue::rank})
    if (failed(addTensors({pair[0].*part, pair[1].*part}, destination.*part)))
      return failure();
  return pair[0].isSequence() ? addSequences(pair, destination) : success();
}

FailureOr<Values> Joiner::join(Expr condition) {
  Block *block = node.getInsertionBlock();
  OpBuilder::InsertionGuard guard(node);
  Values joined = branches[0]->values;
  for (auto [value, other] : llvm::zip_equal(joined, branches[1]->values))
    if (failed(addValues({value, other}, value)))
      return failure();

  SmallVector<SmallVector<std::optional<Expr>>> sizes;
  SmallVector<Value> yields[2];
  for (auto [tensors, destination] : results) {
    SmallVector<int64_t> shape;
    sizes.emplace_back();
    for (auto [a, b] :
         llvm::zip(getShape(0, tensors[0]), getShape(1, tensors[1]))) {
      bool isCommon = isSame(a, b) && branches[0]->draft.hoist(a.getValue());
      sizes.back().push_back(isCommon ? std::optional(a) : std::nullopt);
      shape.push_back(isCommon && a.getInt() ? *a.getInt()
                                             : ShapedType::kDynamic);
    }
    for (auto [side, tensor] : llvm::enumerate(tensors)) {
      node.setInsertionPointToEnd(branches[side]->draft.getBlock());
      Value common =
          castTo(node, tensor, cast<ShapedType>(tensor.getType()).clone(shape));
      yields[side].push_back(
          isScalarInteger(common) ? node.getScalar(common).getValue() : common);
    }
  }

  node.setInsertionPointToEnd(block);
  auto op = scf::IfOp::create(node, ValueRange(yields[0]).getTypes(),
                              condition.getValue(),
                              /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [side, branch] : llvm::enumerate(branches)) {
    node.setInsertionPointToEnd(branch->draft.getBlock());
    scf::YieldOp::create(node, yields[side]);
    branch->draft.moveInto(&op->getRegion(side).front());
  }
  node.setInsertionPointToEnd(block);
  for (auto [result, value, known] :
       llvm::zip_equal(results, op.getResults(), sizes)) {
    *result.destination = value;
    if (!isa<TensorType>(value.getType()))
      *result.destination =
          fromElements(node, SmallVector<int64_t>(known.size(), 1),
                       Expr(node, value), value.getType());
    for (auto [dim, size] : llvm::enumerate(known))
      if (size)
        node.assumeEqual(*size, node.getSize(*result.destination, dim));
  }
  for (Piece *stack : stacks)
    stack->height = asStack(node, stack->tensor).height;
  return joined;
}

/// Imports one branch, knowing that it is taken.
static void importBranch(Node &node, Expr condition, size_t side, BranchFn body,
                         Branch &branch) {
  Importer &importer = node.importer;
  Facts::ScopeTy scope(importer.facts);
  OpBuilder::InsertionGuard guard(node);
  node.setInsertionPointToEnd(branch.draft.getBlock());
  importer.decisions.emplace_back(condition.getValue(), side == 0);
  if (auto test = condition.getValue().getDefiningOp<arith::CmpIOp>();
      test && side == 0 && test.getPredicate() == arith::CmpIPredicate::eq &&
      test.getLhs().getType().isIndex()) {
    Expr a(node, test.getLhs()), b(node, test.getRhs());
    if (((a >= 0) & (b >= 0)).is(true))
      node.assumeEqual(a, b);
  }

  FailureOr<Values> values = body(side);
  importer.decisions.pop_back();
  branch.error = std::exchange(importer.error, std::nullopt);
  if (failed(values))
    return;
  branch.values = *values;
  for (const OnnxValue &value : *values)
    branch.record(node, value);
}

FailureOr<Values> mx::importer::buildBranches(Node &node, Expr condition,
                                              std::array<StringRef, 2> names,
                                              BranchFn body) {
  condition = {node, condition.materialize(node, node.getI1Type())};
  std::optional<Branch> branches[2];
  SmallVector<size_t> viable;
  for (size_t side : {0, 1}) {
    if (condition.is(side))
      continue;
    Branch &branch = branches[side].emplace(node);
    importBranch(node, condition, side, body, branch);
    if (!branch.error) {
      viable.push_back(side);
    } else if (branch.error->fault != Fault::Mismatch) {
      node.importer.error = branch.error;
      return failure();
    }
  }
  if (viable.empty()) {
    node.importer.error = branches[branches[0] ? 0 : 1]->error;
    return failure();
  }
  if (viable.size() == 2)
    return Joiner(node, *branches[0], *branches[1]).join(condition);

  size_t side = viable.front();
  if (const std::optional<Branch> &other = branches[1 - side])
    node.require(side == 0 ? condition : !condition,
                 "the shapes do not suit " + names[1 - side] + ": " +
                     other->error->message);
  branches[side]->draft.moveInto(node.getInsertionBlock());
  branches[side]->assumeShapes(node);
  return branches[side]->values;
}

Expr mx::importer::decide(Node &node, Expr condition) {
  for (auto [decided, holds] : node.importer.decisions)
    if (isSame(condition, {node, decided}))
      return condition.like(holds);
  return condition;
}

/// Returns the values that nodes from `first` up to `end` leave for later ones.
static SmallVector<ValueId> getLiveValues(const Graph &graph, size_t first,
                                          size_t end) {
  SmallVector<ValueId> live;
  for (const GraphNode &node : ArrayRef(graph.nodes).slice(first, end - first))
    llvm::copy_if(node.outputs, std::back_inserter(live),
                  [&](ValueId id) { return graph.lastUses.lookup(id) >= end; });
  return live;
}

LogicalResult
mx::importer::fork(Node &node,
                   function_ref<FailureOr<Values>(RestFn)> branches) {
  Importer &importer = node.importer;
  Cursor &cursor = node.cursor;
  node.hasBoundOutputs = true;
  for (size_t taken = 0;; taken = 2 * taken + 1) {
    size_t end = std::min(cursor.next + taken, cursor.end);
    bool takesAll = end == cursor.end && taken > 0;
    SmallVector<ValueId> live =
        getLiveValues(cursor.graph, cursor.next - 1, end);
    auto getLive = [&](Block *) -> FailureOr<Values> {
      return importer.lookup(live);
    };
    FailureOr<Values> values =
        branches([&](const Values &outputs) -> FailureOr<Values> {
          node.bindOutputs(outputs);
          if (node.hasFailed())
            return failure();
          return importer.importNodes(
              node.getInsertionBlock(),
              {cursor.graph, cursor.next, end,
               takesAll ? cursor.continuation : getLive});
        });
    if (failed(values) &&
        (takesAll || importer.error->fault != Fault::Divergence))
      return failure();
    importer.error.reset();
    if (failed(values))
      continue;
    cursor.next = end;
    if (takesAll)
      cursor.results = *values;
    else
      for (auto [id, value] : llvm::zip_equal(live, *values))
        importer[id] = value;
    return success();
  }
}
