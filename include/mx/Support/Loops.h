//===- Loops.h - Facts about loops ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_LOOPS_H
#define MX_SUPPORT_LOOPS_H

#include "mlir/IR/Block.h"

namespace mlir::mx {

/// Returns whether `loop` holds no other.
bool isInnermost(Operation *loop);

/// Counts the arithmetic in the body of a linalg op: one for each op that is
/// neither a constant nor a conversion.
int64_t countOperations(Block &body);

} // namespace mlir::mx

#endif // MX_SUPPORT_LOOPS_H
