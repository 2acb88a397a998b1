//===- Filters.h - What resizing and sampling share -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_FILTERS_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_FILTERS_H

#include "Tensors.h"

namespace mlir::mx::importer {

/// Returns Keys's cubic filter at a distance.
inline Expr getCubicWeight(Expr distance, double a) {
  Expr x = abs(distance);
  return select(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1,
                select(x < 2, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a, 0));
}

/// Returns the index below `size` that is nearest to a float without a
/// fraction, which may be huge or NaN.
inline Expr getNearestIndex(Expr position, Expr size) {
  Node &node = *position.getNode();
  Expr last = convert(node, size - 1, position.getType());
  Expr inside = select(position > 0, min(position, last), 0);
  return min(toIndex(convert(node, inside, node.getI32Type())), size - 1);
}

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_FILTERS_H
