//===- Passes.td - Linalg to Halide ------------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_LINALGTOHALIDE_PASSES_TD
#define MX_CONVERSION_LINALGTOHALIDE_PASSES_TD

include "mx/Machine/Options.td"

def ConvertLinalgToHalide : Pass<"convert-linalg-to-halide", "ModuleOp"> {
  let summary = "Fuse linalg on tensors into scheduled Halide kernels";
  let description = [{
    Ops that meet point by point become one `halide.kernel`: reductions, the
    element-wise ops before their initial values and after their results, and
    the `tensor.insert_slice` that puts a result in its place. Slices, reshapes,
    transposes and broadcasts become part of their readers' indexes. Equal
    kernels are shared, and `--schedule-kernels` then runs on them.

    Control flow and scalar code stay on the host. So does a linalg op that
    Halide cannot express, with a remark that says why.
  }];
  let options = [
    TargetOption<>,
    Option<"intermediates", "intermediates", "::mlir::mx::Intermediates",
           "::mlir::mx::Intermediates::Tile",
           "Where the values between ops are computed",
           "::mlir::mx::getIntermediatesValues()">,
    Option<"tileRows", "tile-rows", "unsigned", "0",
           "The height of a register tile; 0 asks the cost model">,
    Option<"schedule", "schedule", "bool", "true",
           "Whether the kernels get their schedules">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "halide::HalideDialect",
    "linalg::LinalgDialect", "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // MX_CONVERSION_LINALGTOHALIDE_PASSES_TD
