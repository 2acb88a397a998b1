//===- Access.cpp - Strides of loads and stores ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Halide/HalideOps.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mx/Support/Views.h"

using namespace mlir;
using namespace mlir::mx::halide;

/// Returns whether `index` is computed from `var` outside the access's map.
static bool isComputedFrom(Value index, Value var) {
  if (index == var || !index.getDefiningOp())
    return false;
  SetVector<Operation *> slice;
  (void)getBackwardSlice(index.getDefiningOp(), &slice);
  return slice.contains(var.getDefiningOp());
}

bool Access::isComputed(unsigned dimension) const {
  for (auto [position, index] : llvm::enumerate(indexes))
    if (map.getResult(dimension).isFunctionOfDim(position) &&
        !isa_and_present<VarOp, RVarOp>(index.getDefiningOp()) &&
        !isa<BlockArgument>(index))
      return true;
  return false;
}

int64_t Access::getStride(Value var) const {
  if (llvm::any_of(indexes,
                   [&](Value index) { return isComputedFrom(index, var); }))
    return ShapedType::kDynamic;

  const auto position = llvm::find(indexes, var);
  if (position == indexes.end())
    return 0;
  return mx::getStride(buffer.getType(), map, position - indexes.begin());
}

std::optional<std::pair<int64_t, int64_t>> Access::getBlocks(Value var) const {
  const auto position = llvm::find(indexes, var);
  if (position == indexes.end())
    return std::nullopt;
  AffineExpr dim =
      getAffineDimExpr(position - indexes.begin(), var.getContext());
  ArrayRef<int64_t> shape = buffer.getType().getShape();
  for (auto [result, length] : llvm::zip_equal(map.getResults(), shape)) {
    if (length <= 1 || result != dim % length)
      continue;
    for (auto [outer, blocks] : llvm::zip_equal(map.getResults(), shape))
      if (outer == dim.floorDiv(length) && ShapedType::isStatic(blocks))
        return std::pair(length, blocks);
  }
  return std::nullopt;
}
