//===- Autodiff.h - Automatic differentiation -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_AUTODIFF_AUTODIFF_H
#define MX_AUTODIFF_AUTODIFF_H

#include "mlir/Pass/Pass.h"

namespace mlir::mx {

enum class DerivativeMode { Primal, Tangent, Adjoint, Forward, Backward };

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Autodiff/Passes.h.inc"

/// Attaches derivative rules to the ops of arith, math, tensor, linalg, scf and
/// func.
void registerDerivativeRules(DialectRegistry &registry);

} // namespace mlir::mx

#endif // MX_AUTODIFF_AUTODIFF_H
