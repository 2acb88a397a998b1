//===- Stacks.h - The pieces of a sequence, as tensors ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_STACKS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_STACKS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Returns the number of tensors in some pieces.
Expr getHeight(Node &node, ArrayRef<Piece> pieces);

/// Returns the rank of each tensor in a piece.
inline int64_t getRowRank(const Piece &piece) {
  return getRank(piece.tensor) - piece.isStack();
}

/// Returns a stack of all the rows of `tensor`.
Piece asStack(Node &node, Value tensor);

/// Fails if some of the pieces are out of reach, and tells their loop so.
LogicalResult requireReach(Node &node, ArrayRef<Piece> pieces);

/// Returns a stack of `count` tensors of a piece, with no rows to spare.
Piece takeRows(Node &node, const Piece &piece, Expr first, Expr count);

/// Returns one tensor of a piece, given a position that is in range.
Value pickRow(Node &node, const Piece &piece, Expr position);

/// Has a stack list the sizes of dimension `dim`, even if they are equal.
void addLengths(Node &node, Piece &stack, int64_t dim);

/// Joins pieces into one stack with no rows to spare.
FailureOr<Piece> joinPieces(Node &node, ArrayRef<Piece> pieces);

/// Requires the tensors of a stack to have one size in each dimension but
/// `spared`, and returns the stack without room to spare in those.
Piece requireUniform(Node &node, Piece stack, const Twine &message,
                     int64_t spared = -1);

/// Writes `rows` into `buffer` from row `height` on. A buffer that lacks room
/// along its first axis, or one of `ragged`, is first replaced by a larger one.
Value appendRows(Node &node, Value buffer, Expr height, Value rows,
                 ArrayRef<int64_t> ragged = {});

/// Writes `rows` into `buffer` from row `height` on, where there is room.
Value placeRows(Node &node, Value buffer, Expr height, Value rows);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_STACKS_H
