//===- KernelBuilder.h - The algorithm of a group ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LINALGTOHALIDE_KERNELBUILDER_H
#define MX_LIB_CONVERSION_LINALGTOHALIDE_KERNELBUILDER_H

#include "Fusion.h"
#include "mx/Dialect/Halide/HalideOps.h"

namespace mlir::mx {

struct BuiltKernel {
  /// In no module yet, and without a schedule.
  OwningOpRef<halide::KernelOp> kernel;
  /// The host's values for the arguments that precede the outputs.
  SmallVector<Value> inputs;
};

/// Writes `group` as a kernel with one output for each result that it stores.
BuiltKernel buildKernel(const Group &group);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_KERNELBUILDER_H
