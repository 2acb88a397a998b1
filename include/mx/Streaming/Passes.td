//===- Passes.td - Passes for streams ----------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_STREAMING_PASSES_TD
#define MX_STREAMING_PASSES_TD

include "mlir/Pass/PassBase.td"

def Stream : Pass<"stream", "ModuleOp"> {
  let summary = "Make a function of whole sequences take a chunk at a time";
  let description = [{
    Replaces the entry function with one of static shapes. The frames that
    windows look back on, and the values that loops over time carry, become
    resident states. Each port with a time axis gets an `mx.timeline`, which
    gives that axis and an output's delay.

    Rules come from the `StreamableOp` interface. An op whose result depends on
    the end of a sequence is an error.
  }];
  let options = [
    ListOption<"inputs", "inputs", "std::string",
               "Each input that has a time axis, as NAME:AXIS=CHUNK">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "cf::ControlFlowDialect",
    "func::FuncDialect", "linalg::LinalgDialect", "lstm::LstmDialect",
    "math::MathDialect", "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

def BatchStreams : Pass<"batch-streams", "ModuleOp"> {
  let summary = "Make the entry function advance many streams at once";
  let description = [{
    Gives each port, and each tensor that depends on one, a new first axis with
    a row for each stream. No op reads across that axis. An op that cannot take
    it, such as a branch on data, runs in a loop over the streams.

    The function is marked `mx.batches_streams`, and so its callers see the
    ports of one stream.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "cf::ControlFlowDialect", "linalg::LinalgDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // MX_STREAMING_PASSES_TD
