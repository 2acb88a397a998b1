//===- RerollLoops.cpp - Loops from unrolled steps ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Transforms/Passes.h"

#include "Repetition.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::mx {
#define GEN_PASS_DEF_REROLLLOOPS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

namespace {

/// A tensor that gathers one result of every step, for the ops after the loop.
struct Stack {
  unsigned position, result;
  /// The sizes of one step's result.
  SmallVector<OpFoldResult> sizes;
  /// Results are joined as a concatenation joins them, or else along a new
  /// axis.
  std::optional<int64_t> axis;
  bool isReversed = false;
};

class Reroller {
public:
  explicit Reroller(const Repetition &repetition)
      : repetition(repetition), first(repetition.steps.front()),
        count(repetition.steps.size()), last(repetition.steps.back().back()),
        b(last->getLoc(), last) {
    for (ArrayRef<Operation *> step : repetition.steps)
      for (Operation *op : step) {
        inside.insert(op);
        last = last->isBeforeInBlock(op) ? op : last;
      }
    b.setInsertionPointAfter(last);
  }

  /// Returns whether the steps could be replaced.
  bool run() {
    if (!findDependents() || !planStacks())
      return false;
    scf::ForOp loop = buildLoop();
    b.setInsertionPointAfter(loop);
    for (auto [stack, whole] :
         llvm::zip_equal(stacks, loop.getResults().take_back(stacks.size())))
      unstack(stack, whole);
    for (auto [value, result] :
         llvm::zip(repetition.carried, loop.getResults()))
      replace(repetition.getValue(count - 1, value.position, value.result),
              result);
    for (Operation *op : dependents)
      op->moveBefore(loop->getBlock(), b.getInsertionPoint());
    for (ArrayRef<Operation *> step : llvm::reverse(repetition.steps))
      for (Operation *op : llvm::reverse(step))
        op->erase();
    return true;
  }

private:
  bool isOutside(OpOperand &use) const {
    return !inside.contains(
        last->getBlock()->findAncestorOpInBlock(*use.getOwner()));
  }

  bool isUsedOutside(Value value) const {
    return llvm::any_of(value.getUses(),
                        [&](OpOperand &use) { return isOutside(use); });
  }

  void replace(Value from, Value to) {
    from.replaceUsesWithIf(to, [&](OpOperand &use) { return isOutside(use); });
  }

  /// Finds the ops among the steps that must follow the loop, which takes the
  /// place of the last. Fails if the loop needs one, or its own results.
  bool findDependents() {
    auto isLate = [&](Value value) {
      return inside.contains(value.getDefiningOp()) ||
             dependents.contains(value.getDefiningOp());
    };
    for (Operation &op :
         llvm::make_range(last->getBlock()->begin(), last->getIterator()))
      if (!inside.contains(&op) && llvm::any_of(getInputs(&op), isLate))
        dependents.insert(&op);
    return llvm::all_of(dependents, isMemoryEffectFree) &&
           llvm::none_of(first, [&](Operation *op) {
             return llvm::any_of(getInputs(op), [&](Value input) {
               return isLate(input) &&
                      !llvm::is_contained(first, input.getDefiningOp());
             });
           });
  }

  /// Returns a size of a step's tensor, if it is the same in every step.
  OpFoldResult findSize(Value value, int64_t dim) {
    auto type = cast<RankedTensorType>(value.getType());
    Operation *op = value.getDefiningOp();
    if (!type.isDynamicDim(dim))
      return b.getIndexAttr(type.getDimSize(dim));
    Value size;
    if (auto producer = dyn_cast_or_null<DestinationStyleOpInterface>(op))
      return findSize(producer.getTiedOpOperand(cast<OpResult>(value))->get(),
                      dim);
    if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op))
      size = empty.getDynamicSize(dim);
    if (auto expand = dyn_cast_or_null<tensor::ExpandShapeOp>(op))
      size = cast<Value>(expand.getMixedOutputShape()[dim]);
    return size && !inside.contains(size.getDefiningOp()) ? size
                                                          : OpFoldResult();
  }

  SmallVector<Value> getValues(const Stack &stack) const {
    return llvm::map_to_vector(llvm::seq(count), [&](int64_t index) {
      return repetition.getValue(stack.isReversed ? count - 1 - index : index,
                                 stack.position, stack.result);
    });
  }

  /// Returns where `concat` has all of `values` in a row, or its number of
  /// inputs.
  static size_t findRun(tensor::ConcatOp concat, ArrayRef<Value> values) {
    OperandRange inputs = concat.getInputs();
    return std::search(inputs.begin(), inputs.end(), values.begin(),
                       values.end()) -
           inputs.begin();
  }

  void chooseLayout(Stack &stack) const {
    for (Operation *user : getValues(stack).front().getUsers())
      for (bool isReversed : {true, false}) {
        auto concat = dyn_cast<tensor::ConcatOp>(user);
        stack.isReversed = isReversed;
        if (concat && isa<Attribute>(stack.sizes[concat.getDim()]) &&
            findRun(concat, getValues(stack)) < concat.getNumOperands()) {
          stack.axis = concat.getDim();
          return;
        }
      }
  }

  bool planStacks() {
    for (auto [position, op] : llvm::enumerate(first))
      for (OpResult result : op->getResults()) {
        Stack stack{unsigned(position), result.getResultNumber()};
        SmallVector<Value> values = getValues(stack);
        bool isCarried =
            llvm::any_of(repetition.carried, [&](const auto &value) {
              return value.position == stack.position &&
                     value.result == stack.result;
            });
        if (llvm::none_of(ArrayRef(values).drop_back(isCarried),
                          [&](Value value) { return isUsedOutside(value); }))
          continue;
        auto type = dyn_cast<RankedTensorType>(result.getType());
        if (!type)
          return false;
        for (int64_t dim : llvm::seq(type.getRank()))
          if (!stack.sizes.emplace_back(findSize(values.back(), dim)))
            return false;
        chooseLayout(stack);
        stacks.push_back(stack);
      }
    return true;
  }

  OpFoldResult advance(OpFoldResult index, int64_t start, int64_t stride) {
    return affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), b.getAffineDimExpr(0) * stride + start, {index});
  }

  struct Slice {
    SmallVector<OpFoldResult> offsets, sizes, strides;
  };

  /// Returns the place of a step's result in its stack.
  Slice getSlice(const Stack &stack, OpFoldResult step) {
    SmallVector<OpFoldResult> sizes = stack.sizes;
    if (!stack.axis)
      sizes.insert(sizes.begin(), b.getIndexAttr(1));
    Slice slice{{sizes.size(), b.getIndexAttr(0)},
                sizes,
                {sizes.size(), b.getIndexAttr(1)}};
    int64_t axis = stack.axis.value_or(0),
            size = *getConstantIntValue(sizes[axis]);
    slice.offsets[axis] = stack.isReversed
                              ? advance(step, (count - 1) * size, -size)
                              : advance(step, 0, size);
    return slice;
  }

  Value buildEmpty(const Stack &stack) {
    SmallVector<OpFoldResult> sizes = getSlice(stack, b.getIndexAttr(0)).sizes;
    OpFoldResult &length = sizes[stack.axis.value_or(0)];
    length = advance(length, 0, count);
    return tensor::EmptyOp::create(
        b, sizes,
        getElementTypeOrSelf(first[stack.position]->getResult(stack.result)));
  }

  /// Copies an op of the second step, whose inputs tell the carried from the
  /// rest.
  void copy(unsigned position, Value step, IRMapping &copies) {
    Operation *op = b.clone(*repetition.steps[1][position], copies);
    auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
    if (!slice)
      return;
    SmallVector<OpFoldResult> offsets = slice.getMixedOffsets();
    for (auto [offset, start, next] : llvm::zip_equal(
             offsets,
             cast<tensor::ExtractSliceOp>(first[position]).getStaticOffsets(),
             slice.getStaticOffsets()))
      if (start != next)
        offset = advance(step, start, next - start);
    copies.map(repetition.getValue(1, position, 0),
               tensor::ExtractSliceOp::create(
                   b, slice.getLoc(), slice.getType(), slice.getSource(),
                   offsets, slice.getMixedSizes(), slice.getMixedStrides()));
    slice.erase();
  }

  scf::ForOp buildLoop() {
    auto starts = llvm::map_to_vector(
        repetition.carried, [](const auto &value) { return value.start; });
    for (const Stack &stack : stacks)
      starts.push_back(buildEmpty(stack));
    auto bounds = llvm::map_to_vector(
        ArrayRef<int64_t>{0, count, 1}, [&](int64_t value) -> Value {
          return arith::ConstantIndexOp::create(b, value);
        });
    auto loop = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], starts);
    b.setInsertionPointToStart(loop.getBody());
    IRMapping copies;
    for (auto [value, argument] :
         llvm::zip(repetition.carried, loop.getRegionIterArgs()))
      copies.map(repetition.getValue(0, value.position, value.result),
                 argument);
    for (unsigned position : llvm::seq(first.size()))
      copy(position, loop.getInductionVar(), copies);

    auto getCopy = [&](const auto &place) {
      return copies.lookup(
          repetition.getValue(1, place.position, place.result));
    };
    SmallVector<Value> next = llvm::map_to_vector(repetition.carried, getCopy);
    for (const Stack &stack : stacks) {
      auto [offsets, sizes, strides] = getSlice(stack, loop.getInductionVar());
      next.push_back(tensor::InsertSliceOp::create(
          b, getCopy(stack), loop.getRegionIterArg(next.size()), offsets, sizes,
          strides));
    }
    scf::YieldOp::create(b, next);
    return loop;
  }

  void unstack(const Stack &stack, Value whole) {
    SmallVector<Value> values = getValues(stack);
    for (Operation *user : llvm::to_vector(values.front().getUsers()))
      if (auto concat = dyn_cast<tensor::ConcatOp>(user);
          concat && stack.axis == int64_t(concat.getDim()))
        if (size_t start = findRun(concat, values);
            start < concat.getNumOperands())
          concat.getInputsMutable().slice(start, count).assign(whole);
    for (int64_t step : llvm::seq(count)) {
      Value value = repetition.getValue(step, stack.position, stack.result);
      if (!isUsedOutside(value))
        continue;
      auto [offsets, sizes, strides] = getSlice(stack, b.getIndexAttr(step));
      replace(value, tensor::ExtractSliceOp::create(
                         b, cast<RankedTensorType>(value.getType()), whole,
                         offsets, sizes, strides));
    }
  }

  const Repetition &repetition;
  ArrayRef<Operation *> first;
  int64_t count;
  Operation *last;
  ImplicitLocOpBuilder b;
  DenseSet<Operation *> inside;
  llvm::SetVector<Operation *> dependents;
  SmallVector<Stack> stacks;
};

struct RerollLoops : mx::impl::RerollLoopsBase<RerollLoops> {
  using Base::Base;

  void runOnOperation() override {
    // Steps without a sum are better fused into one kernel.
    auto reroll = [](const Repetition &repetition) {
      return llvm::any_of(repetition.steps.front(),
                          [](Operation *op) {
                            auto structured = dyn_cast<linalg::LinalgOp>(op);
                            return structured &&
                                   structured.getNumReductionLoops() > 0;
                          }) &&
             Reroller(repetition).run();
    };
    size_t least = std::max<size_t>(minSteps, 3);
    getOperation().walk([&](Block *block) {
      while (llvm::hasNItemsOrMore(*block, least) &&
             findRepetition(*block, least, reroll))
        ;
    });
  }
};

} // namespace
