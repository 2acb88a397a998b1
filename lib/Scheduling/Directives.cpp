//===- Directives.cpp - What the recipes write schedules with -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Directives.h"

using namespace mlir;
using namespace mlir::mx::halide;

std::string mx::halide::getName(Value var) {
  auto rvar = var.getDefiningOp<RVarOp>();
  return (rvar ? rvar.getName() : var.getDefiningOp<VarOp>().getName()).str();
}

ScheduleBuilder::ScheduleBuilder(const KernelWork &work,
                                 Distribution distribution)
    : ImplicitLocOpBuilder(
          atBlockEnd(work.kernel->getLoc(), KernelOp(work.kernel).getBody())),
      work(work), distribution(distribution) {
  auto [rows, panel, sharePanels] = distribution;
  VarOp panels = work.vector.var;
  if (rows || panel)
    DistributeOp::create(*this, rows ? rows : Value(), panel ? panels : Value(),
                         panel ? getI64IntegerAttr(panel) : nullptr,
                         sharePanels);
}

void ScheduleBuilder::startSchedule(int64_t height) {
  KernelOp kernel = work.kernel;
  setInsertionPointToEnd(kernel.getBody());
  createBlock(&ScheduleOp::create(*this, height).getRegion());
  FuncOp output = kernel.getOutput();
  for (VarOp var : work.vars) {
    if (int64_t panel = distribution.panel; panel && var == work.vector.var) {
      AlignMinOp::create(*this, output, var.getName(), panel);
      if (var.getSize() % panel == 0)
        BoundExtentOp::create(*this, output, var.getName(), panel);
    } else if (var.getExtent() &&
               (var != distribution.rows || var.getSize() == height)) {
      BoundOp::create(*this, output, var.getName(), var.getSize());
    }
  }
}

void ScheduleBuilder::reorder(Value stage, const Loops &loops) {
  ReorderOp::create(*this, stage,
                    getStrArrayAttr(llvm::to_vector_of<StringRef>(loops)));
}
