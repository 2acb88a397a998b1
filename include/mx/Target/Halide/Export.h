//===- Export.h - Kernels as machine code and as C++ ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_HALIDE_EXPORT_H
#define MX_TARGET_HALIDE_EXPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mx/Machine/Processor.h"
#include "llvm/IR/Module.h"

namespace mlir::mx::halide {

/// Compiles each schedule of each kernel with Halide, and links the result into
/// `destination` under `KernelOp::getFunctionName`, to be inlined there.
LogicalResult linkKernels(ModuleOp module, const Processor &processor,
                          llvm::Module &destination);

/// Prints each kernel's algorithm and schedules as C++ for Halide's front end.
void emitCpp(ModuleOp module, raw_ostream &os);

/// Adds `--emit-halide` to `mx-translate`.
void registerEmitHalideTranslation(void (*registerDialects)(DialectRegistry &));

} // namespace mlir::mx::halide

#endif // MX_TARGET_HALIDE_EXPORT_H
