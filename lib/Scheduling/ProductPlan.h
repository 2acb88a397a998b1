//===- ProductPlan.h - The decisions for a product --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SCHEDULING_PRODUCTPLAN_H
#define MX_LIB_SCHEDULING_PRODUCTPLAN_H

#include "KernelWork.h"
#include "mx/Scheduling/Schedule.h"

namespace mlir::mx::halide {

/// A lower tile is stored one element at a time.
inline constexpr int64_t kMinTransposedHeight = 4;

/// How a kernel that sums whole vectors is cut into tiles of registers.
struct ProductPlan {
  /// The var that is vectorised.
  VarOp vector;
  int64_t lanes = 1;
  Tail tail = Tail::RoundUp;
  /// The var that the host cuts into tiles, if any.
  VarOp rows;
  /// One for each height that the host may ask for, from the tallest.
  SmallVector<RegisterTile> tiles;
  /// The width of the host's panels of `vector`, or 0.
  int64_t panel = 0;
  bool sharePanels = false;
  /// Whether each tile of rows takes all its vectors in turn. Otherwise each
  /// panel of weights takes all the rows.
  bool visitsRowsOnce = false;
  /// Whether the tile is transposed, and if so whether its element-wise end
  /// comes before that.
  bool storesAlongRows = false;
  bool endsAlongVector = false;
  /// Whether it is a small square too, which runs along all the rows before it
  /// takes the next vector.
  bool isSquare = false;
  /// An outer var whose neighbours read the same cache lines, and so run soon
  /// after each other.
  VarOp across;
  /// The heights of the tiles whose long sums are unrolled.
  SmallVector<int64_t> unrolledHeights;
  /// Whether the weights come from beyond the core's own caches.
  bool prefetch = false;
};

ProductPlan planProduct(const KernelWork &work, const ScheduleOptions &options);

} // namespace mlir::mx::halide

#endif // MX_LIB_SCHEDULING_PRODUCTPLAN_H
