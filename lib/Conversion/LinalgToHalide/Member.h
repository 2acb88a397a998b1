//===- Member.h - One op of a kernel ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LINALGTOHALIDE_MEMBER_H
#define MX_LIB_CONVERSION_LINALGTOHALIDE_MEMBER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mx/Support/Views.h"

namespace mlir::mx {

/// A `linalg.generic` or a `tensor.insert_slice`, in terms of its vars, which
/// are its parallel loops, and its rvars. Loops of size 1 are neither.
struct Member {
  /// How an operand gets its element.
  struct Read {
    /// From the vars and then the rvars. It has no source if nothing reads it.
    View view;
    /// Whether the kernel computes the element itself, at the same point.
    bool isFused = false;
  };

  Operation *op;
  SmallVector<OpFoldResult> varSizes, rvarSizes;
  /// From the vars and the rvars to the op's loops.
  AffineMap loops;
  /// One for each argument of a generic's body, or the slice that is inserted.
  SmallVector<Read, 0> reads;
  /// The element of each result, from the vars.
  SmallVector<View, 1> writes;
  /// The var of the kernel that each var is.
  SmallVector<unsigned> order;

  explicit Member(linalg::GenericOp op);
  explicit Member(tensor::InsertSliceOp op);

  linalg::GenericOp getGeneric() const {
    return dyn_cast<linalg::GenericOp>(op);
  }

  /// Returns the read of a result's initial value.
  const Read &getInit(unsigned result) const {
    return reads[reads.size() - writes.size() + result];
  }

  /// Returns whether it is a reduction that only adds to its initial values.
  bool isSum() const;
};

/// Returns why no kernel can hold `op`, or an empty string if one can.
std::string findObstacle(linalg::GenericOp op);
bool canStore(tensor::InsertSliceOp op);

/// Returns whether `map` reads packed weights, which must then be in memory.
bool isPacked(AffineMap map);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_MEMBER_H
