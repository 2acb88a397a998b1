//===- NormOps.td - A layer-normalised LSTM cell -----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_EXAMPLES_PLUGIN_NORMOPS_TD
#define MX_EXAMPLES_PLUGIN_NORMOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Norm_Dialect : Dialect {
  let name = "norm";
  let cppNamespace = "::norm";
}

def Norm_LstmCellOp : Op<Norm_Dialect, "lstm_cell", [
    NoMemoryEffect, AllTypesMatch<["cell", "next_hidden", "next_cell"]>]> {
  let summary = "One step of an LSTM whose gates are normalised";
  let description = [{
    For the gates i, o, f and g, `weights` is `4 x H x K`, and `gain` and `bias`
    are `4 x H`. `input` is `N x K`: the features joined with the hidden state.
    Each gate's product is normalised over its `H` units before it is activated.
  }];
  let arguments = (ins 2DTensorOf<[F32]>:$input, 2DTensorOf<[F32]>:$cell,
                       3DTensorOf<[F32]>:$weights, 2DTensorOf<[F32]>:$gain,
                       2DTensorOf<[F32]>:$bias, F32Attr:$epsilon);
  let results = (outs 2DTensorOf<[F32]>:$next_hidden,
                      2DTensorOf<[F32]>:$next_cell);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Norm_LstmOp : Op<Norm_Dialect, "lstm", [NoMemoryEffect]> {
  let summary = "A layer of normalised cells, which starts from zeros";
  let description = [{
    `input` is `T x N x I`, and the result `T x N x H`. The other operands are
    the cell's, with `K = I + H`.
  }];
  let arguments = (ins 3DTensorOf<[F32]>:$input, 3DTensorOf<[F32]>:$weights,
                       2DTensorOf<[F32]>:$gain, 2DTensorOf<[F32]>:$bias,
                       F32Attr:$epsilon);
  let results = (outs 3DTensorOf<[F32]>:$output);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

#endif // MX_EXAMPLES_PLUGIN_NORMOPS_TD
