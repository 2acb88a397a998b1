//===- Optimize.h - LLVM's passes for a model -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LLVM_OPTIMIZE_H
#define MX_LIB_TARGET_LLVM_OPTIMIZE_H

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::mx {

enum class CodeOrigin { Host, Halide };

void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              CodeOrigin origin);

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LLVM_OPTIMIZE_H
