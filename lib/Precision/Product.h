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

  /// Makes the longest reduction that has a dimension of the activations to
  /// itself the last. Returns that dimension.
  std::optional<int64_t> chooseDepth();

  /// Like `buildGrouped` from zero, but windows stay where they are. The
  /// activations have the dimension `depth` last, and are padded with `zero`.
  Value buildWindowed(ImplicitLocOpBuilder &b, Value narrowActivations,
                      int64_t depth, bool areSigned, Value zero,
                      Value narrowChannels);

  /// Sums each row of such activations, less `zero` each.
  Value buildRowSums(ImplicitLocOpBuilder &b, Value narrowActivations,
                     int64_t depth, bool areSigned, Value zero);

  /// Adds to `init` the contraction of other operands, in the same shapes.
  Value buildLike(ImplicitLocOpBuilder &b, Value otherActivations,
                  Value otherWeights, Value init);

  /// Returns the map from the weights' indexes to their channel.
  AffineMap getWeightChannelMap();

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
