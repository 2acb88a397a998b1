//===- Reduction.cpp - The recipe for reductions along a vector -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Directives.h"
#include "Recipes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// Keeps `lanes` partial results along the dense rvar of `update`.
static void writePartials(ScheduleBuilder &b, UpdateOp update, int64_t lanes,
                          FuncOp output, StringRef level) {
  Value dense = StageWork(update).findDenseRvar();
  std::string k = getName(dense);
  if (dense != update.getRvars().back()) {
    Loops loops = {k};
    for (Value rvar : llvm::reverse(update.getRvars()))
      if (rvar != dense)
        loops.push_back(getName(rvar));
    b.reorder(update, loops);
  }
  SplitOp::create(b, update, k, k + "o", k + "i", lanes, Tail::GuardWithIf);
  auto partial = RFactorOp::create(b, update.getType(), update.getType(),
                                   update, k + "i", "lane");
  ComputeAtOp::create(b, partial.getPure(), level, output);
  VectorizeOp::create(b, partial.getPure(), "lane");
  VectorizeOp::create(b, partial.getUpdate(), "lane");
  // Halide only reduces across lanes where the order cannot matter.
  if (llvm::any_of(update.getValues().getTypes(), llvm::IsaPred<FloatType>)) {
    UnrollOp::create(b, update, k + "i");
  } else {
    AtomicOp::create(b, update);
    VectorizeOp::create(b, update, k + "i");
  }
}

std::optional<std::string> halide::scheduleReduction(const KernelWork &work,
                                                     const ScheduleOptions &) {
  if (work.vector.var)
    return std::nullopt;
  KernelOp kernel = work.kernel;
  FuncOp output = kernel.getOutput();
  int64_t lanes = work.vector.partials;
  ScheduleBuilder b(work, {work.getSharedVar()});
  b.startSchedule();
  for (FuncOp func : kernel.getOps<FuncOp>()) {
    if (func == output)
      continue;
    StringRef level = kernel.getVars().back().getName();
    ComputeAtOp::create(b, func, level, output);
    for (UpdateOp update : kernel.getOps<UpdateOp>())
      if (lanes && getFunc(update) == func)
        writePartials(b, update, lanes, output, level);
  }
  if (!lanes)
    return "one element at a time, as no loop gains from a vector";
  return llvm::formatv("a reduction with {0} partial results", lanes);
}
