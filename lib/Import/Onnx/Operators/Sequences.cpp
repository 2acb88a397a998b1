//===- Sequences.cpp - Sequences of tensors -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Carrying.h"
#include "Stacks.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Each insertion copies the list of pieces. A loop adds one, however long.
static constexpr size_t kMaxPieces = 2048;

static LogicalResult setSequence(Node &node, const OnnxValue &sequence) {
  if (sequence.pieces.size() > kMaxPieces)
    return node.refuse() << "outside loops, a sequence takes at most "
                         << kMaxPieces << " tensors";
  return node.setOnnxOutputs({sequence});
}

namespace {
/// A piece, and a position within it or just after it.
struct Place {
  size_t index;
  Expr offset;
};
} // namespace

/// Finds a position that may count from the end, and may be `slack` past the
/// last. Where that is not known until run time, the pieces are joined.
static FailureOr<Place> locate(Node &node, Pieces &pieces, Expr position,
                               int64_t slack = 0) {
  if (failed(requireReach(node, pieces)))
    return failure();
  Expr length = getHeight(node, pieces);
  node.require((position >= 0).is(true)
                   ? position < length + slack
                   : (position >= -length) & (position < length + slack),
               "the position is out of range");
  if (node.hasFailed())
    return failure();
  if (pieces.empty())
    return Place{0, 0};

  // Pieces of known height are passed over, from the end that it counts from.
  size_t first = 0, last = pieces.size() - 1;
  while (position.getInt() && first < last) {
    bool isFromEnd = *position.getInt() < 0;
    Expr height = getHeight(node, pieces[isFromEnd ? last : first]);
    if (!height.getInt())
      break;
    if ((isFromEnd ? -position <= height : position < height).is(true)) {
      first = last = isFromEnd ? last : first;
    } else {
      position = isFromEnd ? position + height : position - height;
      isFromEnd ? --last : ++first;
    }
  }
  if (first < last) {
    FailureOr<Piece> joined =
        joinPieces(node, ArrayRef(pieces).slice(first, last - first + 1));
    if (failed(joined))
      return failure();
    pieces[first] = *joined;
    pieces.erase(pieces.begin() + first + 1, pieces.begin() + last + 1);
  }
  return Place{first, wrap(position, getHeight(node, pieces[first]))};
}

/// Replaces `count` tensors, none or one, with `added`.
static void splice(Node &node, Pieces &pieces, Place place, int64_t count,
                   ArrayRef<Piece> added) {
  if (pieces.empty())
    return pieces.assign(added.begin(), added.end());
  Piece old = pieces[place.index];
  Expr end = place.offset + count, height = getHeight(node, old);
  Pieces parts;
  if (!place.offset.is(0)) {
    // The front of a stack keeps its memory, so that a loop can reuse the rest.
    parts.push_back(old);
    if (old.isStack())
      parts.back().height = node.getFoldResults(place.offset).front();
  }
  llvm::append_range(parts, added);
  if (end.is(0))
    parts.push_back(old);
  else if (!isSame(end, height) && !(count && isSame(place.offset, height - 1)))
    parts.push_back(takeRows(node, old, end, height - end));
  pieces.insert(pieces.erase(pieces.begin() + place.index), parts.begin(),
                parts.end());
}

static Expr getPosition(Node &node, size_t input) {
  return toIndex(node.getScalar(node.getInput(input)));
}

static LogicalResult importSequenceEmpty(Node &node) {
  return setSequence(node, {Value(), node.getDataType("dtype", /*FLOAT*/ 1)});
}

static LogicalResult importSequenceConstruct(Node &node) {
  OnnxValue sequence{Value(), node.getOnnxInputs().front().declared};
  for (Value input : node.getInputs())
    sequence.pieces.push_back({input});
  return setSequence(node, sequence);
}

static LogicalResult importSequenceInsert(Node &node) {
  OnnxValue sequence = node.getOnnxInputs()[0];
  Type declared = node.getOnnxInputs()[1].declared;
  if (declared != sequence.declared)
    return node.refuse() << "a sequence of " << getTypeName(sequence.declared)
                         << " cannot take " << getTypeName(declared);
  Pieces &pieces = sequence.pieces;
  Piece added{node.getInput(1)};
  if (!node.getInput(2)) {
    pieces.push_back(added);
  } else if (Expr position = getPosition(node, 2); position.is(0)) {
    pieces.insert(pieces.begin(), added);
  } else {
    // One tensor has no rows to be cut between.
    if (!position.getInt() && pieces.size() == 1 && pieces[0].tensor)
      pieces[0] = takeRows(node, pieces[0], 0, getHeight(node, pieces));
    FailureOr<Place> place = locate(node, pieces, position, /*slack=*/1);
    if (failed(place))
      return failure();
    splice(node, pieces, *place, 0, added);
  }
  return setSequence(node, sequence);
}

static LogicalResult importSequenceErase(Node &node) {
  OnnxValue sequence = node.getOnnxInputs().front();
  if (sequence.pieces.empty())
    return node.mismatch() << "the sequence is empty";
  FailureOr<Place> place = locate(node, sequence.pieces,
                                  node.getInput(1) ? getPosition(node, 1) : -1);
  if (failed(place))
    return failure();
  if (!sequence.pieces[place->index].isStack())
    place->offset = 0;
  splice(node, sequence.pieces, *place, 1, {});
  return setSequence(node, sequence);
}

static LogicalResult importSequenceLength(Node &node) {
  const Pieces &pieces = node.getOnnxInputs().front().pieces;
  if (failed(requireReach(node, pieces)))
    return failure();
  return node.setOutputs(
      fromElements(node, {}, getHeight(node, pieces), node.getI64Type()));
}

static FailureOr<OnnxValue> getTensorAt(Node &node, OnnxValue sequence,
                                        Expr position) {
  if (sequence.pieces.empty())
    return node.mismatch() << "the sequence is empty";
  FailureOr<Place> place = locate(node, sequence.pieces, position);
  if (failed(place))
    return failure();
  return OnnxValue{pickRow(node, sequence.pieces[place->index], place->offset),
                   sequence.declared};
}

static LogicalResult importSequenceAt(Node &node) {
  FailureOr<OnnxValue> tensor =
      getTensorAt(node, node.getOnnxInputs().front(), getPosition(node, 1));
  return failed(tensor) ? failure() : node.setOnnxOutputs({*tensor});
}

/// Joins the tensors of a stack along the one axis in which they may differ.
static Value concatRows(Node &node, const Piece &stack, int64_t axis) {
  if (stack.lengths.empty()) {
    Value moved = moveAxis(node, stack.tensor, 0, axis);
    Shape shape = node.getShape(moved);
    shape[axis + 1] = shape[axis] * shape[axis + 1];
    shape.erase(shape.begin() + axis);
    return reshape(node, moved, shape);
  }
  Shape shape(ArrayRef<Expr>(node.getShape(stack.tensor)).drop_front());
  Value total = reduce(node, stack.lengths.at(axis + 1), 0, Reduction::Sum);
  shape[axis] = toIndex({node, node.getScalar(total).getValue()});
  Value inits[] = {
      empty(node, node.requireSizes(shape), getElementType(stack.tensor)),
      node.getValues({0}).front()};
  auto copyRow = [&](Expr row, ValueRange state) -> SmallVector<Value> {
    Value tensor = pickRow(node, stack, row);
    Expr offset(node, state[1]), length = node.getSize(tensor, axis);
    return {Box(node, state[0]).narrow(axis, offset, length).insert(tensor),
            node.getValues(offset + length).front()};
  };
  return repeat(node, getHeight(node, stack), inits, copyRow).front();
}

static LogicalResult importConcatFromSequence(Node &node) {
  const Pieces &pieces = node.getOnnxInputs().front().pieces;
  if (failed(requireReach(node, pieces)))
    return failure();
  if (pieces.empty())
    return node.mismatch() << "the sequence is empty";
  bool addsAxis = node.getFlag("new_axis");
  int64_t rank = getRowRank(pieces.front());
  FailureOr<int64_t> axis = node.getAxis("axis", rank + addsAxis, std::nullopt);
  if (failed(axis))
    return failure();

  SmallVector<Value> parts;
  for (const Piece &piece : pieces) {
    int64_t expected = rank + piece.isStack();
    if (failed(node.requireRank(piece.tensor, expected, expected,
                                "a tensor to be joined")))
      return failure();
    if (!piece.isStack()) {
      parts.push_back(addsAxis ? unsqueeze(node, piece.tensor, *axis)
                               : piece.tensor);
      continue;
    }
    Piece stack = requireUniform(node, piece, "the tensors differ in shape",
                                 addsAxis ? -1 : *axis + 1);
    parts.push_back(addsAxis ? moveAxis(node, stack.tensor, 0, *axis)
                             : concatRows(node, stack, *axis));
  }
  return node.setOnnxOutputs(
      {{concat(node, parts, *axis), node.getOnnxInputs().front().declared}});
}

/// Cuts the first `count * size` positions of an axis into a stack.
static Piece splitEvenly(Node &node, Value x, int64_t axis, Expr count,
                         Expr size, bool keepsAxis = true) {
  Shape shape = node.getShape(x);
  shape[axis] = count;
  if (keepsAxis)
    shape.insert(shape.begin() + axis + 1, size);
  if (!size.is(1) || !isSame(count, node.getSize(x, axis)))
    x = Box(node, x).narrow(axis, 0, count * size).extract();
  return asStack(node, moveAxis(node, reshape(node, x, shape), axis, 0));
}

/// Cuts an axis into parts of `size`, of which the last may be shorter.
static Pieces splitBySize(Node &node, Value x, int64_t axis, Expr size) {
  Expr total = node.getSize(x, axis), rest = total % size;
  if (rest.getInt()) {
    Pieces pieces = {splitEvenly(node, x, axis, total / size, size)};
    if (!rest.is(0))
      pieces.push_back(
          {Box(node, x).narrow(axis, total - rest, rest).extract()});
    return pieces;
  }
  size = min(size, max(total, 1));
  Expr count = ceilDiv(total, size);
  Shape none(getRank(x), 0), missing = none;
  missing[axis] = max(count * size - total, 0);
  Piece stack =
      splitEvenly(node, pad(node, x, none, missing, 0), axis, count, size);
  stack.lengths[axis + 1] = generate(node, count, [&](Elements at) {
    return convert(node, min(size, total - at[0] * size), node.getI64Type());
  });
  return {stack};
}

/// Cuts an axis into parts whose number is not known until run time.
static Piece splitByList(Node &node, Value x, int64_t axis, Value list) {
  Expr total = node.getSize(x, axis), count = node.getSize(list, 0);
  Value lengths = convertElements(node, list, node.getI64Type());
  auto summarize = [&](Reduction kind) {
    Value summary = reduce(node, lengths, 0, kind);
    return toIndex({node, node.getScalar(summary).getValue()});
  };
  Expr longest = max(summarize(Reduction::Max), 0);
  node.require((summarize(Reduction::Min) >= 0) & (longest <= total),
               "a part is negative or too large");
  node.require(summarize(Reduction::Sum) == total,
               "the parts do not add up to the axis");
  Value starts = scanMiddleAxis(node, reshape(node, lengths, {1, count, 1}),
                                Reduction::Sum, /*isExclusive=*/true);
  Shape shape = node.getShape(x);
  shape[axis] = longest;
  shape.insert(shape.begin(), count);
  Piece stack = asStack(
      node, generate(node, node.requireSizes(shape), [&](Elements at) {
        Shape source(at.drop_front());
        Expr start(node, extract(node, starts, {0, at[0], 0}).getValue());
        source[axis] = min(toIndex(start) + source[axis], total - 1);
        return extract(node, x, source);
      }));
  stack.lengths[axis + 1] = lengths;
  return stack;
}

static FailureOr<Pieces> split(Node &node, Value x, int64_t axis, Value list) {
  bool keepsAxis = node.getFlag("keepdims", true);
  Expr total = node.getSize(x, axis);
  if (list && failed(node.requireRank(list, 0, 1, "split")))
    return failure();
  if (!list || getRank(list) == 0) {
    Expr size = list ? getPosition(node, 1) : 1;
    // ONNX says that a size overrules keepdims, but this is PyTorch's `unbind`.
    if (!keepsAxis && (size.is(1) || !size.getInt())) {
      node.require(size == 1, "without keepdims, the parts must have size 1");
      return Pieces{splitEvenly(node, x, axis, total, 1, keepsAxis)};
    }
    node.require(size >= 1, "the size of the parts is not positive");
    return node.hasFailed() ? Pieces() : splitBySize(node, x, axis, size);
  }

  Expr count = node.getSize(list, 0);
  if (std::optional<Expr> uniform = getUniformElement(node, list)) {
    Expr size = node.requireSizes({toIndex(*uniform)}).front();
    node.requireEqual(count * size, total,
                      "the sum of the parts and the size of the axis");
    return Pieces{splitEvenly(node, x, axis, count, size)};
  }
  if (!(count <= kMaxPieces).is(true))
    return Pieces{splitByList(node, x, axis, list)};
  Pieces pieces;
  Expr offset = 0;
  for (Expr size : node.getList(list).value_or(Shape())) {
    node.require((size >= 0) & (size <= total - offset),
                 "a part is negative or too large");
    pieces.push_back({Box(node, x).narrow(axis, offset, size).extract()});
    offset = offset + size;
  }
  node.require(offset == total, "the parts do not add up to the axis");
  return pieces;
}

static LogicalResult importSplitToSequence(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), 0);
  if (failed(axis))
    return failure();
  FailureOr<Pieces> pieces = split(node, x, *axis, node.getInput(1));
  if (failed(pieces))
    return failure();
  return setSequence(node,
                     {Value(), node.getOnnxInputs().front().declared, *pieces});
}

static LogicalResult importSequenceMap(Node &node) {
  const Graph *graph = node.getGraph("body");
  const Values &inputs = node.getOnnxInputs();
  if (!graph)
    return failure();
  if (graph->inputs.size() != inputs.size())
    return node.refuse() << "the body needs " << inputs.size() << " inputs";
  for (const OnnxValue &input : inputs)
    if (failed(requireReach(node, input.pieces)))
      return failure();
  Expr length = getHeight(node, inputs.front().pieces);
  for (const OnnxValue &input : inputs)
    if (input.isSequence())
      length = node.requireEqual(length, getHeight(node, input.pieces),
                                 "the lengths of the sequences");

  auto apply = [&](Expr position, const Values &) -> FailureOr<Iteration> {
    for (auto [id, input] : llvm::zip_equal(graph->inputs, inputs)) {
      FailureOr<OnnxValue> tensor =
          input.tensor ? input : getTensorAt(node, input, position);
      if (failed(tensor))
        return failure();
      node.importer[id] = *tensor;
    }
    FailureOr<Values> results =
        node.importer.importGraph(node.getInsertionBlock(), *graph);
    if (failed(results))
      return failure();
    return Iteration{true, *results};
  };
  FailureOr<LoopResults> results = buildLoop(node, length, true, {}, apply);
  return failed(results) ? failure() : node.setOnnxOutputs(results->scanned);
}

void mx::importer::addSequenceOperators(OperatorTable &table) {
  constexpr StringLiteral kOneRank =
      "Unless the position is constant, the tensors have one rank";
  table.add("ConcatFromSequence", "S", importConcatFromSequence);
  table.add("SequenceAt", "SI", importSequenceAt, kOneRank);
  table.add("SequenceConstruct", "T+", importSequenceConstruct);
  table.add("SequenceEmpty", "", importSequenceEmpty);
  table.add("SequenceErase", "S?I", importSequenceErase, kOneRank);
  table.add("SequenceInsert", "SA?I", importSequenceInsert, kOneRank);
  table.add("SequenceLength", "S", importSequenceLength);
  table.add("SequenceMap", "S?V+", importSequenceMap,
            "The tensors of a sequence have one rank");
  table.add("SplitToSequence", "T?I", importSplitToSequence);
}
