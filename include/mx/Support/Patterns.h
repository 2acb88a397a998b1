//===- Patterns.h - Rewrite patterns from a file ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_PATTERNS_H
#define MX_SUPPORT_PATTERNS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::mx {

/// Reads PDL, or compiles a `.pdll` file to it with `mlir-pdll`. Such a file
/// may include MLIR's and mx's TableGen files. Errors are diagnostics, and give
/// null.
OwningOpRef<ModuleOp> readPatternFile(StringRef path, MLIRContext *context);

/// Whether there is an op of this name, as far as that can be told without
/// loading its dialect.
bool isKnownOp(StringRef name, MLIRContext *context);

} // namespace mlir::mx

#endif // MX_SUPPORT_PATTERNS_H
