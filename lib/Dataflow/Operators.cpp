//===- Operators.cpp - Finding the source operators -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Operators.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

/// Returns the op that carries the tags of `op`: its callee, or itself.
static Operation *getTagged(Operation *op, SymbolTableCollection &symbols) {
  if (auto call = dyn_cast<func::CallOp>(op);
      call && !op->hasAttr(kOperatorAttr))
    return symbols.lookupNearestSymbolFrom(op, call.getCalleeAttr());
  return op;
}

static void inlineIfPlain(func::CallOp call, SymbolTableCollection &symbols,
                          SmallVectorImpl<Operation *> &callers) {
  auto callee = dyn_cast<func::FuncOp>(getTagged(call, symbols));
  if (!callee || callee->hasAttr(kOperatorAttr) ||
      !callee.getBody().hasOneBlock() || llvm::is_contained(callers, callee))
    return;
  IRRewriter rewriter(call);
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  SmallVector<func::CallOp> nested;
  for (Operation &op : callee.front().without_terminator())
    if (auto copy = dyn_cast<func::CallOp>(rewriter.clone(op, mapping)))
      nested.push_back(copy);
  rewriter.replaceOp(
      call, llvm::map_to_vector(callee.front().back().getOperands(),
                                [&](Value v) { return mapping.lookup(v); }));
  callers.push_back(callee);
  for (func::CallOp next : nested)
    inlineIfPlain(next, symbols, callers);
  callers.pop_back();
}

void mx::dataflow::inlinePlainCalls(func::FuncOp function) {
  SymbolTableCollection symbols;
  SmallVector<Operation *> callers = {function};
  for (func::CallOp call : llvm::to_vector(function.getOps<func::CallOp>()))
    inlineIfPlain(call, symbols, callers);
}

void mx::dataflow::eraseDeadOps(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

static bool hasTensorResult(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
}

bool mx::dataflow::isFree(OperatorOp op) {
  return llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
    return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp,
               tensor::DimOp>(inner) ||
           (inner.getNumRegions() == 0 && isMemoryEffectFree(&inner) &&
            !hasTensorResult(&inner) &&
            llvm::none_of(inner.getOperandTypes(), llvm::IsaPred<ShapedType>));
  });
}

StringRef mx::dataflow::getNodeName(Operation *op) {
  auto name = op->getLoc()->findInstanceOf<NameLoc>();
  return name ? name.getName().getValue() : "";
}

/// Returns whether `op` pads, or spreads constants over a tensor of any size.
static bool isPreparation(Operation *op, const Weights &weights) {
  auto spread = dyn_cast<linalg::LinalgOp>(op);
  if (!spread)
    return isa<tensor::PadOp>(op);
  return op->getNumResults() == 1 &&
         spread.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>() &&
         llvm::all_of(spread.getDpsInputs(),
                      [&](Value input) { return weights.contains(input); });
}

/// Source nodes may have come to share a padded input or the first value of a
/// sum. Each gets its own again, or one would seem to depend on another.
static void unsharePreparations(Block &body, const Weights &weights) {
  for (Operation &op : body) {
    auto isOwn = [&](Operation *user) { return user->getLoc() == op.getLoc(); };
    if (weights.contains(&op) || !isPreparation(&op, weights) ||
        llvm::none_of(op.getUsers(), isOwn))
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(op.getUses())) {
      Operation *user = use.getOwner();
      if (isOwn(user) || user->getBlock() != &body ||
          user->hasTrait<OpTrait::IsTerminator>() || isa<PackOp>(user))
        continue;
      Operation *copy = OpBuilder(user).clone(op);
      copy->setLoc(user->getLoc());
      use.set(copy->getResult(0));
    }
  }
}

namespace {

class OperatorFormer {
public:
  explicit OperatorFormer(const Weights &weights) : weights(weights) {}

  /// Adds the next op of the body.
  void add(Operation *op) {
    Operation *tagged = getTagged(op, symbols);
    auto kind = tagged->getAttrOfType<StringAttr>(kOperatorAttr);
    // The ops of one source node are consecutive and share its location.
    if (!run.empty() &&
        (op->getLoc() != run.back()->getLoc() ||
         isa<UnknownLoc>(op->getLoc()) || (kind && runKind && kind != runKind)))
      finishRun();
    run.push_back(op);
    if (kind) {
      runKind = kind;
      runParameters = tagged->getAttrOfType<DictionaryAttr>(kAttributesAttr);
    }
  }

  /// Sizes and checks that only precede the node's tensors stay apart from it,
  /// so that the host can compute them for a device.
  void finishRun() {
    if (separateCalls())
      return;
    SetVector<Operation *> members;
    auto isMember = [&](Value value) {
      return members.contains(value.getDefiningOp());
    };
    bool pastBarrier = false;
    for (Operation *op : run) {
      if (runKind && (pastBarrier || hasTensorResult(op) ||
                      getTagged(op, symbols)->hasAttr(kOperatorAttr) ||
                      llvm::any_of(getUsedValues(op), isMember))) {
        members.insert(op);
        pastBarrier |= isBarrier(op);
      } else {
        singles.push_back(op);
      }
    }
    if (!members.empty())
      nodes.push_back({members.takeVector(), runKind, runParameters});
    run.clear();
    runKind = nullptr;
  }

  void encloseAll() {
    for (const Node &node : nodes)
      encloseWithCopies(node.ops, node.kind).setParametersAttr(node.parameters);
    for (Operation *op : singles)
      encloseWithCopies(op, op->getName().getStringRef());
  }

private:
  /// Each call of a tagged function is an operator of its own, as each
  /// direction of a recurrence is. The ops around the calls go by their MLIR
  /// names.
  bool separateCalls() {
    auto isCall = [&](Operation *op) {
      Operation *tagged = getTagged(op, symbols);
      return tagged != op && tagged->hasAttr(kOperatorAttr);
    };
    if (llvm::none_of(run, isCall))
      return false;
    for (Operation *op : std::exchange(run, {})) {
      if (!isCall(op)) {
        op->removeAttr(kOperatorAttr);
        op->removeAttr(kAttributesAttr);
        singles.push_back(op);
        continue;
      }
      Operation *callee = getTagged(op, symbols);
      nodes.push_back({{op},
                       callee->getAttrOfType<StringAttr>(kOperatorAttr),
                       callee->getAttrOfType<DictionaryAttr>(kAttributesAttr)});
    }
    runKind = nullptr;
    return true;
  }

  OperatorOp encloseWithCopies(ArrayRef<Operation *> ops, StringRef kind) {
    SmallVector<Operation *> all;
    IRMapping copies;
    for (Operation *op : ops)
      appendWithCopies(op, copies, all);
    return encloseOperator(all, kind);
  }

  /// Appends `op`, after its own copies of the repeated ops that it uses.
  void appendWithCopies(Operation *op, IRMapping &copies,
                        SmallVectorImpl<Operation *> &all) {
    for (Value value : getUsedValues(op))
      if (Operation *source = value.getDefiningOp();
          source && !copies.contains(value) && weights.isRepeated(source)) {
        Operation *copy = OpBuilder(op).clone(*source);
        appendWithCopies(copy, copies, all);
        copies.map(source->getResults(), copy->getResults());
      }
    op->walk([&](Operation *user) {
      for (OpOperand &use : user->getOpOperands())
        use.set(copies.lookupOrDefault(use.get()));
    });
    all.push_back(op);
  }

  struct Node {
    SmallVector<Operation *, 0> ops;
    StringAttr kind;
    DictionaryAttr parameters;
  };

  const Weights &weights;
  SymbolTableCollection symbols;
  SmallVector<Operation *> run;
  StringAttr runKind;
  DictionaryAttr runParameters;
  std::vector<Node> nodes;
  SmallVector<Operation *> singles;
};

} // namespace

void mx::dataflow::formOperators(Block &body, const Weights &weights) {
  unsharePreparations(body, weights);
  OperatorFormer former(weights);
  SmallVector<Operation *> constants, empties;
  for (Operation &op : body.without_terminator()) {
    if (weights.contains(&op) || isa<UnpackOp>(op))
      constants.push_back(&op);
    else if (isa<tensor::EmptyOp>(op))
      empties.push_back(&op);
    else if (!isa<PackOp>(op))
      former.add(&op);
  }
  former.finishRun();
  for (Operation *op : llvm::reverse(constants))
    op->moveBefore(&body, body.begin());
  former.encloseAll();

  // Every operator has its own copy, so only the function's results are left.
  for (Operation *op : empties) {
    if (op->use_empty())
      op->erase();
    else
      encloseOperator(op, op->getName().getStringRef());
  }
}
