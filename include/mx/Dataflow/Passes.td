//===- Passes.td - Partitioning for a device ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_PASSES_TD
#define MX_DATAFLOW_PASSES_TD

include "mlir/Pass/PassBase.td"

def PartitionPass : Pass<"dataflow-partition", "::mlir::ModuleOp"> {
  let summary = "Moves what a device supports into subgraphs and stages";
  let description = [{
    Divides the body of the entry function between the host and a device:

    1. Each argument with `mx.state` is split into the pieces that layers read
       and write.
    2. The device's patterns claim groups of operators, and its file says which
       of the other operators it supports.
    3. Supported neighbours merge into maximal subgraphs, without a cycle.
    4. A subgraph that saves less than its transfers cost stays on the host, as
       do operators whose weights find no room.
    5. The subgraphs are cut into stages, so that the slowest chip is as fast as
       it can be. No cut separates the reader of a state from its writer.

    Remarks in the category `dataflow` give the reason for each decision.
  }];
  let options = [
    Option<"device", "device", "std::string", "",
           "An installed device's name, or a device file">,
    Option<"graph", "graph", "std::string", "",
           "A file to write a Graphviz picture of the result to">
  ];
  let dependentDialects = [
    "::mlir::mx::dataflow::DataflowDialect",
    "::mlir::pdl::PDLDialect",
    "::mlir::pdl_interp::PDLInterpDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // MX_DATAFLOW_PASSES_TD
