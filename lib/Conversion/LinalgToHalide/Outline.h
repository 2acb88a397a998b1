//===- Outline.h - Groups as calls of kernels -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LINALGTOHALIDE_OUTLINE_H
#define MX_LIB_CONVERSION_LINALGTOHALIDE_OUTLINE_H

#include "Fusion.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Support/SameBody.h"

namespace mlir::mx {

/// Turns groups into kernels of one module, and shares those that are equal.
class Outliner {
public:
  explicit Outliner(ModuleOp module) : symbols(module) {}

  /// Replaces the results of `groups`, and leaves their members dead.
  void outline(ArrayRef<Group> groups);

private:
  halide::KernelOp intern(OwningOpRef<halide::KernelOp> kernel,
                          Operation *function);

  SymbolTable symbols;
  DenseMap<Block *, halide::KernelOp, SameBody> kernels;
};

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_OUTLINE_H
