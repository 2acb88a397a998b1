//===- Passes.td - From host code to LLVM ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_HOSTTOLLVM_PASSES_TD
#define MX_CONVERSION_HOSTTOLLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertHostToLLVMPass : Pass<"convert-host-to-llvm", "ModuleOp"> {
  let summary = "Lowers planned host code to the LLVM dialect";
  let description = [{
    Lowers the module's functions against `mx/Runtime/Abi.h`. `@mxrt_main` takes
    the runtime's frame and returns a status: a `cf.assert` that fails, or
    memory that cannot be had, makes it return 1. Other ops of the module stay
    as they are.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "cf::ControlFlowDialect", "LLVM::LLVMDialect",
    "scf::SCFDialect"
  ];
}

#endif // MX_CONVERSION_HOSTTOLLVM_PASSES_TD
