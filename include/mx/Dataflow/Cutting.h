//===- Cutting.h - Where a chain is cut into stages -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_CUTTING_H
#define MX_DATAFLOW_CUTTING_H

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace mlir::mx::dataflow {

/// A chain of items to divide into consecutive stages.
struct CutProblem {
  struct Item {
    int64_t time = 0;
    /// Indexes into `weightBytes`, without repeats. The items of one stage
    /// share a weight.
    std::vector<int> weights;
  };
  std::vector<Item> items;
  std::vector<int64_t> weightBytes;
  /// The bytes of weights that one stage holds.
  int64_t capacity = std::numeric_limits<int64_t>::max();
  int64_t maxStages = 1;
};

/// Returns the stage of each item, such that the slowest stage is as fast as it
/// can be and, given that, the stages are fewest. Returns nothing if the
/// weights cannot fit.
std::optional<std::vector<int>> cutChain(const CutProblem &problem);

/// Fills the stages in turn, and returns the items for which there is no room.
/// The others can be cut.
std::vector<int> findOverflow(const CutProblem &problem);

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_CUTTING_H
