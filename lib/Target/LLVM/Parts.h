//===- Parts.h - Kernels that compile apart ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LLVM_PARTS_H
#define MX_LIB_TARGET_LLVM_PARTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::mx {

/// Moves the kernels of `module` to new modules, each with the functions that
/// launch it. `module` keeps hidden declarations of those. The parts depend on
/// nothing but the module, and the largest come first.
SmallVector<OwningOpRef<ModuleOp>> splitOffKernels(ModuleOp module);

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LLVM_PARTS_H
