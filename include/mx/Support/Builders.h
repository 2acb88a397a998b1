//===- Builders.h - Short ways to build tensor IR -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_BUILDERS_H
#define MX_SUPPORT_BUILDERS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::mx {

/// Computes one element from scalars: other elements, or indexes.
using ElementFn = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;

/// Returns a size of `tensor`. It is taken from where the tensor's producers
/// took it, so that a size which was passed along is one value everywhere.
OpFoldResult getSize(ImplicitLocOpBuilder &b, Value tensor, int64_t dim);
SmallVector<OpFoldResult> getSizes(ImplicitLocOpBuilder &b, Value tensor);

/// Builds a tensor that holds `scalar` everywhere.
Value buildFill(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                Value scalar);

/// Builds a tensor whose elements `body` computes from those of `inputs`, each
/// read through its map from the result's indexes.
Value buildMap(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
               ValueRange inputs, ArrayRef<AffineMap> maps, ElementFn body);

/// Builds an element-wise function of tensors that have one shape.
Value buildMap(ImplicitLocOpBuilder &b, ValueRange inputs, ElementFn body);

/// Builds a tensor whose elements `body` computes from their indexes.
Value buildGenerate(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                    ElementFn body);

/// Copies the ops of `body` with `arguments`, and returns what it yields.
SmallVector<Value> cloneBody(OpBuilder &b, Block &body, ValueRange arguments);

/// Builds a tensor whose elements a copy of `body` computes from their indexes.
Value buildFromBody(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                    Block &body);

} // namespace mlir::mx

#endif // MX_SUPPORT_BUILDERS_H
