//===- Passes.td - Passes over host code -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HOST_PASSES_TD
#define MX_DIALECT_HOST_PASSES_TD

include "mx/Machine/Options.td"

def ParallelizeLoopsPass : Pass<"parallelize-loops", "ModuleOp"> {
  let summary = "Gives threads whole loops, so that they need not meet each step";
  let description = [{
    Two loops of kernels that touch different memory, such as the directions of
    a layer, go into a `host.fork`. A loop in which no row depends on another
    goes into a `host.spread`, so that threads take whole sequences. Loops whose
    weights are better kept in several caches are left alone.

    It runs before `--plan-memory`, while every buffer is still distinct.
  }];
  let options = [
    TargetOption<>
  ];
  let dependentDialects = ["arith::ArithDialect", "HostDialect"];
}

def PlanMemoryPass : Pass<"plan-memory", "func::FuncOp"> {
  let summary = "Places buffers in the workspace";
  let description = [{
    Replaces each `host.alloc`. Buffers of constant size are packed into slot 0,
    and each of the others takes a whole slot. Buffers that are never live
    together share their place. A slot whose size does not change in a loop is
    reserved before the loop.

    A buffer that a loop carries gets two places, and each iteration takes the
    one that its argument is not in.
  }];
  let dependentDialects = ["arith::ArithDialect"];
}

def TimeKernelsPass : Pass<"time-kernels", "ModuleOp"> {
  let summary = "Puts timers around kernels, for `--profile`";
  let description = [{
    Gives each call of a kernel, and each linalg op, a row of the profile. The
    row is labelled with the names in the op's location, which for an ONNX model
    are those of the nodes that it came from.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "memref::MemRefDialect", "HostDialect"
  ];
}

def OutlineLoopsPass : Pass<"outline-loops", "ModuleOp"> {
  let summary = "Lowers linalg ops to loops, in functions of their own";
  let description = [{
    Lowers each linalg op on memrefs to a loop nest. The nest moves into a
    private function, which equal nests share, because LLVM takes more than
    linear time over one function with thousands of loops. An op of one
    iteration stays where it is.
  }];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "memref::MemRefDialect",
    "scf::SCFDialect"
  ];
}

#endif // MX_DIALECT_HOST_PASSES_TD
