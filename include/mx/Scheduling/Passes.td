//===- Passes.td - The pass that schedules kernels ---------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SCHEDULING_PASSES_TD
#define MX_SCHEDULING_PASSES_TD

include "mx/Machine/Options.td"

def ScheduleKernels : Pass<"schedule-kernels", "ModuleOp"> {
  let summary = "Give a schedule to each Halide kernel that has none";
  let description = [{
    The strides of a kernel's accesses decide which var is vectorised, and then
    which recipe applies: a product, a reduction, a transposition or a map. The
    recipe fits it to the target's vectors, registers and caches. Each call
    gets a remark that describes its tile.

    A loop that sweeps a kernel's weights then does so forwards and backwards
    in turn.
  }];
  let options = [
    TargetOption<>,
    Option<"inlineReductions", "inline-reductions", "bool", "false",
           "Keeps the sums of one vector, and not of a tile">,
    Option<"tileRows", "tile-rows", "unsigned", "0",
           "The height of a register tile; 0 asks the cost model">
  ];
  let dependentDialects = ["arith::ArithDialect", "halide::HalideDialect"];
}

#endif // MX_SCHEDULING_PASSES_TD
