//===- StripChain.h - The ops that share their strips -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_STRIPCHAIN_H
#define MX_LIB_TRANSFORMS_STRIPCHAIN_H

#include "ConstantOps.h"
#include "Windows.h"

namespace mlir::mx {

/// Ops whose results only reach the first one's, through windows along one of
/// its dimensions. A column is one index of that dimension.
struct StripChain {
  struct Link {
    Operation *op;
    /// The dimension of its result that is cut, and how many indexes of it a
    /// column takes.
    unsigned dim;
    double scale;
    SmallVector<Window> windows;
  };

  /// In reverse program order.
  SmallVector<Link, 0> links;
  /// The link that stores the most for a column, and an estimate of its bytes.
  size_t widest = 0;
  double columnBytes = 0;
  /// Narrower strips would spend too much on their halos, weights and calls.
  int64_t leastWidth = 1;
  /// Whether any of its ops is a window with a halo.
  bool hasHalo = false;

  /// Finds the chain that ends in `dim` of `root`, if one stores anything on
  /// its way. With `isGreedy` it is the longest, and otherwise the cheapest.
  static std::optional<StripChain> find(Operation *root, unsigned dim,
                                        const ConstantOps &constants,
                                        bool isGreedy);
};

/// Returns whether `tensor` is empty, or is only broadcast along `dim`. Any
/// part of it can then be built for nothing.
bool isUniform(Value tensor, unsigned dim);

/// Returns whether `op` widens bytes to the integers that products take. It
/// stays on its readers' side of a chain's end, so that the bytes are stored,
/// and `--reduce-precision` sees that they are bytes.
bool isWidening(Operation *op);

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_STRIPCHAIN_H
