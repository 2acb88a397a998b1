//===- If.cpp - If, whose branches may differ in rank ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Tensors are ranked, so two branches can join only where all that they pass on
// has one rank. Exporters write `squeeze(dim)` as an If for which that does not
// hold. The nodes after such an If are imported into both branches, until the
// ranks agree again. Often one branch meets a node that its shapes do not suit:
// taking it is then a run-time error, and the other needs no `scf.if`.

#include "Regions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx::importer;

static constexpr StringLiteral kBranchNames[] = {"then_branch", "else_branch"};

namespace {
struct Branch {
  explicit Branch(Node &node) : draft(node) {}

  Draft draft;
  Values values;
  /// The sizes of the tensors in `values`, as they were known in the branch.
  SmallVector<std::pair<Value, Shape>> shapes;
  std::optional<ImportError> error;
};

/// Builds the `scf.if` of two branches that both have been imported.
class Joiner {
public:
  Joiner(Node &node, Branch &first, Branch &second)
      : node(node), branches{&first, &second} {}

  FailureOr<Values> join(Expr condition);

private:
  /// What the branches have for one result of the `scf.if`.
  struct Result {
    std::array<Value, 2> tensors;
    Value *destination;
  };

  LogicalResult addTensors(std::array<Value, 2> tensors, Value &destination);
  LogicalResult addSequences(std::array<OnnxValue, 2> sequences,
                             OnnxValue &destination);
  Shape getShape(size_t side, Value tensor);

  Node &node;
  std::array<Branch *, 2> branches;
  SmallVector<Result> results;
};
} // namespace

Shape Joiner::getShape(size_t side, Value tensor) {
  node.setInsertionPointToEnd(branches[side]->draft.getBlock());
  for (const auto &[known, shape] : branches[side]->shapes)
    if (known == tensor)
      return shape;
  Facts::ScopeTy scope(node.importer.facts);
  return node.getShape(tensor);
}

LogicalResult Joiner::addTensors(std::array<Value, 2> tensors,
                                 Value &destination) {
  if (getRank(tensors[0]) != getRank(tensors[1]))
    return node.report(Fault::Divergence)
           << "a result has rank " << getRank(tensors[0]) << " or "
           << getRank(tensors[1]) << ", depending on the branch";
  destination = tensors[0];
  if (tensors[0] != tensors[1])
    results.push_back({tensors, &destination});
  return success();
}

// What the sequences do not have in common becomes one stack, of any height.
LogicalResult Joiner::addSequences(std::array<OnnxValue, 2> sequences,
                                   OnnxValue &destination) {
  if (sequences[0].earlierPieces != sequences[1].earlierPieces)
    return node.refuse() << "a loop's sequence may only be appended to";
  size_t common =
      llvm::mismatch(sequences[0].pieces, sequences[1].pieces).first -
      sequences[0].pieces.begin();
  std::array<Value, 2> stacks;
  for (auto [side, sequence] : llvm::enumerate(sequences)) {
    if (sequence.pieces.size() == common)
      continue;
    Facts::ScopeTy scope(node.importer.facts);
    node.setInsertionPointToEnd(branches[side]->draft.getBlock());
    for (const auto &[tensor, shape] : branches[side]->shapes)
      node.assumeShape(tensor, shape);
    stacks[side] =
        stackPieces(node, ArrayRef(sequence.pieces).drop_front(common));
    if (!stacks[side])
      return failure();
    branches[side]->shapes.emplace_back(stacks[side],
                                        node.getShape(stacks[side]));
  }
  if (!stacks[0] && !stacks[1])
    return success();
  if (size_t side = stacks[0] ? 1 : 0; !stacks[side]) {
    Shape shape = getShape(1 - side, stacks[1 - side]);
    node.setInsertionPointToEnd(branches[side]->draft.getBlock());
    for (auto [dim, size] : llvm::enumerate(shape))
      size = dim && branches[1 - side]->draft.hoist(size.getValue())
                 ? max(size, 0)
                 : 0;
    stacks[side] = empty(node, shape, getElementType(stacks[1 - side]));
  }
  destination.pieces.resize(common);
  return addTensors(stacks,
                    destination.pieces.emplace_back(Value(), true).tensor);
}

FailureOr<Values> Joiner::join(Expr condition) {
  Block *block = node.getInsertionBlock();
  OpBuilder::InsertionGuard guard(node);
  Values joined = branches[0]->values;
  for (auto [value, other] : llvm::zip_equal(joined, branches[1]->values)) {
    if (value.declared != other.declared ||
        value.isSequence() != other.isSequence())
      return node.refuse() << "the branches give results of different types";
    if (failed(value.isSequence()
                   ? addSequences({value, other}, value)
                   : addTensors({value.tensor, other.tensor}, value.tensor)))
      return failure();
  }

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
  return joined;
}

/// Imports one branch and `rest` into `branch`, knowing that it is taken.
static void importBranch(Node &node, Expr condition, size_t side,
                         Continuation rest, Branch &branch) {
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

  const Graph &graph = *node.getGraph(kBranchNames[side]);
  FailureOr<Values> values =
      importer.importGraph(branch.draft.getBlock(), graph, [&](Block *block) {
        for (auto [id, value] :
             llvm::zip(node.source.outputs, importer.lookup(graph.outputs)))
          if (id != kOmitted)
            importer[id] = value;
        return rest(block);
      });
  importer.decisions.pop_back();
  branch.error = std::exchange(importer.error, std::nullopt);
  if (failed(values))
    return;
  branch.values = *values;
  for (const OnnxValue &value : *values) {
    if (value.tensor)
      branch.shapes.emplace_back(value.tensor, node.getShape(value.tensor));
    for (Piece piece : value.pieces)
      branch.shapes.emplace_back(piece.tensor, node.getShape(piece.tensor));
  }
}

/// Imports each branch that may be taken, followed by `rest`.
static FailureOr<Values> importBranches(Node &node, Expr condition,
                                        Continuation rest) {
  std::optional<Branch> branches[2];
  SmallVector<size_t> viable;
  for (size_t side : {0, 1}) {
    if (condition.is(side))
      continue;
    Branch &branch = branches[side].emplace(node);
    importBranch(node, condition, side, rest, branch);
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
                 "the shapes do not suit its " + kBranchNames[1 - side] + ": " +
                     other->error->message);
  branches[side]->draft.moveInto(node.getInsertionBlock());
  for (const auto &[tensor, shape] : branches[side]->shapes)
    node.assumeShape(tensor, shape);
  return branches[side]->values;
}

static Expr getCondition(Node &node) {
  Expr condition = node.getScalar(node.getInput(0));
  if (Expr simpler = toIndex(condition);
      simpler.getType() == condition.getType())
    condition = simpler;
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

static LogicalResult importIf(Node &node) {
  for (StringRef name : kBranchNames) {
    const Graph *graph = node.getGraph(name);
    if (graph && (!graph->inputs.empty() ||
                  graph->outputs.size() != node.getNumOutputs()))
      node.refuse() << name << " must have no inputs and "
                    << node.getNumOutputs() << " outputs";
  }
  Expr condition = getCondition(node);
  if (node.hasFailed())
    return failure();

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
        importBranches(node, condition, [&](Block *block) {
          return importer.importNodes(
              block, {cursor.graph, cursor.next, end,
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

void mx::importer::addIfOperator(OperatorTable &table) {
  table.add("If", "B", importIf,
            "The rank of a model's output must not depend on the branch");
}
