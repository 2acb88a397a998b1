//===- Expressions.h - What a kernel can compute ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HALIDE_EXPRESSIONS_H
#define MX_DIALECT_HALIDE_EXPRESSIONS_H

#include "mlir/IR/Operation.h"

namespace mlir::mx::halide {

/// Returns whether a kernel has scalars of `type`.
bool isScalarType(Type type);

/// Returns the row of Expressions.def that gives the meaning of `op`.
std::optional<unsigned> findExpression(Operation *op);

/// Returns whether `op` is a constant that a kernel can hold, or has a row.
bool isExpression(Operation *op);

} // namespace mlir::mx::halide

#endif // MX_DIALECT_HALIDE_EXPRESSIONS_H
