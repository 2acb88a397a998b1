//===- Passes.td - Passes that users supply the rules of ---*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PLUGIN_PASSES_TD
#define MX_PLUGIN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ApplyPatterns : Pass<"apply-patterns"> {
  let summary = "Apply the rewrite patterns of a PDLL or PDL file";
  let description = [{
    Applies the file's patterns until none matches. A `.pdll` file may include
    the TableGen files of MLIR and of mx, and create ops of the `arith`,
    `linalg`, `lstm`, `math`, `scf` and `tensor` dialects and of any that the
    model uses. It cannot call native code.

    `mx-compile --patterns FILE` runs this pass on the IR as imported, and again
    once it is lowered to linalg.
  }];
  let options = [
    Option<"file", "file", "std::string", [{""}], "The file of patterns">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::mx::lstm::LstmDialect",
    "::mlir::pdl::PDLDialect", "::mlir::pdl_interp::PDLInterpDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

#endif // MX_PLUGIN_PASSES_TD
