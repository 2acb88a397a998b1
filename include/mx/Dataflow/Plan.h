//===- Plan.h - A partitioned function as a list of steps -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_PLAN_H
#define MX_DATAFLOW_PLAN_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mx/Dataflow/Device.h"
#include "mx/Dialect/Dataflow/Dataflow.h"

namespace mlir::mx::dataflow {

/// What runs in turn for one frame. Its values are those that `getOrigin`
/// gives, and never weights unless a step outputs them.
struct Plan {
  /// A stage, or the host's ops between two subgraphs.
  struct Step {
    std::string name;
    StageOp stage;
    SmallVector<Operation *> hostOps;
    SmallVector<Value> inputs, outputs;
    int64_t operations = 0;
    int64_t weightBytes = 0;
  };

  /// A piece of state, and the steps from its first reader to its writer. The
  /// next frame cannot enter them until this one has left.
  struct Piece {
    Value read, written;
    size_t firstStep, lastStep;
  };

  Plan(func::FuncOp function, const Device &device);

  /// Returns whether a stream keeps `value` inside one step.
  bool isResident(Value value) const;

  std::vector<Step> steps;
  std::vector<Piece> pieces;
  /// The step after the last of each thread of the asynchronous runtime.
  std::vector<size_t> threadEnds;
};

/// Returns a module whose entry function is `step`, with its weights and with
/// no op of the dataflow dialect. `symbols` are those of the plan's module.
OwningOpRef<ModuleOp> outline(const Plan::Step &step,
                              const SymbolTable &symbols);

/// Describes the plan, with an estimate of its speed if the device has figures.
llvm::json::Object describe(const Plan &plan, const Device &device);

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_PLAN_H
