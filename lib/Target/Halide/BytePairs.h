//===- BytePairs.h - Dot products of bytes, by way of pairs -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_BYTEPAIRS_H
#define MX_LIB_TARGET_HALIDE_BYTEPAIRS_H

#include <Halide.h>

namespace mlir::mx::halide {

/// Has each dot product of unsigned and signed bytes sum its pairs in 16 bits,
/// which x86 does in one instruction. The caller knows that none saturates.
void addBytePairs(Halide::Pipeline &pipeline);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_BYTEPAIRS_H
