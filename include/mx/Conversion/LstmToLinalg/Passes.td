//===- Passes.td - Recurrent layers to linalg --------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CONVERSION_LSTMTOLINALG_PASSES_TD
#define MX_CONVERSION_LSTMTOLINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLstmToLinalg : Pass<"convert-lstm-to-linalg", "ModuleOp"> {
  let summary = "Lower recurrent layers to loops and linalg on tensors";
  let description = [{
    A sequence op becomes an `scf.for` over time. Each step has one chain of
    contractions per gate, and element-wise ops for the rest. `cf.assert` checks
    the lengths, and the sizes that are not static. Each op is canonicalised
    first: it loses what only spells out a default, and a sequence of one step
    becomes a cell, unless a plugin lowers it.

    Each op is lowered inside a private function of its own, so that a device
    can still recognise it. The function's `mx.operator` is `"LSTM"`, `"GRU"` or
    `"RNN"`, and its `mx.attributes` holds the op's attributes.

    The pass runs every lowering that was added with `addLinalgLowering`, so it
    lowers other dialects' ops too.
  }];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "cf::ControlFlowDialect",
    "func::FuncDialect", "linalg::LinalgDialect", "math::MathDialect",
    "mx::lstm::LstmDialect", "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // MX_CONVERSION_LSTMTOLINALG_PASSES_TD
