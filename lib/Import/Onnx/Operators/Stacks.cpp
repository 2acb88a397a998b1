//===- Stacks.cpp - The pieces of a sequence, as tensors ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stacks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx::importer;
namespace importer = mlir::mx::importer;

Expr importer::getHeight(Node &node, ArrayRef<Piece> pieces) {
  Expr total = 0;
  for (const Piece &piece : pieces) {
    std::optional<int64_t> known =
        piece.isStack() ? getConstantIntValue(piece.height) : 1;
    total = total + (known ? *known : Expr(node, cast<Value>(piece.height)));
  }
  return total;
}

Piece importer::asStack(Node &node, Value tensor) {
  return {tensor, node.getFoldResults(node.getSize(tensor, 0)).front()};
}

LogicalResult importer::requireReach(Node &node, ArrayRef<Piece> pieces) {
  for (const Piece &piece : pieces) {
    if (!piece.tensor) {
      *piece.isMissed = true;
      return node.refuse() << "a loop is still adding to the sequence";
    }
  }
  return success();
}

Piece importer::takeRows(Node &node, const Piece &piece, Expr first,
                         Expr count) {
  auto take = [&](Value tensor) {
    return Box(node, tensor).narrow(0, first, count).extract();
  };
  Piece stack =
      asStack(node, take(piece.isStack() ? piece.tensor
                                         : unsqueeze(node, piece.tensor, 0)));
  for (auto [dim, lengths] : piece.lengths)
    stack.lengths[dim] = take(lengths);
  return stack;
}

Value importer::pickRow(Node &node, const Piece &piece, Expr position) {
  if (!piece.isStack())
    return piece.tensor;
  Box box(node, piece.tensor);
  for (auto [dim, lengths] : piece.lengths) {
    Expr length(node, extract(node, lengths, position).getValue());
    box.narrow(dim, 0, convert(node, length, node.getIndexType()));
  }
  return box.pick(0, position).extract();
}

void importer::addLengths(Node &node, Piece &stack, int64_t dim) {
  if (stack.lengths.contains(dim))
    return;
  Type i64 = node.getI64Type();
  stack.lengths[dim] =
      fill(node, node.getSize(stack.tensor, 0),
           convert(node, node.getSize(stack.tensor, dim), i64), i64);
}

FailureOr<Piece> importer::joinPieces(Node &node, ArrayRef<Piece> pieces) {
  if (failed(requireReach(node, pieces)))
    return failure();
  Pieces stacks;
  for (const Piece &piece : pieces) {
    int64_t rank = getRowRank(pieces.front());
    if (getRowRank(piece) != rank)
      return node.mismatch()
             << "a sequence whose positions are not known holds tensors of "
                "rank "
             << rank << " and " << getRowRank(piece);
    stacks.push_back(takeRows(node, piece, 0, getHeight(node, piece)));
  }

  Shape room = node.getShape(stacks.front().tensor);
  std::map<int64_t, Value> lengths;
  for (int64_t dim : llvm::seq<int64_t>(1, room.size())) {
    if (llvm::all_of(stacks, [&](const Piece &stack) {
          return !stack.lengths.contains(dim) &&
                 isSame(node.getSize(stack.tensor, dim), room[dim]);
        }))
      continue;
    SmallVector<Value> lists;
    for (Piece &stack : stacks) {
      addLengths(node, stack, dim);
      lists.push_back(stack.lengths[dim]);
      room[dim] = max(room[dim], node.getSize(stack.tensor, dim));
    }
    lengths[dim] = concat(node, lists, 0);
  }
  SmallVector<Value> tensors;
  for (const Piece &stack : stacks) {
    Shape own = node.getShape(stack.tensor);
    room[0] = own[0];
    tensors.push_back(
        isSame(own, room)
            ? stack.tensor
            : placeRows(node, empty(node, room, getElementType(stack.tensor)),
                        0, stack.tensor));
  }
  Value joined = concat(node, tensors, 0);
  if (node.hasFailed())
    return failure();
  Piece stack = asStack(node, joined);
  stack.lengths = lengths;
  return stack;
}

Piece importer::requireUniform(Node &node, Piece stack, const Twine &message,
                               int64_t spared) {
  stack = takeRows(node, stack, 0, getHeight(node, stack));
  Box box(node, stack.tensor);
  for (auto [dim, lengths] : std::exchange(stack.lengths, {})) {
    if (dim == spared) {
      stack.lengths[dim] = lengths;
      continue;
    }
    Value longest = reduce(node, lengths, 0, Reduction::Max);
    Expr size = max(toIndex({node, node.getScalar(longest).getValue()}), 0);
    requireAll(
        node, lengths, [&](Expr length) { return toIndex(length) == size; },
        message);
    box.narrow(dim, 0, size);
  }
  stack.tensor = box.extract();
  return stack;
}

Value importer::placeRows(Node &node, Value buffer, Expr height, Value rows) {
  Box place(node, buffer);
  place.sizes = node.getShape(rows);
  place.offsets[0] = height;
  if (!place.sizes[0].is(1))
    return place.insert(rows);
  place.dropped.set(0);
  return place.insert(squeeze(node, rows, 0));
}

Value importer::appendRows(Node &node, Value buffer, Expr height, Value rows,
                           ArrayRef<int64_t> ragged) {
  Shape room = node.getShape(buffer), needed = node.getShape(rows);
  needed[0] = height + needed[0];
  SmallVector<int64_t> dims(ragged),
      sizes(cast<ShapedType>(buffer.getType()).getShape());
  dims.push_back(0);
  Expr isFull = false;
  for (int64_t dim : dims) {
    isFull = isFull | (needed[dim] > room[dim]);
    sizes[dim] = ShapedType::kDynamic;
  }
  Type type = cast<ShapedType>(buffer.getType()).clone(sizes);

  auto grow =
      scf::IfOp::create(node, type, isFull.materialize(node, node.getI1Type()),
                        /*withElseRegion=*/true);
  {
    OpBuilder::InsertionGuard guard(node);
    Facts::ScopeTy scope(node.importer.facts);
    node.setInsertionPointToEnd(grow.elseBlock());
    scf::YieldOp::create(node, castTo(node, buffer, type));
    node.setInsertionPointToEnd(grow.thenBlock());
    Shape larger = room;
    for (int64_t dim : dims)
      larger[dim] = select(needed[dim] > room[dim], 2 * needed[dim], room[dim]);
    Box start(node,
              empty(node, node.requireSizes(larger), getElementType(buffer)));
    start.sizes = room;
    scf::YieldOp::create(node, castTo(node, start.insert(buffer), type));
  }
  for (auto [dim, size] : llvm::enumerate(room))
    if (!llvm::is_contained(dims, dim))
      node.assumeEqual(size, node.getSize(grow.getResult(0), dim));
  return placeRows(node, grow.getResult(0), height, rows);
}
