//===- Evaluator.h - Tensor ops at compile time ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_EVALUATOR_H
#define MX_SUPPORT_EVALUATOR_H

#include "mx/Support/Constants.h"

namespace mlir::mx {

/// Computes `tensor`, if it depends on constants alone and is cheap enough.
/// The IR is not changed.
std::optional<ConstantData> evaluateConstant(Value tensor);

} // namespace mlir::mx

#endif // MX_SUPPORT_EVALUATOR_H
