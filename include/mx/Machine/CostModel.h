//===- CostModel.h - Estimates that choose vectors and tiles ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_MACHINE_COSTMODEL_H
#define MX_MACHINE_COSTMODEL_H

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "mx/Machine/Processor.h"

namespace mlir::mx {

/// What an open length is taken to be. A size is a length if a window slides
/// along it, a sum or a loop runs over it, or it is the rows of a tile. Any
/// other open size is a batch, and often 1.
inline constexpr int64_t kOpenLength = 256;

/// Returns `size`, or the estimate of a length if it is open.
inline int64_t estimateLength(int64_t size) {
  return ShapedType::isStatic(size) ? size : kOpenLength;
}

inline constexpr int kLineBytes = 64;

/// A kernel with fewer operations than this per thread is not worth waking one.
inline constexpr int64_t kFlopsPerThread = 50'000;

/// However little a kernel computes, its call takes as long as this many.
inline constexpr int64_t kLeastKernelFlops = 5000;

/// The cycles that it takes to pack one element at run time.
inline constexpr double kPackingCycles = 0.75;

/// How much faster packed weights are than their strides alone would say. They
/// stream better, and fill the last vector.
inline constexpr double kPackingGain = 1.3;

/// How many multiply-adds take as long as one element of Winograd's transform.
inline constexpr double kTransformCost = 32;

/// How many operations take as long as one element from beyond the second
/// cache.
inline constexpr double kTrafficCost = 32;

/// The bytes that a strip keeps alive, and the share of its work that it may
/// spend on its halo, its weights and its calls before it grows wider.
inline constexpr double kStripBytes = 1 << 20;
inline constexpr double kStripOverhead = 0.05;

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

#endif // MX_MACHINE_COSTMODEL_H
