//===- Transposition.cpp - The recipe for maps that transpose -------------===//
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

/// Finds an outer var along which an access is contiguous that is not so along
/// the vector.
static VarOp findCrossed(const KernelWork &work) {
  VarOp vector = work.vector.var, crossed;
  for (VarOp var : work.vars) {
    if (var == vector)
      break;
    auto isCrossed = [&](const Access &access) {
      return access.getStride(var) == 1 &&
             !llvm::is_contained({0, 1}, access.getStride(vector));
    };
    if (estimateLength(var.getSize()) > work.vector.lanes &&
        llvm::any_of(work.output.accesses, isCrossed))
      crossed = var;
  }
  return crossed;
}

std::optional<std::string>
halide::scheduleTransposition(const KernelWork &work, const ScheduleOptions &) {
  auto [vector, lanes, tail, partials] = work.vector;
  VarOp crossed =
      vector && work.reductions.empty() ? findCrossed(work) : VarOp();
  if (!crossed)
    return std::nullopt;
  ScheduleBuilder b(work, {work.getSharedVar()});
  b.startSchedule();

  Value output = work.output.op->getResult(0);
  std::string x = getName(vector), y = getName(crossed);
  int64_t line = kLineBytes / sizeof(float);
  SplitOp::create(b, output, x, x + "o", x + "i", lanes, tail);
  SplitOp::create(b, output, y, y + "o", y + "i", line, Tail::GuardWithIf);
  Loops loops = {x + "i", y + "i", x + "o"};
  for (VarOp var : llvm::reverse(work.vars))
    if (var != vector)
      loops.push_back(var == crossed ? y + "o" : getName(var));
  b.reorder(output, loops);
  VectorizeOp::create(b, output, x + "i");
  if (tail == Tail::ShiftInwards)
    NeverPartitionOp::create(b, output, x + "o");
  return llvm::formatv("a transposition in tiles of {0} by {1}", line, lanes);
}
