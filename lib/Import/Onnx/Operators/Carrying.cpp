//===- Carrying.cpp - Carrying ONNX's values round a loop -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A loop carries tensors of fixed rank, so each value is given a form that is
// made of those. It starts with the cheapest. When the body does something that
// the form cannot express, the form is widened and the loop is built again.

#include "Carrying.h"

#include "Branches.h"
#include "LoopBuilder.h"
#include "Stacks.h"

#include <set>

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
struct Form : CarriedValue {
  enum class Kind {
    Tensor,
    /// A tensor whose rank the first pass changes, as Paddle's loops do. Zeros
    /// of the later `type` stand in for it until then.
    Settling,
    /// A sequence that is only added to, at either end. Nothing is carried: the
    /// passes' additions are collected.
    Growing,
    /// A sequence of constant length, whose tensors are carried one by one.
    Fixed,
    /// Any other sequence: a stack with room to grow, its height, and its
    /// lengths along the `ragged` dimensions. An empty one starts as `type`.
    Buffered
  };

  Kind kind;
  bool isOptional;
  RankedTensorType type;
  std::set<int64_t> ragged;
  /// Whether the body needed what a growing sequence holds.
  bool isMissed = false;
  /// Whether the passes add to the front of a growing sequence, and to its end.
  std::array<bool, 2> grows = {};
};

class Carrier {
public:
  Carrier(Node &node, ArrayRef<CarriedValue> carried, BodyFn body);

  FailureOr<LoopResults> build(Expr limit, Expr enters);

private:
  LogicalResult packInit(Form &form, SmallVectorImpl<Value> &tensors);
  OnnxValue unpack(Form &form, ArrayRef<Value> &tensors);
  LogicalResult packNext(Form &form, const OnnxValue &argument, OnnxValue next,
                         TensorIteration &packed);
  LogicalResult packTensor(Form &form, const OnnxValue &argument, Value next,
                           TensorIteration &packed);
  LogicalResult packAdditions(Form &form, ArrayRef<Piece> next,
                              TensorIteration &packed);
  LogicalResult packFixed(Form &form, ArrayRef<Piece> next,
                          TensorIteration &packed);
  LogicalResult packBuffer(Form &form, const Piece &buffer,
                           ArrayRef<Piece> next, TensorIteration &packed);
  void addStack(const Piece &stack, SmallVectorImpl<Value> &tensors);
  FailureOr<Iteration> importPass(Expr pass, const Values &arguments);
  FailureOr<TensorIteration> importPacked(Expr pass, ArrayRef<Value> tensors);
  LoopResults unpackResults(const TensorIteration &finals);
  bool widenAfterFailure();

  /// Gives up the current attempt, for the sake of a form that has changed.
  LogicalResult restart() {
    hasWidened = true;
    return node.refuse();
  }
  InFlightDiagnostic refuse(const Form &form) {
    return node.refuse() << "the carried value '" << form.name << "' ";
  }

  Node &node;
  BodyFn body;
  /// Pieces point into these.
  std::vector<Form> forms;
  SmallVector<Type> scannedTypes;
  bool hasWidened = false;
};
} // namespace

using Kind = Form::Kind;

Carrier::Carrier(Node &node, ArrayRef<CarriedValue> carried, BodyFn body)
    : node(node), body(body) {
  for (const CarriedValue &value : carried)
    forms.push_back({value, value.init.tensor ? Kind::Tensor : Kind::Growing,
                     bool(value.init.presence)});
}

void Carrier::addStack(const Piece &stack, SmallVectorImpl<Value> &tensors) {
  tensors.push_back(stack.tensor);
  tensors.push_back(
      fromElements(node, {}, getHeight(node, stack), node.getI64Type()));
  llvm::append_range(tensors, llvm::make_second_range(stack.lengths));
}

LogicalResult Carrier::packInit(Form &form, SmallVectorImpl<Value> &tensors) {
  const Pieces &pieces = form.init.pieces;
  if (form.isOptional)
    tensors.push_back(getPresence(node, form.init));
  switch (form.kind) {
  case Kind::Tensor:
    tensors.push_back(form.init.tensor);
    return success();
  case Kind::Settling:
    tensors.push_back(buildStandIn(node, form.type));
    return success();
  case Kind::Growing:
    return success();
  case Kind::Fixed:
    for (const Piece &piece : pieces)
      tensors.push_back(piece.tensor);
    return success();
  case Kind::Buffered:
    break;
  }
  FailureOr<Piece> stack = pieces.empty()
                               ? asStack(node, buildStandIn(node, form.type))
                               : joinPieces(node, pieces);
  if (failed(stack))
    return failure();
  for (int64_t dim : llvm::make_first_range(stack->lengths))
    form.ragged.insert(dim);
  for (int64_t dim : form.ragged)
    addLengths(node, *stack, dim);
  addStack(*stack, tensors);
  return success();
}

/// Takes the tensors of one value from the front of `tensors`.
OnnxValue Carrier::unpack(Form &form, ArrayRef<Value> &tensors) {
  OnnxValue value{Value(), form.init.declared};
  if (form.isOptional)
    value.presence = tensors.consume_front();
  switch (form.kind) {
  case Kind::Tensor:
  case Kind::Settling:
    value.tensor = tensors.consume_front();
    break;
  case Kind::Growing:
    value.pieces.push_back({.isMissed = &form.isMissed});
    break;
  case Kind::Fixed:
    while (value.pieces.size() < form.init.pieces.size())
      value.pieces.push_back({tensors.consume_front()});
    break;
  case Kind::Buffered:
    Piece &stack = value.pieces.emplace_back(tensors.consume_front());
    Expr height(node, node.getScalar(tensors.consume_front()).getValue());
    stack.height = node.getFoldResults(toIndex(height)).front();
    for (int64_t dim : form.ragged)
      stack.lengths[dim] = tensors.consume_front();
    break;
  }
  return value;
}

LogicalResult Carrier::packTensor(Form &form, const OnnxValue &argument,
                                  Value next, TensorIteration &packed) {
  packed.carried.push_back(next);
  if (getRank(next) == getRank(argument.tensor))
    return success();
  if (form.kind == Kind::Settling)
    return refuse(form) << "changes its rank after the first pass, from "
                        << getRank(argument.tensor) << " to " << getRank(next);
  form.kind = Kind::Settling;
  form.type = cast<RankedTensorType>(next.getType());
  // The other values may settle in the same pass.
  hasWidened = true;
  return success();
}

LogicalResult Carrier::packAdditions(Form &form, ArrayRef<Piece> next,
                                     TensorIteration &packed) {
  const Piece *earlier = llvm::find_if(next, [&](const Piece &piece) {
    return piece.isMissed == &form.isMissed;
  });
  if (earlier == next.end()) {
    form.isMissed = true;
    return restart();
  }
  // What goes to the front is collected backwards, and turned round at the end.
  Pieces front(llvm::reverse(ArrayRef(next.begin(), earlier)));
  if (llvm::any_of(front, std::mem_fn(&Piece::isStack))) {
    form.isMissed = true;
    return restart();
  }
  ArrayRef<Piece> ends[] = {front, ArrayRef(earlier + 1, next.end())};
  for (auto [grows, added] : llvm::zip_equal(form.grows, ends)) {
    if (!(grows = !added.empty()))
      continue;
    FailureOr<Piece> chunk = joinPieces(node, added);
    if (failed(chunk))
      return failure();
    packed.stacks.push_back(*chunk);
  }
  return success();
}

LogicalResult Carrier::packFixed(Form &form, ArrayRef<Piece> next,
                                 TensorIteration &packed) {
  if (failed(requireReach(node, next)))
    return failure();
  if (!getHeight(node, next).is(form.init.pieces.size())) {
    form.kind = Kind::Buffered;
    if (!form.init.pieces.empty())
      return restart();
    Piece first = takeRows(node, next.front(), 0, 0);
    form.type = cast<RankedTensorType>(first.tensor.getType());
    return restart();
  }
  ArrayRef<Piece> inits = form.init.pieces;
  for (const Piece &piece : next) {
    for (int64_t row : llvm::seq(*getHeight(node, piece).getInt())) {
      if (getRowRank(piece) != getRowRank(inits.consume_front()))
        return refuse(form) << "is a sequence whose tensors change their rank";
      packed.carried.push_back(pickRow(node, piece, row));
    }
  }
  return success();
}

LogicalResult Carrier::packBuffer(Form &form, const Piece &buffer,
                                  ArrayRef<Piece> next,
                                  TensorIteration &packed) {
  // Unless the body has changed its front, the buffer is written in place.
  Piece kept = buffer;
  kept.height = !next.empty() && next.front().tensor == buffer.tensor
                    ? next.consume_front().height
                    : node.getIndexAttr(0);
  if (next.empty()) {
    addStack(kept, packed.carried);
    return success();
  }
  FailureOr<Piece> added = joinPieces(node, next);
  if (failed(added))
    return failure();
  if (getRowRank(*added) != getRowRank(buffer))
    return refuse(form) << "is a sequence whose tensors change their rank";
  for (int64_t dim : llvm::seq<int64_t>(1, getRank(buffer.tensor)))
    if (added->lengths.contains(dim) ||
        !isSame(node.getSize(added->tensor, dim),
                node.getSize(buffer.tensor, dim)))
      hasWidened |= form.ragged.insert(dim).second;
  if (hasWidened)
    return restart();

  Expr height = getHeight(node, kept);
  for (auto &[dim, lengths] : kept.lengths) {
    addLengths(node, *added, dim);
    lengths = appendRows(node, lengths, height, added->lengths[dim]);
  }
  kept.tensor = appendRows(node, kept.tensor, height, added->tensor,
                           llvm::to_vector(form.ragged));
  kept.height = node.getFoldResults(height + getHeight(node, *added)).front();
  addStack(kept, packed.carried);
  return success();
}

LogicalResult Carrier::packNext(Form &form, const OnnxValue &argument,
                                OnnxValue next, TensorIteration &packed) {
  auto describe = [](const OnnxValue &value) {
    return (value.isSequence() ? "a sequence of " : "") +
           getTypeName(value.declared);
  };
  if (describe(next) != describe(form.init))
    return refuse(form) << "changes its type from " << describe(form.init)
                        << " to " << describe(next);
  if (next.presence && !std::exchange(form.isOptional, true))
    return restart();
  if (form.isOptional)
    packed.carried.push_back(getPresence(node, next));
  switch (form.kind) {
  case Kind::Tensor:
  case Kind::Settling:
    return packTensor(form, argument, next.tensor, packed);
  case Kind::Growing:
    return packAdditions(form, next.pieces, packed);
  case Kind::Fixed:
    return packFixed(form, next.pieces, packed);
  case Kind::Buffered:
    return packBuffer(form, argument.pieces.front(), next.pieces, packed);
  }
  llvm_unreachable("unknown form");
}

/// Where the body reads a value that settles, the first pass is a branch.
FailureOr<Iteration> Carrier::importPass(Expr pass, const Values &arguments) {
  Values first = arguments;
  bool differs = false;
  for (auto [form, value] : llvm::zip_equal(forms, first)) {
    if (form.kind == Kind::Settling && form.isRead) {
      value = form.init;
      differs = true;
    }
  }
  if (!differs)
    return body(pass, arguments);

  Type i1 = node.getI1Type();
  auto importBranch = [&](size_t side) -> FailureOr<Values> {
    FailureOr<Iteration> iteration = body(pass, side ? arguments : first);
    if (failed(iteration))
      return failure();
    for (auto [form, next] : llvm::zip(forms, iteration->values))
      if (form.kind == Kind::Settling && next.tensor &&
          getRank(next.tensor) != form.type.getRank())
        return refuse(form)
               << "changes its rank after the first pass, from "
               << form.type.getRank() << " to " << getRank(next.tensor);
    iteration->values.push_back(
        {fromElements(node, {}, iteration->proceeds, i1), i1});
    return iteration->values;
  };
  FailureOr<Values> values = buildBranches(
      node, pass == 0, {"the first pass", "a later pass"}, importBranch);
  if (failed(values))
    return failure();
  Expr proceeds = node.getScalar(values->pop_back_val().tensor);
  return Iteration{proceeds, *values};
}

FailureOr<TensorIteration> Carrier::importPacked(Expr pass,
                                                 ArrayRef<Value> tensors) {
  Values arguments;
  for (Form &form : forms)
    arguments.push_back(unpack(form, tensors));
  FailureOr<Iteration> iteration = importPass(pass, arguments);
  if (failed(iteration))
    return failure();

  TensorIteration packed{iteration->proceeds};
  for (auto [form, argument, next] :
       llvm::zip(forms, arguments, iteration->values))
    if (failed(packNext(form, argument, next, packed)))
      return failure();
  if (hasWidened)
    return restart();
  scannedTypes.clear();
  for (const OnnxValue &value :
       ArrayRef(iteration->values).drop_front(forms.size())) {
    if (value.isSequence() || value.presence)
      return node.refuse() << "a scan output must be a tensor";
    scannedTypes.push_back(value.declared);
    packed.stacks.push_back(asStack(node, unsqueeze(node, value.tensor, 0)));
  }
  return packed;
}

LoopResults Carrier::unpackResults(const TensorIteration &finals) {
  LoopResults results;
  ArrayRef<Value> tensors = finals.carried;
  ArrayRef<Piece> stacks = finals.stacks;
  for (Form &form : forms) {
    OnnxValue &value = results.carried.emplace_back(unpack(form, tensors));
    if (form.kind == Kind::Settling)
      results.isValid = finals.control > 0;
    if (form.kind != Kind::Growing)
      continue;
    value.pieces = form.init.pieces;
    if (form.grows[0]) {
      Piece front = stacks.consume_front();
      front.tensor = reverse(node, front.tensor, 0);
      for (Value &lengths : llvm::make_second_range(front.lengths))
        lengths = reverse(node, lengths, 0);
      value.pieces.insert(value.pieces.begin(), front);
    }
    if (form.grows[1])
      value.pieces.push_back(stacks.consume_front());
  }
  for (auto [declared, stack] : llvm::zip_equal(scannedTypes, stacks))
    results.scanned.push_back({Value(), declared, {stack}});
  return results;
}

/// Returns whether another attempt may go better.
bool Carrier::widenAfterFailure() {
  bool isWider = std::exchange(hasWidened, false);
  for (Form &form : forms) {
    if (!std::exchange(form.isMissed, false))
      continue;
    isWider = true;
    form.kind = llvm::all_of(form.init.pieces,
                             [](const Piece &piece) {
                               return piece.tensor && !piece.isStack();
                             })
                    ? Kind::Fixed
                    : Kind::Buffered;
  }
  if (isWider || node.importer.error->fault != Fault::Mismatch)
    return isWider;
  // The mismatch may come from taking a length for a constant.
  for (Form &form : forms) {
    if (form.kind == Kind::Fixed && !form.init.pieces.empty()) {
      form.kind = Kind::Buffered;
      isWider = true;
    }
  }
  return isWider;
}

FailureOr<LoopResults> Carrier::build(Expr limit, Expr enters) {
  while (true) {
    SmallVector<Value> inits;
    for (Form &form : forms)
      if (failed(packInit(form, inits)))
        return failure();
    FailureOr<TensorIteration> finals = buildTensorLoop(
        node, limit, enters, inits, [&](Expr pass, ValueRange tensors) {
          return importPacked(pass, llvm::to_vector(tensors));
        });
    if (succeeded(finals))
      return unpackResults(*finals);
    if (!widenAfterFailure())
      return failure();
    node.importer.error.reset();
  }
}

FailureOr<LoopResults> mx::importer::buildLoop(Node &node, Expr limit,
                                               Expr enters,
                                               ArrayRef<CarriedValue> carried,
                                               BodyFn body) {
  if (node.hasFailed())
    return failure();
  return Carrier(node, carried, body).build(limit, enters);
}
