//===- Launcher.h - The host function that runs a kernel --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H
#define MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H

#include "Patterns.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mx/Dialect/Halide/HalideOps.h"

namespace mlir::mx {

/// A launcher is an `mxrt_task`. Its closure is an array of words: for each
/// argument of the kernel a scalar, or an address and the dynamic sizes; then
/// the dynamic extents; and last whether to run backwards.
int64_t countClosureWords(halide::KernelOp kernel);

/// Builds the address of a word of a closure.
Value buildWordAddress(ImplicitLocOpBuilder &b, Value closure, int64_t word);

std::string getLauncherName(StringRef kernel);

/// Builds the function that runs one thread's part of `kernel`, as its
/// `halide.distribute` says.
func::FuncOp buildLauncher(halide::KernelOp kernel, Globals &globals);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H
