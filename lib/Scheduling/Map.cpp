//===- Map.cpp - The recipe for element-wise kernels ----------------------===//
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

static constexpr int64_t kMaxRepeats = 8;

/// Finds a short outer var whose values share their loads.
static VarOp findRepeated(const KernelWork &work) {
  VarOp vector = work.vector.var;
  for (VarOp var : work.vars) {
    if (var == vector)
      break;
    int64_t shared =
        llvm::count_if(work.getOutputLoads(), [&](const Access &access) {
          return access.getStride(vector) && !access.getStride(var);
        });
    if (var.getExtent() && var.getSize() <= std::min(shared, kMaxRepeats))
      return var;
  }
  return {};
}

std::optional<std::string> halide::scheduleMap(const KernelWork &work,
                                               const ScheduleOptions &) {
  auto [vector, lanes, tail, partials] = work.vector;
  if (!vector || !work.reductions.empty())
    return std::nullopt;
  VarOp repeated = findRepeated(work), rows = work.getSharedVar();
  if (repeated && rows == repeated)
    rows = work.vars[1] == vector ? VarOp() : work.vars[1];
  ScheduleBuilder b(work, {rows});
  b.startSchedule();

  Value output = work.output.op->getResult(0);
  std::string x = getName(vector);
  SplitOp::create(b, output, x, x + "o", x + "i", lanes, tail);
  // Short loops inside the vector's are unrolled, so that Halide turns their
  // strided accesses into shuffles.
  Loops loops = {x + "i"};
  int64_t copies = 1;
  for (VarOp var : llvm::reverse(work.vars)) {
    if (var == vector)
      break;
    loops.push_back(getName(var));
    copies *= var.getExtent().value_or(kMaxUnroll + 1);
    copies = std::min(copies, kMaxUnroll + 1);
    if (copies <= kMaxUnroll)
      UnrollOp::create(b, output, var.getName());
  }
  if (repeated) {
    loops.push_back(getName(repeated));
    UnrollOp::create(b, output, loops.back());
  }
  loops.push_back(x + "o");
  if (repeated)
    for (VarOp var : llvm::reverse(work.vars))
      if (var != vector && !llvm::is_contained(loops, getName(var)))
        loops.push_back(getName(var));
  if (loops.size() > 2)
    b.reorder(output, loops);
  VectorizeOp::create(b, output, x + "i");
  if (tail == Tail::ShiftInwards)
    NeverPartitionOp::create(b, output, x + "o");
  return llvm::formatv("a map in vectors of {0}", lanes);
}
