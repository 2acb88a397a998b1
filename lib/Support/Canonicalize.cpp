//===- Canonicalize.cpp - Canonicalisation that is safe -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Canonicalize.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

ArrayRef<std::string> mx::getUnsoundPatterns() {
  // It gives a tensor that a loop carries the sizes of its initial value, even
  // if the tensor grows. Clang and GCC spell its name differently.
  static const std::string labels[] = {
      "(anonymous namespace)::ForOpTensorCastFolder",
      "{anonymous}::ForOpTensorCastFolder"};
  return labels;
}

std::unique_ptr<Pass> mx::createSoundCanonicalizer() {
  return createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal),
      getUnsoundPatterns());
}
