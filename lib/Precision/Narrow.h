//===- Narrow.h - The narrow forms of a contraction -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_PRECISION_NARROW_H
#define MX_LIB_PRECISION_NARROW_H

#include "Product.h"
#include "mx/Machine/Processor.h"
#include "mx/Support/Precision.h"

namespace mlir::mx {

/// Whether all the operands of `op` have this element type.
bool hasOnly(linalg::GenericOp op, Type element);

/// Computes once the weights that several products take slices of, such as a
/// layer's dequantised gates. Each product would otherwise compute them all.
void foldSlicedWeights(Operation *function);

/// Whether `product` would be fast if it were on integers.
bool hasIntegerForm(Product &product);

struct Narrowed {
  SmallVector<Value> results = {};
  /// Why there are no results.
  StringRef obstacle = "";
};

/// Builds the results of a contraction in a lower precision.
Narrowed buildNarrow(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                     Precision precision, const Processor &processor);

} // namespace mlir::mx

#endif // MX_LIB_PRECISION_NARROW_H
