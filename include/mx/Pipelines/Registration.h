//===- Registration.h - Dialects and passes -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PIPELINES_REGISTRATION_H
#define MX_PIPELINES_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::mx {

/// Adds mx's dialects, the upstream ones that it builds on, and their external
/// models.
void registerDialects(DialectRegistry &registry);

/// Makes mx's passes and pipelines, and upstream's, available by name.
void registerPasses();

} // namespace mlir::mx

#endif // MX_PIPELINES_REGISTRATION_H
