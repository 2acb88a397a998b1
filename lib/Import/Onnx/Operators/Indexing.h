//===- Indexing.h - What gathers and scatters share -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_INDEXING_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_INDEXING_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Requires an index to be within a size from either end, and returns it as
/// counted from the start.
Expr requireIndex(Node &node, Expr index, Expr size);

/// Constant indexes that are `first` plus a multiple of each coordinate.
struct Progression {
  int64_t first, last;
  /// Not negative, and 0 for a dimension of size 1.
  SmallVector<int64_t> strides;
};

/// Returns a progression for each of the `width` components that `indexes`
/// interleaves, if it is constant and each is one. `shape` leaves the
/// components out.
std::optional<SmallVector<Progression>>
matchProgressions(Value indexes, ArrayRef<int64_t> shape, int64_t width);

/// Returns the length of the tuples in the last dimension of `indexes`.
FailureOr<int64_t> getTupleLength(Node &node, Value indexes, int64_t most);

/// Requires `indexes` to have the rank of `data`, and but for `axis` no larger
/// sizes.
LogicalResult requireElementIndexes(Node &node, Value data, Value indexes,
                                    int64_t axis);

/// Builds GatherElements, for indexes that are known to be in range.
Value gatherElements(Node &node, Value data, Value indexes, int64_t axis);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_INDEXING_H
