//===- LazyCalls.h - Library calls behind a branch --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_LAZYCALLS_H
#define MX_LIB_TARGET_HALIDE_LAZYCALLS_H

#include <Halide.h>

namespace mlir::mx::halide {

/// Has `select(c, f(x), y)` call the C library only if some lane needs it.
void addLazyCalls(Halide::Pipeline &pipeline);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_LAZYCALLS_H
