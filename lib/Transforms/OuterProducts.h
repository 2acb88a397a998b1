//===- OuterProducts.h - Products over the rows of both inputs --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_OUTERPRODUCTS_H
#define MX_LIB_TRANSFORMS_OUTERPRODUCTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::mx {

/// Returns whether `op` adds up one outer product for each row of its two
/// inputs, as the gradient of a weight does.
bool sumsOuterProducts(linalg::GenericOp op);

/// Makes such an op a loop over blocks of rows, if it may have many. Each tile
/// of the result reads every row, so they have to stay in the cache.
void blockOuterProducts(linalg::GenericOp op);

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_OUTERPRODUCTS_H
