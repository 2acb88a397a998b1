//===- Canonicalize.h - Canonicalisation that is safe -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_CANONICALIZE_H
#define MX_SUPPORT_CANONICALIZE_H

#include "mlir/Pass/Pass.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::mx {

/// Returns the labels of upstream's canonicalisation patterns that can change a
/// program's results. Give them to a `FrozenRewritePatternSet` that may hold
/// those patterns.
ArrayRef<std::string> getUnsoundPatterns();

/// Returns all the other canonicalisation patterns, with repairs to some, and
/// without those that `omitted` names.
FrozenRewritePatternSet getSoundPatterns(MLIRContext *context,
                                         ArrayRef<std::string> omitted = {});

/// Creates a canonicaliser that applies those.
std::unique_ptr<Pass> createSoundCanonicalizer();

} // namespace mlir::mx

#endif // MX_SUPPORT_CANONICALIZE_H
