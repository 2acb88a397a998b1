//===- HideConstants.h - Constants that Halide refuses ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_HIDECONSTANTS_H
#define MX_LIB_TARGET_HALIDE_HIDECONSTANTS_H

#include <Halide.h>

namespace mlir::mx::halide {

/// Hides from Halide's code generator the constants that it would stop at.
void addConstantHiding(Halide::Pipeline &pipeline);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_HIDECONSTANTS_H
