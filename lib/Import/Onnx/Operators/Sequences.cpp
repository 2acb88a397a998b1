//===- Sequences.cpp - Sequences of tensors -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"
#include "Regions.h"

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

/// Returns the pieces of the first input, unless a loop is still adding to it.
static FailureOr<ArrayRef<Piece>> getPieces(Node &node) {
  const OnnxValue &sequence = node.getOnnxInputs().front();
  if (sequence.earlierPieces)
    return node.refuse() << "a loop's sequence may only be appended to";
  return ArrayRef(sequence.pieces);
}

static Expr getLength(Node &node, ArrayRef<Piece> pieces) {
  Expr length = 0;
  for (auto [tensor, isStack] : pieces)
    length = length + (isStack ? node.getSize(tensor, 0) : 1);
  return length;
}

static bool hasStacks(ArrayRef<Piece> pieces) {
  return llvm::any_of(pieces, [](Piece piece) { return piece.isStack; });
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
  size_t place = sequence.pieces.size();
  if (Value input = node.getInput(2)) {
    FailureOr<ArrayRef<Piece>> pieces = getPieces(node);
    if (failed(pieces))
      return failure();
    Expr position = wrap(toIndex(node.getScalar(input)), place);
    if (!position.getInt() || hasStacks(*pieces))
      return node.report(Fault::Unknown) << "the position is not known";
    if (*position.getInt() < 0 || size_t(*position.getInt()) > place)
      return node.mismatch() << "the position is out of range";
    place = *position.getInt();
  }
  sequence.pieces.insert(sequence.pieces.begin() + place, {node.getInput(1)});
  return setSequence(node, sequence);
}

static LogicalResult importSequenceLength(Node &node) {
  FailureOr<ArrayRef<Piece>> pieces = getPieces(node);
  if (failed(pieces))
    return failure();
  return node.setOutputs(
      fromElements(node, {}, getLength(node, *pieces), node.getI64Type()));
}

static LogicalResult importSequenceAt(Node &node) {
  FailureOr<ArrayRef<Piece>> pieces = getPieces(node);
  if (failed(pieces))
    return failure();
  if (pieces->empty())
    return node.mismatch() << "the sequence is empty";
  Expr position = requireIndex(node, node.getScalar(node.getInput(1)),
                               getLength(node, *pieces));
  Value tensor;
  if (position.getInt() && !hasStacks(*pieces))
    tensor = (*pieces)[*position.getInt()].tensor;
  else if (Value stack = stackPieces(node, *pieces))
    tensor = Box(node, stack).pick(0, position).extract();
  return node.setOnnxOutputs({{tensor, node.getOnnxInputs().front().declared}});
}

static LogicalResult importConcatFromSequence(Node &node) {
  FailureOr<ArrayRef<Piece>> pieces = getPieces(node);
  if (failed(pieces))
    return failure();
  if (pieces->empty())
    return node.mismatch() << "the sequence is empty";
  bool addsAxis = node.getFlag("new_axis");
  int64_t rank = getRank(pieces->front().tensor) - pieces->front().isStack;
  FailureOr<int64_t> axis = node.getAxis("axis", rank + addsAxis, std::nullopt);
  if (failed(axis))
    return failure();

  SmallVector<Value> parts;
  for (auto [tensor, isStack] : *pieces) {
    if (failed(node.requireRank(tensor, rank + isStack, rank + isStack,
                                "a tensor to be joined")))
      return failure();
    Value part = isStack    ? moveAxis(node, tensor, 0, *axis)
                 : addsAxis ? unsqueeze(node, tensor, *axis)
                            : tensor;
    if (isStack && !addsAxis) {
      Shape shape = node.getShape(part);
      shape[*axis + 1] = shape[*axis] * shape[*axis + 1];
      shape.erase(shape.begin() + *axis);
      part = reshape(node, part, shape);
    }
    parts.push_back(part);
  }
  return node.setOnnxOutputs(
      {{concat(node, parts, *axis), node.getOnnxInputs().front().declared}});
}

static LogicalResult importSplitToSequence(Node &node) {
  Value x = node.getInput(0), split = node.getInput(1);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), 0);
  FailureOr<Shape> sizes = split ? node.getList(split) : Shape{1};
  bool keepsAxis = node.getFlag("keepdims", true) || split;
  if (node.hasFailed())
    return failure();
  OnnxValue sequence{Value(), node.getOnnxInputs().front().declared};
  Shape shape = node.getShape(x);
  Expr total = shape[*axis], offset = 0;

  // Parts of one size are a stack, and only a shorter last one stands alone.
  if (!split || getRank(split) == 0) {
    Expr size = sizes->front();
    node.require(size >= 1, "the size of the parts is not positive");
    if (node.hasFailed())
      return failure();
    Expr rest = total % size;
    if (!rest.getInt())
      node.require(rest == 0, "a dynamic axis must be split evenly");
    offset = total - rest.getInt().value_or(0);
    shape[*axis] = total / size;
    if (keepsAxis)
      shape.insert(shape.begin() + *axis + 1, size);
    Value whole =
        reshape(node, Box(node, x).narrow(*axis, 0, offset).extract(), shape);
    sequence.pieces.push_back(
        {moveAxis(node, whole, *axis, 0), /*isStack=*/true});
    sizes->assign(rest.getInt() > 0, rest);
  }
  for (Expr size : *sizes) {
    node.require((size >= 0) & (size <= total - offset),
                 "a part is negative or too large");
    sequence.pieces.push_back(
        {Box(node, x).narrow(*axis, offset, size).extract()});
    offset = offset + size;
  }
  node.require(offset == total, "the parts do not add up to the axis");
  return setSequence(node, sequence);
}

void mx::importer::addSequenceOperators(OperatorTable &table) {
  table.add("ConcatFromSequence", "S", importConcatFromSequence);
  table.add("SequenceAt", "SI", importSequenceAt,
            "Unless the position and the length are constant, the tensors have "
            "one shape");
  table.add("SequenceConstruct", "T+", importSequenceConstruct);
  table.add("SequenceEmpty", "", importSequenceEmpty);
  table.add("SequenceInsert", "SA?I", importSequenceInsert,
            "At the end, or at a constant position");
  table.add("SequenceLength", "S", importSequenceLength);
  table.add("SplitToSequence", "T?I", importSplitToSequence,
            "Parts of one size must divide a dynamic axis");
}
