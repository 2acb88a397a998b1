//===- Contractions.h - Recognises sums of products -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TRANSFORMS_CONTRACTIONS_H
#define MX_TRANSFORMS_CONTRACTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::mx {

/// Returns the addition in the body of `op`, if that result is its initial
/// value plus terms that do not depend on it.
Operation *getAccumulation(linalg::GenericOp op, unsigned result);

/// Returns whether each result of `op` sums terms of two or more tensors, and
/// the body does nothing that depends on its place in the loops.
bool isContraction(linalg::GenericOp op);

/// Returns the size of each loop, or `ShapedType::kDynamic` if no operand
/// knows.
SmallVector<int64_t> getStaticLoopSizes(linalg::GenericOp op);

} // namespace mlir::mx

#endif // MX_TRANSFORMS_CONTRACTIONS_H
