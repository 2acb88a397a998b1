//===- BuiltinRules.h - The rules for upstream dialects ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_BUILTINRULES_H
#define MX_LIB_AUTODIFF_BUILTINRULES_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::mx::autodiff {

void registerScalarRules(DialectRegistry &registry);
void registerTensorRules(DialectRegistry &registry);
void registerLinalgRules(DialectRegistry &registry);
void registerControlFlowRules(DialectRegistry &registry);
void registerCallRule(DialectRegistry &registry);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_BUILTINRULES_H
