//===- CostModel.cpp - Estimates that choose vectors and tiles ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Machine/CostModel.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;
using namespace mlir::mx;

// The model is a core that starts two loads and two multiply-adds per cycle.
static constexpr double kIssueCycles = 0.5;
static constexpr double kLatencyCycles = 4;
/// One vector of weights, from the second-level cache.
static constexpr double kStreamCycles = 1.25;
/// Each vector of a tile has its own stream, and several run a little slower.
static constexpr double kStreamsFactor = 1.05;

/// A vector along an open size is guarded, and often nearly empty, so it gains
/// no more than this many lanes would.
static constexpr int64_t kGuardedLanes = 4;
static constexpr int64_t kMaxHeight = 12;
static constexpr int64_t kMaxVectors = 8;

static double getAccessCycles(int64_t stride, int64_t lanes) {
  if (stride == 0 || stride == 1)
    return kIssueCycles;
  // Short strides are whole vectors and shuffles; others go lane by lane.
  double oneByOne = 0.75 * lanes;
  if (stride == -1 || (stride > 0 && stride <= 4))
    return std::min<double>(std::abs(stride), oneByOne);
  return oneByOne;
}

double LoopNest::getVectorCycles(unsigned loop, int64_t lanes) const {
  int64_t size =
      ShapedType::isStatic(sizes[loop]) ? sizes[loop] : kGuardedLanes;
  lanes = std::min(lanes, size);
  double cycles = operations * kIssueCycles;
  for (const Access &access : accesses)
    cycles += access.count * getAccessCycles(access.strides[loop], lanes);
  int64_t vectors = llvm::divideCeil(size, lanes);
  return cycles * vectors / size;
}

double LoopNest::getScalarCycles() const {
  double count = operations;
  for (const Access &access : accesses)
    count += access.count;
  return count * kIssueCycles;
}

bool mx::fits(const Processor &processor, const TilingProblem &problem,
              RegisterTile tile) {
  // Beside the accumulators, a register holds one row's value. The weights stay
  // in registers too, unless there is only one row to use them.
  int64_t columns = tile.vectors * problem.sums;
  int64_t registers = (tile.rows + (tile.rows > 1)) * columns + 1;
  int64_t reach = problem.mayOverlap
                      ? tile.vectors
                      : llvm::alignTo(problem.blocks, tile.vectors);
  return registers <= processor.vectorRegisters &&
         tile.vectors <= problem.blocks && reach <= problem.paddedBlocks;
}

double mx::getCycles(const TilingProblem &problem, RegisterTile tile) {
  double columns = tile.vectors * problem.sums;
  auto getTileCycles = [&](double rows) {
    double loads = rows + columns, streaming = columns * kStreamCycles;
    if (problem.isStreamed && rows == 1 && tile.vectors > 1)
      streaming *= kStreamsFactor;
    // The last terms favour fewer loads, of weights above all, and then less
    // code.
    return std::max({rows * columns * kIssueCycles, loads * kIssueCycles,
                     streaming, kLatencyCycles}) +
           0.1 * rows + 0.25 * columns + 0.3 + 0.004 * columns * columns;
  };
  int64_t tiles = llvm::divideCeil(problem.rows, tile.rows);
  int64_t low = problem.rows / tiles, taller = problem.rows % tiles;
  int64_t panels = llvm::divideCeil(problem.blocks, tile.vectors);
  return panels * (taller * getTileCycles(low + 1) +
                   (tiles - taller) * getTileCycles(low));
}

RegisterTile mx::chooseTile(const Processor &processor, TilingProblem problem) {
  int64_t maxHeight = std::min(problem.rows, kMaxHeight);
  if (ShapedType::isDynamic(problem.rows)) {
    problem.rows = kOpenLength;
    maxHeight = kMaxDynamicHeight;
  }
  RegisterTile best;
  for (int64_t vectors : llvm::seq_inclusive<int64_t>(1, kMaxVectors))
    for (int64_t rows : llvm::seq_inclusive<int64_t>(1, maxHeight))
      if (RegisterTile tile{rows, vectors};
          fits(processor, problem, tile) &&
          getCycles(problem, tile) < getCycles(problem, best))
        best = tile;
  return best;
}
