//===- CostModel.h - Estimates that choose vectors and tiles ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_COSTMODEL_H
#define MX_TARGET_COSTMODEL_H

#include "mlir/IR/Location.h"
#include "mx/Target/Processor.h"

namespace mlir::mx {

/// Looks up a pass's `target` option, and reports a mistake at `loc`.
FailureOr<Processor> lookupProcessor(StringRef name, Location loc);

/// The parallel loops of a kernel, and what it does at each of their points.
/// Sizes and strides may be `ShapedType::kDynamic`.
struct LoopNest {
  struct Access {
    /// In elements, for each parallel loop.
    SmallVector<int64_t> strides;
    /// How often it runs at one point: the length of its reduction, or 1.
    double count = 1;
  };

  SmallVector<int64_t> sizes;
  SmallVector<Access> accesses;
  double operations = 0;

  /// Estimates the cycles that one point takes with `loop` vectorised.
  double getVectorCycles(unsigned loop, int64_t lanes) const;
  double getScalarCycles() const;
};

/// What an open length is taken to be. An open batch is often 1.
inline constexpr int64_t kOpenLength = 256;

/// For a dynamic number of rows, each height up to the tile's needs its own
/// code, so the tile stays low.
inline constexpr int64_t kMaxDynamicHeight = 6;

/// The accumulators that a reduction keeps in registers.
struct RegisterTile {
  int64_t rows = 1;
  int64_t vectors = 1;
};

/// A reduction into `rows` x `blocks` vectors for each of `sums` results.
struct TilingProblem {
  int64_t rows;
  int64_t blocks;
  int64_t sums;
  /// A tile may hang over the last block, but not over this many.
  int64_t paddedBlocks;
  /// Whether a last tile may instead step back and repeat some blocks.
  bool mayOverlap = false;
  /// Whether one row would do nothing but wait for the second cache.
  bool isStreamed = false;
};

/// Returns whether `tile` stays in registers and inside the blocks.
bool fits(const Processor &processor, const TilingProblem &problem,
          RegisterTile tile);

/// Estimates the cycles of one step of the reduction over all tiles.
double getCycles(const TilingProblem &problem, RegisterTile tile);

/// Returns the fastest tile that fits, or else one vector.
RegisterTile chooseTile(const Processor &processor, TilingProblem problem);

} // namespace mlir::mx

#endif // MX_TARGET_COSTMODEL_H
