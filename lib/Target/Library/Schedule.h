//===- Schedule.h - The dispatcher's tables ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LIBRARY_SCHEDULE_H
#define MX_LIB_TARGET_LIBRARY_SCHEDULE_H

#include "mx/Dataflow/Plan.h"
#include "mx/Target/Library/Library.h"

namespace mlir::mx {

/// How one step of a plan was compiled: to `main`, or else to a program.
struct StepCode {
  std::string name;
  std::string main;
  int64_t slotCount = 0;
  llvm::Constant *device = nullptr;
  llvm::GlobalVariable *program = nullptr;
  int64_t site = -1;
};

/// Some consecutive steps that are called as one model.
struct Routine {
  /// The position of the first of `steps` in the plan.
  size_t firstStep;
  ArrayRef<dataflow::Plan::Step> steps;
  SmallVector<Value> arguments, results;
  /// The states that it divides and joins itself.
  SmallVector<dataflow::PackOp> packs;
};

/// Describes a value that passes between steps.
Port getValuePort(Value value, const ModelInterface &interface);

/// Defines what `addProgram` takes, so that the dispatcher runs `routine`.
void addDispatch(llvm::Module &module, const Routine &routine,
                 ArrayRef<StepCode> code, const ModelInterface &interface);

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LIBRARY_SCHEDULE_H
