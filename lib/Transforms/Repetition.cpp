//===- Repetition.cpp - Steps that a trace has unrolled -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Repetition.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

using namespace mlir;
using namespace mlir::mx;

/// How far back an op's fingerprint may look, and how many groups are tried at
/// each depth. Each try visits the whole block.
static constexpr int kMaxDepth = 8;
static constexpr size_t kMaxTries = 6;

using Step = SmallVector<Operation *>;

SmallVector<Value> mx::getInputs(Operation *op) {
  SmallVector<Value> inputs(op->getOperands());
  visitUsedValuesDefinedAbove(
      op->getRegions(), [&](OpOperand *use) { inputs.push_back(use->get()); });
  return inputs;
}

/// Whether two ops do the same to their inputs, but for a slice's offsets.
static bool isAlike(Operation *a, Operation *b) {
  if (a->getName() != b->getName() ||
      a->getResultTypes() != b->getResultTypes() ||
      a->getOperandTypes() != b->getOperandTypes())
    return false;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(a)) {
    auto other = cast<tensor::ExtractSliceOp>(b);
    return slice.getStaticSizes() == other.getStaticSizes() &&
           slice.getStaticStrides() == other.getStaticStrides() &&
           llvm::equal(
               llvm::map_range(slice.getStaticOffsets(), ShapedType::isDynamic),
               llvm::map_range(other.getStaticOffsets(),
                               ShapedType::isDynamic));
  }
  IRMapping inner;
  return OperationEquivalence::isEquivalentTo(
      a, b,
      [&](Value x, Value y) {
        return success(inner.contains(x)
                           ? inner.lookup(x) == y
                           : !b->isAncestor(y.getParentBlock()->getParentOp()));
      },
      [&](Value x, Value y) { inner.map(x, y); },
      OperationEquivalence::IgnoreLocations);
}

namespace {
/// Where an op of a step takes one of its inputs from.
struct Source {
  enum { ThisStep, LastStep, Outside } kind;
  unsigned position;
  /// The input in the step that serves as the pattern.
  Value value;
};

/// Matches the steps that end in each of a series of ops.
class Matcher {
public:
  explicit Matcher(ArrayRef<Operation *> ends)
      : ends(ends), middle(ends.size() / 2) {}

  std::optional<Repetition> run() {
    // A step is what its last op needs, and no earlier one does.
    Step before;
    for (Operation *end : ends.take_front(middle + 1))
      before = std::exchange(pattern, collect(end));
    if (pattern.empty() || before.size() != pattern.size() ||
        !llvm::all_of(pattern, isMemoryEffectFree))
      return std::nullopt;
    classifyInputs(before);

    std::optional<Match> centre = match(middle);
    if (!centre)
      return std::nullopt;
    Match first = *centre;
    std::deque<Step> steps = {first.ops};
    auto extend = [&](size_t index, bool isEarlier) {
      std::optional<Match> found = match(index);
      if (!found || !(isEarlier ? follows(first, found->ops)
                                : follows(*found, steps.back())))
        return false;
      steps.insert(isEarlier ? steps.begin() : steps.end(), found->ops);
      if (isEarlier)
        first = *found;
      return true;
    };
    for (size_t index = middle; index-- > 0 && extend(index, true);)
      ;
    for (size_t index = middle + 1;
         index < ends.size() && extend(index, false);)
      ++index;

    Repetition repetition{{steps.begin(), steps.end()}, {}};
    for (auto [place, start] : first.taken)
      repetition.carried.push_back({place.first, place.second, start});
    return repetition;
  }

private:
  /// The ops of a step, and what it takes for each result of the last.
  struct Match {
    Step ops;
    llvm::MapVector<std::pair<unsigned, unsigned>, Value> taken;
  };

  /// Returns the unseen ops that `end` depends on, each after its inputs.
  Step collect(Operation *end) {
    Step step;
    SmallVector<std::pair<Operation *, bool>> pending = {{end, false}};
    while (!pending.empty()) {
      auto [op, isReady] = pending.pop_back_val();
      if (isReady)
        step.push_back(op);
      if (isReady || !op || op->getBlock() != end->getBlock() ||
          !seen.insert(op).second)
        continue;
      pending.emplace_back(op, true);
      for (Value input : getInputs(op))
        pending.emplace_back(input.getDefiningOp(), false);
    }
    return step;
  }

  void classifyInputs(const Step &before) {
    DenseMap<Operation *, Source> known;
    for (unsigned position : llvm::seq(pattern.size())) {
      known[pattern[position]] = {Source::ThisStep, position};
      known[before[position]] = {Source::LastStep, position};
    }
    for (Operation *op : pattern)
      sources.push_back(llvm::map_to_vector(getInputs(op), [&](Value input) {
        Source source =
            known.lookup_or(input.getDefiningOp(), Source{Source::Outside});
        source.value = input;
        if (source.kind == Source::Outside)
          invariants.insert(input.getDefiningOp());
        return source;
      }));
    previous = before;
  }

  static bool follows(const Match &match, const Step &last) {
    return llvm::all_of(match.taken, [&](const auto &entry) {
      return entry.second ==
             last[entry.first.first]->getResult(entry.first.second);
    });
  }

  bool advancesEvenly(Operation *op, unsigned position, size_t index) const {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
    auto last = dyn_cast<tensor::ExtractSliceOp>(previous[position]);
    if (!slice)
      return true;
    auto model = cast<tensor::ExtractSliceOp>(pattern[position]);
    return last && isAlike(last, model) &&
           llvm::all_of(llvm::zip_equal(slice.getStaticOffsets(),
                                        model.getStaticOffsets(),
                                        last.getStaticOffsets()),
                        [&](auto offsets) {
                          auto [own, at, prior] = offsets;
                          return own ==
                                 at + (at - prior) * int64_t(index - middle);
                        });
  }

  /// Walks back from an end, beside the pattern. No op is in two steps.
  std::optional<Match> match(size_t index) {
    Match found{Step(pattern.size()), {}};
    found.ops.back() = ends[index];
    for (unsigned position : llvm::reverse(llvm::seq(pattern.size()))) {
      Operation *op = found.ops[position];
      if (!op || op->getBlock() != ends[index]->getBlock() ||
          !used.insert(op).second || !isAlike(op, pattern[position]) ||
          !advancesEvenly(op, position, index))
        return std::nullopt;
      for (auto [input, source] :
           llvm::zip_equal(getInputs(op), sources[position]))
        if (!bind(found, input, source))
          return std::nullopt;
    }
    // What the loop is given cannot be computed in it.
    auto isOwn = [&](Value value) {
      return llvm::is_contained(found.ops, value.getDefiningOp());
    };
    if (llvm::any_of(llvm::make_second_range(found.taken), isOwn) ||
        llvm::any_of(found.ops,
                     [&](Operation *op) { return invariants.contains(op); }))
      return std::nullopt;
    return found;
  }

  static bool bind(Match &found, Value input, const Source &source) {
    if (source.kind == Source::Outside ||
        input.getType() != source.value.getType())
      return input == source.value;
    unsigned result = cast<OpResult>(source.value).getResultNumber();
    if (source.kind == Source::LastStep)
      return found.taken.try_emplace({source.position, result}, input)
                 .first->second == input;
    Operation *&op = found.ops[source.position];
    op = op ? op : input.getDefiningOp();
    return op && result < op->getNumResults() && input == op->getResult(result);
  }

  ArrayRef<Operation *> ends;
  size_t middle;
  /// The step in the middle, and the one before it.
  Step pattern, previous;
  SmallVector<SmallVector<Source>> sources;
  DenseSet<Operation *> seen, used, invariants;
};
} // namespace

bool mx::findRepetition(Block &block, size_t minSteps,
                        function_ref<bool(const Repetition &)> accept) {
  // Ops with equal fingerprints may be the ends of steps. Each round refines
  // them by those of their inputs. The numbers follow the ops' order, and no
  // address.
  DenseMap<Operation *, unsigned> prints;
  for (int depth = 0; depth <= kMaxDepth; ++depth) {
    llvm::MapVector<llvm::hash_code, Step> groups;
    for (Operation &op : llvm::reverse(block.without_terminator())) {
      llvm::hash_code hash = llvm::hash_combine(
          op.getName(), llvm::hash_combine_range(op.getResultTypes()));
      for (Value input :
           op.getOperands().take_front(depth ? op.getNumOperands() : 0)) {
        Operation *source = input.getDefiningOp();
        hash =
            source && source->getNumOperands() && source->getBlock() == &block
                ? llvm::hash_combine(hash, prints.lookup(source))
                : llvm::hash_combine(hash, input);
      }
      op.walk([&](Operation *inner) {
        hash = llvm::hash_combine(hash, inner->getName());
      });
      groups[hash].push_back(&op);
    }
    size_t tries = 0;
    for (auto [number, group] :
         llvm::enumerate(llvm::make_second_range(groups))) {
      for (Operation *op : group)
        prints[op] = number;
      if (group.size() < minSteps || ++tries > kMaxTries)
        continue;
      std::reverse(group.begin(), group.end());
      std::optional<Repetition> found = Matcher(group).run();
      if (found && found->steps.size() >= minSteps && !found->carried.empty() &&
          accept(*found))
        return true;
    }
    if (tries == 0)
      break;
  }
  return false;
}
