//===- Passes.td - From tensors to buffers -----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_TENSORTOHOST_PASSES_TD
#define MX_CONVERSION_TENSORTOHOST_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertTensorToHostPass : Pass<"convert-tensor-to-host", "ModuleOp"> {
  let summary = "Gives the entry function's tensors buffers";
  let description = [{
    Replaces the entry function, in which calls must have been inlined, by
    `@mxrt_main`. Each tensor becomes an address and its sizes.

    - Reshapes, casts and contiguous slices are views of their source.
    - A destination-style op of any dialect is rebuilt on dense memrefs, without
      its results. It writes in place if nothing reads the destination later,
      and otherwise into a copy. A destination never overlaps another operand.
    - Loops and branches pass addresses on, and copy only where two tensors
      would otherwise be overwritten together.
    - A buffer that is returned is the caller's from the start, if its shape is
      known by then.

    Upstream's bufferization is not used, because it either rejects a loop that
    yields a new tensor or allocates in every iteration.
  }];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "host::HostDialect",
    "linalg::LinalgDialect", "memref::MemRefDialect", "scf::SCFDialect",
    "tensor::TensorDialect"
  ];
}

#endif // MX_CONVERSION_TENSORTOHOST_PASSES_TD
