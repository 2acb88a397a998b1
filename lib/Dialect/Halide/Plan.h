//===- Plan.h - The decisions behind a schedule -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DIALECT_HALIDE_PLAN_H
#define MX_LIB_DIALECT_HALIDE_PLAN_H

#include "mx/Dialect/Halide/Schedule.h"
#include "mx/Target/CostModel.h"

namespace mlir::mx::halide {

/// What one definition of a func does at one point.
struct StageWork {
  Operation *op;
  SmallVector<Access> accesses;
  int64_t operations = 0;
  double count = 1;

  explicit StageWork(Operation *stage);

  /// Returns whether one index takes both, as a window's position and tap.
  bool slides(Value var, Value rvar) const;
};

/// The decisions that a schedule spells out.
struct Plan {
  /// The var that is vectorised, if any.
  VarOp vector;
  int64_t lanes = 1;
  Tail tail = Tail::RoundUp;
  /// The var that the host cuts into tiles, if any.
  VarOp rows;
  SmallVector<RegisterTile> tiles = {{}};
  /// The width of the host's panels of `vector`, or 0.
  int64_t panel = 0;
  bool sharePanels = false;
  /// Whether each tile of rows takes all its vectors in turn. Otherwise each
  /// panel of weights takes all the rows.
  bool visitsRowsOnce = false;
  /// Whether the tile is transposed before its element-wise end.
  bool storesAlongRows = false;
  /// In a map, an outer var that is unrolled inside the vector's loop.
  VarOp repeated;
  /// An outer var whose neighbours read the same cache lines, and so run soon
  /// after each other.
  VarOp across;
  /// The most values that one update changes. The others can wait in memory.
  int64_t sums = 1;
  /// The heights of the tiles whose long sums are unrolled.
  SmallVector<int64_t> unrolledHeights;
  /// Whether the weights come from beyond the core's own caches.
  bool prefetch = false;
  /// Without `vector`, how many partial results each reduction keeps along its
  /// innermost rvar, or 0.
  int64_t partials = 0;
};

/// Chooses a plan from the strides of the kernel's accesses.
Plan choosePlan(KernelOp kernel, const Processor &processor,
                const ScheduleOptions &options);

/// Returns the extent of an rvar, or `ShapedType::kDynamic`.
int64_t getExtent(Value rvar);

} // namespace mlir::mx::halide

#endif // MX_LIB_DIALECT_HALIDE_PLAN_H
