//===- Product.h - One product of a contraction -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_PRECISION_PRODUCT_H
#define MX_LIB_PRECISION_PRODUCT_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mx/Support/Constants.h"

namespace mlir::mx {

/// One result of a contraction, `init + sum(activations * weights)`, seen as a
/// product of two matrices. A convolution is one too, with a row per window.
struct Product {
  /// Returns nothing unless the weights are constant and the reductions static.
  static std::optional<Product> match(OpResult result);

  Value getInit() { return op.getDpsInits()[result.getResultNumber()]; }
  /// Returns the number of terms in each sum.
  int64_t getLength();
  /// Returns how many sums each activation is used in.
  int64_t getColumns();

  /// Build an operand as [rows..., length] or [channels..., length].
  Value buildRows(ImplicitLocOpBuilder &b);
  Value buildChannels(ImplicitLocOpBuilder &b);

  /// Return the maps from the result's indexes to its row and to its channel.
  AffineMap getRowMap() { return getMapTo(rows); }
  AffineMap getChannelMap() { return getMapTo(channels); }

  /// Adds to `init` the product of narrow matrices, with the reduction padded
  /// and split into groups of four bytes of a row. Integer weights are signed.
  Value buildGrouped(ImplicitLocOpBuilder &b, Value narrowRows,
                     bool areRowsSigned, Value narrowChannels, Value init);

  /// Builds the contraction as it is, but with narrow weights.
  Value buildWidening(ImplicitLocOpBuilder &b, Value narrowWeights);

  linalg::GenericOp op;
  OpResult result;
  OpOperand *activations, *weights;
  /// The elements of `weights`.
  ConstantData values;

private:
  Value buildMatrix(ImplicitLocOpBuilder &b, OpOperand *operand,
                    ArrayRef<unsigned> outerLoops);
  AffineMap getMapTo(ArrayRef<unsigned> loops);

  SmallVector<int64_t> sizes;
  /// The parallel loops that each operand depends on, and the others.
  SmallVector<unsigned> rows, channels, reductions;
};

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_PRODUCT_H
