//===- Passes.td - Automatic differentiation ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_AUTODIFF_PASSES_TD
#define MX_AUTODIFF_PASSES_TD

include "mlir/Pass/PassBase.td"

def Autodiff : Pass<"autodiff", "ModuleOp"> {
  let summary = "Replace the entry function with its tangent or its adjoint";
  let description = [{
    Differentiates the floating-point results of the entry function with respect
    to the arguments in `wrt`. The result is ordinary IR, which can be
    differentiated again.

    | `mode`     | Takes, after the inputs     | Returns                  |
    |------------|-----------------------------|--------------------------|
    | `tangent`  | `d_<wrt>`                   | outputs, `d_<output>`    |
    | `adjoint`  | `d_<output>`                | outputs, `d_<wrt>`       |
    | `forward`  |                             | outputs, `saved_<k>`     |
    | `backward` | `saved_<k>`, `d_<output>`   | `d_<wrt>`                |

    `forward` and `backward` are the two halves of `adjoint`.

    Rules come from the `DifferentiableOp` interface. An active op that has none
    is an error.
  }];
  let options = [
    Option<"mode", "mode", "mx::DerivativeMode", "mx::DerivativeMode::Adjoint",
           "What to build", [{::llvm::cl::values(
      clEnumValN(mx::DerivativeMode::Primal, "primal",
                 "Nothing: only check the names"),
      clEnumValN(mx::DerivativeMode::Tangent, "tangent",
                 "The outputs and a Jacobian-vector product"),
      clEnumValN(mx::DerivativeMode::Adjoint, "adjoint",
                 "The outputs and a vector-Jacobian product"),
      clEnumValN(mx::DerivativeMode::Forward, "forward",
                 "The first half of the adjoint"),
      clEnumValN(mx::DerivativeMode::Backward, "backward",
                 "The second half of the adjoint"))}]>,
    ListOption<"wrt", "wrt", "std::string",
               "Arguments by name, with * and ? as wildcards, or by position "
               "if they have no name; by default all floating-point ones">,
    Option<"checkpoint", "checkpoint", "bool", "false",
           "Recompute loops, so that the state stored for T steps grows as "
           "the square root of T">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "cf::ControlFlowDialect",
    "func::FuncDialect", "linalg::LinalgDialect", "math::MathDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // MX_AUTODIFF_PASSES_TD
