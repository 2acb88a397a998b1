//===- Simplify.h - Tidying before and after --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_SIMPLIFY_H
#define MX_LIB_AUTODIFF_SIMPLIFY_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::mx::autodiff {

/// Inlines the functions that are called once, so that their values can be
/// stored rather than computed again, and merges equal expressions, so that
/// each is differentiated once.
void simplifyPrimal(ModuleOp module);

/// Removes what the rules built and nothing needs, and merges what they built
/// twice. If it `willBeCut` into halves, the outputs stay free of the seeds.
void simplifyDerivative(ModuleOp module, bool willBeCut = false);

/// Computes an element-wise output in the same op as its derivative, which has
/// the same intermediates. The output then seems to depend on the seeds.
void joinOutputMaps(Block &body, unsigned numOutputs);

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_SIMPLIFY_H
