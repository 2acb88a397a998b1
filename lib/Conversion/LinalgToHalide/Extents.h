//===- Extents.h - What is known of the size of a var -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LINALGTOHALIDE_EXTENTS_H
#define MX_LIB_CONVERSION_LINALGTOHALIDE_EXTENTS_H

#include "mx/Dialect/Halide/HalideOps.h"

namespace mlir::mx {

/// Records on `var` what is known of `size` at `place`. The fewer sizes there
/// can be, the fewer heights of tile need code.
void describeExtent(halide::VarOp var, OpFoldResult size, Operation *place);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_EXTENTS_H
