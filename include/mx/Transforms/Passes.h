//===- Passes.h - Rewrites of linalg on tensors -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TRANSFORMS_PASSES_H
#define MX_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Transforms/Passes.h.inc"

/// Adds the patterns of `--normalize-tensors`: those for ops on tensors, and
/// those for what loops carry.
void populateNormalizeTensorsPatterns(RewritePatternSet &patterns);
void populateCarriedValuePatterns(RewritePatternSet &patterns);

/// Shrinks the output of a loop of which only one step is read.
void populateSingleStepPatterns(RewritePatternSet &patterns);

} // namespace mlir::mx

#endif // MX_TRANSFORMS_PASSES_H
