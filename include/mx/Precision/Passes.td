//===- Passes.td - Products of lower precision -------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PRECISION_PASSES_TD
#define MX_PRECISION_PASSES_TD

include "mx/Machine/Options.td"

def KeepPrecision : Pass<"keep-precision", "ModuleOp"> {
  let summary = "Exempt named nodes from `--reduce-precision`";
  let description = [{
    Marks the locations of the nodes' ops, and of those nested in them. It runs
    on the imported model, where a name that no op has is a mistake. A name may
    have `*` and `?` as wildcards.
  }];
  let options = [ListOption<"nodes", "nodes", "std::string", "The nodes' names">];
}

def AssignPrecision : Pass<"assign-precision", "ModuleOp"> {
  let summary = "Say what `--reduce-precision` is to make of each node";
  let description = [{
    Records a precision for the module, and others for the nodes that are named
    as for `--keep-precision`. Of two entries that name a node, the later holds.
    In a file, both are the attribute `mx.precision`.
  }];
  let options = [
    Option<"precision", "precision", "Precision", "Precision::F32",
           "That of the other nodes; the module's own if this is `f32`",
           "getPrecisionValues()">,
    ListOption<"nodes", "nodes", "std::string", "Each as `NODE=PRECISION`">
  ];
}

def FactorScales : Pass<"factor-scales", "func::FuncOp"> {
  let summary = "Multiply the integers of dequantised operands";
  let description = [{
    A file in the QDQ form dequantises both operands of each product. Where the
    activations have one scale, and the weights are constant with one for each
    channel, this pass takes the product on their integers and scales the sums.
    `--reduce-precision` then brings it to bytes. Products in loops are left.

    Sums that are quantised next are multiplied by the inverse of that scale.
    Other readers of the activations dequantise the bytes for themselves.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "linalg::LinalgDialect", "math::MathDialect",
    "tensor::TensorDialect"
  ];
}

def SwitchPrecision : Pass<"switch-precision", "ModuleOp"> {
  let summary = "Let each call choose the precision of each product";
  let description = [{
    Builds each product that `--reduce-precision` could narrow in float32 and in
    other precisions. A new input, `mx.precisions`, picks one for each group of
    products that share a node. So one compilation gives the error of any mix.

    The module's metadata `products` gives, for each node, the position of its
    group in that input and the precision that it had.
  }];
  let options = [
    ListOption<"precisions", "precisions", "std::string",
               "Those to offer; by default each product's own">,
    TargetOption<>
  ];
  let dependentDialects = [
    "arith::ArithDialect", "linalg::LinalgDialect", "math::MathDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

def ReducePrecision : Pass<"reduce-precision", "func::FuncOp"> {
  let summary = "Narrow the operands of contractions with constant weights";
  let description = [{
    Rewrites each `f32` contraction that has constant weights and is large
    enough to gain. Its result, and all else, stays `f32`.

    - `f16` stores the weights in 16 bits, and widens them as they are read.
    - `bf16` rounds both operands, and sums in `f32`.
    - `int8` scales the weights per channel, scales and shifts the activations
      per row when the model runs, and sums in `i32`.

    For the last two, the reductions become one, whose innermost loop covers the
    four bytes that a lane of a dot-product instruction takes. A target without
    such an instruction for `bf16` only rounds the weights, as for `f16`. An x86
    target without VNNI keeps the activations' bytes in 16 bits, two to a lane.

    A contraction that comes from a quantised node takes the `int8` path at any
    precision. If it is on integers, the result stays exact: an image whose
    zero point is known is read in place, and short sums are taken in `f32`.

    The pass expects `linalg.generic` ops. It writes one contraction for each
    result, which `--cse` and `--merge-contractions` join again.
  }];
  let options = [
    Option<"precision", "precision", "Precision", "Precision::F32",
           "That of nodes that have none; the module's if this is `f32`", "getPrecisionValues()">,
    TargetOption<>
  ];
  let dependentDialects = [
    "arith::ArithDialect", "linalg::LinalgDialect", "math::MathDialect",
    "tensor::TensorDialect"
  ];
}

#endif // MX_PRECISION_PASSES_TD
