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
  /// `schedule` completes each new kernel.
  Outliner(ModuleOp module, function_ref<void(halide::KernelOp)> schedule)
      : symbols(module), schedule(schedule) {}

  /// Replaces the results of `groups`, and leaves their members dead.
  void outline(ArrayRef<Group> groups);

private:
  halide::KernelOp intern(OwningOpRef<halide::KernelOp> kernel,
                          Operation *function);

  SymbolTable symbols;
  function_ref<void(halide::KernelOp)> schedule;
  /// Each distinct kernel as it was before its schedule. Their bodies are keys.
  std::vector<OwningOpRef<halide::KernelOp>> algorithms;
  DenseMap<Block *, halide::KernelOp, SameBody> kernels;
};

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_OUTLINE_H
