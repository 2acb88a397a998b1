//===- Interfaces.td - Derivative rules --------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_AUTODIFF_INTERFACES_TD
#define MX_AUTODIFF_INTERFACES_TD

include "mlir/IR/OpBase.td"

def DifferentiableOpInterface : OpInterface<"DifferentiableOp"> {
  let cppNamespace = "::mlir::mx";
  let description = [{
    The derivative rules of an op. They are called only for an op that has an
    active result: one that depends on a chosen input, and that an output
    depends on.
  }];
  let methods = [
    InterfaceMethod<[{
        Reports each pair of values of which the second changes smoothly with
        the first. By default every result depends on everything that the op
        reads.
      }], "void", "forEachDependence", (ins "DependenceFn":$report), "",
      "detail::reportAllDependences($_op, report);">,
    InterfaceMethod<[{
        Replaces the op with others that have rules, or fails and leaves it
        alone. This is tried before any derivative is built.
      }], "LogicalResult", "decompose",
      (ins "RewriterBase &":$rewriter, "const Activity &":$activity), "",
      "return failure();">,
    InterfaceMethod<[{
        Sets the tangents of the results from those of the operands.
      }], "LogicalResult", "buildTangent", (ins "Tangents &":$tangents), "",
      "return detail::reportMissingRule($_op);">,
    InterfaceMethod<[{
        Adds to the adjoints of the operands. `seeds` holds those of the
        results, with null for zero. The rule may use the op's operands and
        results: the pass saves or recomputes the ones that it does use.
      }], "LogicalResult", "buildAdjoint",
      (ins "ValueRange":$seeds, "Adjoints &":$adjoints), "",
      "return detail::reportMissingRule($_op);">
  ];
}

#endif // MX_AUTODIFF_INTERFACES_TD
