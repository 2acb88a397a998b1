//===- StripChain.cpp - The ops that share their strips -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A chain grows backwards from its root, latest op first, so all the users of a
// tensor have been seen by the time that it is considered. Each op that joins
// saves the traffic of its result, and widens the halo of those before it.
//
//===----------------------------------------------------------------------===//

#include "StripChain.h"

#include "Convolution.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Loops.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"

#include <map>

using namespace mlir;
using namespace mlir::mx;

/// Bounds the search from each root.
static constexpr size_t kMaxLinks = 256;
/// A longer chain needs less memory, so it may cost this much more of its work.
static constexpr double kTolerance = 0.02;

bool mx::isUniform(Value tensor, unsigned dim) {
  Operation *op = tensor.getDefiningOp();
  if (!getViewSource(tensor))
    return isa_and_nonnull<tensor::EmptyOp>(op);
  std::optional<SmallVector<Window>> windows = getWindows(op, dim);
  return windows && llvm::all_of(*windows, [](const Window &window) {
           return window.isIdentity() &&
                  isUniform(window.operand->get(), window.dim);
         });
}

bool mx::isWidening(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || generic.getNumReductionLoops() || !generic.getNumDpsInputs())
    return false;
  return getElementTypeOrSelf(op->getResult(0)).isInteger(32) &&
         getElementTypeOrSelf(op->getOperand(0)).isInteger(8);
}

/// Returns whether a kernel that reads the result of `op` can read its operand
/// instead.
static bool isReadThrough(Operation *op) {
  return getViewSource(op->getResult(0)) || isWidening(op);
}

/// Estimates the elements of `value`, or those at one index of `skipped`.
static double countElements(Value value, std::optional<unsigned> skipped = {}) {
  double count = 1;
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (auto [dim, size] : llvm::enumerate(type.getShape()))
      if (dim != skipped && (dim || ShapedType::isStatic(size)))
        count *= estimateLength(size);
  return count;
}

/// Estimates the operations that one element of a result takes.
static double estimateWork(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return 1;
  double work = std::max<int64_t>(countOperations(*generic.getBody()), 1);
  for (auto [size, kind] : llvm::zip_equal(getStaticLoopSizes(generic),
                                           generic.getIteratorTypesArray()))
    if (kind == utils::IteratorType::reduction)
      work *= estimateLength(size);
  return work;
}

static bool isReduction(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic && generic.getNumReductionLoops();
}

/// Returns whether `op` only arranges its operands in memory.
static bool isArrangement(Operation *op) {
  return !isa<linalg::GenericOp>(op) && !getViewSource(op->getResult(0));
}

namespace {

/// What the links so far need of a tensor.
struct Demand {
  unsigned dim = 0;
  double scale = 1, halo = 0;
  /// How many of its uses are windows along `dim`.
  unsigned uses = 0;
  /// Whether a reduction reads it, so that it must be stored.
  bool isStored = false;
  /// The elements that a column reads of it.
  double traffic = 0;
};

class ChainFinder {
public:
  ChainFinder(const ConstantOps &constants, Block *block)
      : constants(constants), block(block) {}

  std::optional<StripChain> run(Operation *root, unsigned dim, bool isGreedy) {
    std::optional<SmallVector<Window>> windows = findWindows(root, dim);
    if (!windows)
      return std::nullopt;
    traffic = countElements(root->getResult(0), dim);
    add(root, {.dim = dim}, std::move(*windows));
    while (!pending.empty() && chain.links.size() < kMaxLinks) {
      auto next = pending.extract(std::prev(pending.end()));
      Operation *op = next.key();
      const Demand &demand = next.mapped();
      if (!op->getResult(0).hasNUses(demand.uses) ||
          !(windows = findWindows(op, demand.dim)))
        continue;
      // Anywhere else, an end would part ops that share a kernel.
      if (!isGreedy && demand.isStored && !isArrangement(op) &&
          !isReadThrough(op))
        considerEnding();
      traffic -= demand.traffic;
      add(op, demand, std::move(*windows));
    }
    considerEnding();
    return std::move(best);
  }

private:
  /// Weights that are cut could not be packed.
  std::optional<SmallVector<Window>> findWindows(Operation *op, unsigned dim) {
    std::optional<SmallVector<Window>> windows = getWindows(op, dim);
    auto isWeights = [&](const Window &window) {
      Value tensor = window.operand->get();
      return constants.contains(tensor) && !isUniform(tensor, window.dim);
    };
    if (windows && isReduction(op) && llvm::any_of(*windows, isWeights))
      return std::nullopt;
    return windows;
  }

  void add(Operation *op, const Demand &demand, SmallVector<Window> windows) {
    bool isFree = isReadThrough(op);
    if (!isFree)
      count(op, demand, windows);
    auto generic = dyn_cast<linalg::GenericOp>(op);
    for (const Window &window : windows)
      request(window, demand,
              isFree ? demand.isStored
                     : !generic || (isReduction(op) &&
                                    generic.isDpsInput(window.operand)));
    chain.links.push_back({op, demand.dim, demand.scale, std::move(windows)});
  }

  /// Adds the costs of an op that is not read through.
  void count(Operation *op, const Demand &demand, ArrayRef<Window> windows) {
    Value result = op->getResult(0);
    double elements = countElements(result, demand.dim);
    double column = elements * estimateWork(op);
    work += column * demand.scale;
    overhead += column * demand.halo + kLeastKernelFlops;
    for (OpOperand &operand : op->getOpOperands())
      if (llvm::none_of(windows, [&](const Window &window) {
            return window.operand == &operand;
          }))
        overhead += kTrafficCost * countElements(operand.get());

    // A convolution may store the transforms of its image and its result.
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!demand.isStored && generic && !Convolution::match(generic))
      return;
    double bytes =
        elements * demand.scale * getElementBytes(getElementTypeOrSelf(result));
    if (bytes > chain.columnBytes) {
      chain.columnBytes = bytes;
      chain.widest = chain.links.size();
    }
  }

  void request(const Window &window, const Demand &user, bool isStored) {
    Value tensor = window.operand->get();
    if (isUniform(tensor, window.dim))
      return;
    int64_t shared = std::max<int64_t>(window.reach + 1 - window.stride, 0);
    chain.hasHalo |= shared > 0;
    Operation *op = tensor.getDefiningOp();
    Demand outside{window.dim};
    Demand &demand = op && op->getBlock() == block &&
                             op->getNumResults() == 1 && !constants.contains(op)
                         ? pending.try_emplace(op, outside).first->second
                         : outside;
    if (demand.dim != window.dim)
      return;
    if (!demand.uses++) {
      demand.scale = user.scale * window.stride / window.divisor;
      demand.traffic = demand.scale * countElements(tensor, window.dim);
      traffic += demand.traffic;
    }
    demand.halo = std::max(demand.halo, (user.halo * window.stride + shared) /
                                            window.divisor);
    demand.isStored |= isStored;
  }

  /// Keeps the chain as it is now, unless a shorter one costs clearly less.
  void considerEnding() {
    if (chain.columnBytes == 0 || work == 0)
      return;
    double width = kStripBytes / (2 * chain.columnBytes);
    double cost = (kTrafficCost * traffic + overhead / width) / work;
    leastCost = std::min(leastCost, cost);
    if (cost > leastCost + kTolerance)
      return;
    chain.leastWidth =
        std::clamp<double>(overhead / (kStripOverhead * work), 1, INT32_MAX);
    best = chain;
  }

  const ConstantOps &constants;
  Block *block;
  StripChain chain;
  std::map<Operation *, Demand, decltype([](Operation *a, Operation *b) {
             return a->isBeforeInBlock(b);
           })>
      pending;
  /// For each column: operations, and elements from and to memory.
  double work = 0, traffic = 0;
  /// For each strip, in operations.
  double overhead = 0;
  std::optional<StripChain> best;
  double leastCost = HUGE_VAL;
};

} // namespace

std::optional<StripChain> StripChain::find(Operation *root, unsigned dim,
                                           const ConstantOps &constants,
                                           bool isGreedy) {
  return ChainFinder(constants, root->getBlock()).run(root, dim, isGreedy);
}
