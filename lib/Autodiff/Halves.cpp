//===- Halves.cpp - The two halves of an adjoint --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The backward half is whatever depends on the seeds. Of the other values that
// it reads, it computes the cheap ones again from the inputs, and the forward
// half returns the rest. Both halves find the same cut in the same function.

#include "Arithmetic.h"
#include "Loops.h"
#include "Residuals.h"

#include "mx/Support/Builders.h"
#include "mx/Support/Signature.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

namespace {
struct Cut {
  Cut(func::FuncOp adjoint, unsigned numInputs, unsigned numOutputs);

  /// The ops that depend on the seeds.
  DenseSet<Operation *> backward;
  /// What the backward half can have without heavy work.
  DenseSet<Value> available;
  SmallVector<Value> saved;
};
} // namespace

static SmallVector<Value> getAllOperands(Operation &op) {
  SmallVector<Value> operands;
  op.walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (operand.getParentBlock() == op.getBlock())
        operands.push_back(operand);
  });
  return operands;
}

Cut::Cut(func::FuncOp adjoint, unsigned numInputs, unsigned numOutputs) {
  Block &body = adjoint.front();
  DenseSet<Value> seeded(body.args_begin() + numInputs, body.args_end());
  DenseSet<Value> needed(
      llvm::from_range,
      body.getTerminator()->getOperands().drop_front(numOutputs));
  for (Operation &op : body.without_terminator()) {
    SmallVector<Value> operands = getAllOperands(op);
    if (llvm::none_of(operands, [&](Value x) { return seeded.contains(x); }))
      continue;
    backward.insert(&op);
    seeded.insert_range(op.getResults());
    needed.insert_range(operands);
  }
  // A view of a tape is taken again, rather than copied.
  for (Operation &op : llvm::reverse(body))
    if (isa<tensor::CastOp, tensor::ExtractSliceOp>(op) &&
        needed.contains(op.getResult(0)) &&
        isa_and_nonnull<scf::ForOp, tensor::CastOp, tensor::ExtractSliceOp>(
            op.getOperand(0).getDefiningOp()))
      needed.insert(op.getOperand(0));

  available.insert_range(body.getArguments().take_front(numInputs));
  saved = chooseStored(
      body, available,
      [&](Value x) { return needed.contains(x) && !seeded.contains(x); },
      [](Value) { return true; });
}

/// Returns the tensor type in which a value crosses from one half to the other.
static RankedTensorType getSavedType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    tensor = RankedTensorType::get({}, type);
  return tensor.getElementType().isIndex()
             ? tensor.clone(IntegerType::get(type.getContext(), 64))
             : tensor;
}

/// Converts a value to its saved type, or back.
static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (!isa<TensorType>(value.getType()))
    value = tensor::FromElementsOp::create(
        b, RankedTensorType::get({}, value.getType()), value);
  Type element = getElementTypeOrSelf(type);
  if (getElementTypeOrSelf(value) != element)
    value = buildMap(b, value, [&](ImplicitLocOpBuilder &b, ValueRange in) {
      return arith::IndexCastOp::create(b, element, in[0]);
    });
  if (!isa<TensorType>(type))
    return tensor::ExtractOp::create(b, value, ValueRange());
  return castTo(b, type, value);
}

static DictionaryAttr getSavedName(Builder &b, size_t number) {
  return b.getDictionaryAttr(
      b.getNamedAttr(kNameAttr, b.getStringAttr("saved_" + Twine(number))));
}

static void eraseResults(func::FuncOp function, unsigned begin, unsigned end) {
  BitVector erased(function.getNumResults());
  erased.set(begin, end);
  function.front().getTerminator()->eraseOperands(erased);
  (void)function.eraseResults(erased);
}

/// Erases the ops without uses, last first, if they are not `kept`.
static void eraseUnused(Block &body, function_ref<bool(Operation &)> isKept) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(body))))
    if (op.use_empty() && !isKept(op))
      op.erase();
}

void autodiff::keepForwardHalf(func::FuncOp adjoint, unsigned numInputs,
                               unsigned numOutputs) {
  Cut cut(adjoint, numInputs, numOutputs);
  auto exit = cast<func::ReturnOp>(adjoint.front().getTerminator());
  ImplicitLocOpBuilder b(adjoint.getLoc(), exit);
  eraseResults(adjoint, numOutputs, adjoint.getNumResults());
  for (auto [number, value] : llvm::enumerate(cut.saved)) {
    Type type = getSavedType(value.getType());
    exit.getOperandsMutable().append(convert(b, value, type));
    (void)adjoint.insertResult(adjoint.getNumResults(), type,
                               getSavedName(b, number));
  }
  eraseUnused(adjoint.front(),
              [&](Operation &op) { return !cut.backward.contains(&op); });
  BitVector seeds(adjoint.getNumArguments());
  (void)adjoint.eraseArguments(seeds.set(numInputs, seeds.size()));
}

void autodiff::keepBackwardHalf(func::FuncOp adjoint, unsigned numInputs,
                                unsigned numOutputs) {
  Cut cut(adjoint, numInputs, numOutputs);
  Block &body = adjoint.front();
  eraseResults(adjoint, 0, numOutputs);
  // The checks of the inputs are made again, wherever that is cheap.
  DenseSet<Operation *> kept = cut.backward;
  for (Operation &op : body)
    if (!op.getNumResults() && llvm::all_of(getAllOperands(op), [&](Value x) {
          return cut.available.contains(x);
        }))
      kept.insert(&op);

  // Sizes are traced before any value is cut off from its producer.
  ImplicitLocOpBuilder b(adjoint.getLoc(), body.getTerminator());
  SmallVector<SmallVector<OpFoldResult>> sizes;
  for (Value value : cut.saved)
    sizes.push_back(isa<TensorType>(value.getType())
                        ? getSizes(b, value)
                        : SmallVector<OpFoldResult>());

  SmallVector<Value> replacements;
  for (auto [number, value] : llvm::enumerate(cut.saved)) {
    (void)adjoint.insertArgument(numInputs + number,
                                 getSavedType(value.getType()),
                                 getSavedName(b, number), value.getLoc());
    Value argument = adjoint.getArgument(numInputs + number);
    b.setInsertionPointAfterValue(value);
    for (auto [dim, size] : llvm::enumerate(sizes[number]))
      if (auto known = dyn_cast<Value>(size);
          known &&
          (!cut.available.contains(known) ||
           (known.getDefiningOp() &&
            !known.getDefiningOp()->isBeforeInBlock(value.getDefiningOp()))))
        size = getSize(b, argument, dim);
    Operation *next = &*b.getInsertionPoint();
    argument = requireSizes(b, argument, sizes[number],
                            "input 'saved_" + Twine(number) +
                                "' is not from a forward pass on these inputs");
    replacements.push_back(convert(b, argument, value.getType()));
    for (Operation *op = value.getDefiningOp()->getNextNode(); op != next;
         op = op->getNextNode())
      kept.insert(op);
  }
  for (auto [value, replacement] : llvm::zip_equal(cut.saved, replacements))
    value.replaceAllUsesWith(replacement);
  eraseUnused(body, [&](Operation &op) { return kept.contains(&op); });
}
