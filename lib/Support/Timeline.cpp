//===- Timeline.cpp - Positions of ops in a function ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Timeline.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::mx;

void Timeline::number(Region &region) {
  for (Operation &op : region.getOps()) {
    int64_t start = next++;
    if (!isa<RegionBranchOpInterface>(op)) {
      op.walk([&](Operation *inner) { spans[inner] = {start, start}; });
      continue;
    }
    for (Region &inner : op.getRegions())
      number(inner);
    spans[&op] = {start, next++};
  }
}

Operation *Timeline::getHolder(OpOperand &use) {
  Operation *holder = use.getOwner();
  Region *home = use.get().getParentRegion();
  for (Operation *op = holder; op->getParentRegion() != home;) {
    op = op->getParentOp();
    if (isa<LoopLikeOpInterface>(op))
      holder = op;
  }
  return holder;
}

int64_t Timeline::getEnd(OpOperand &use) const {
  Operation *holder = getHolder(use);
  return holder == use.getOwner() ? getStart(holder) : getEnd(holder);
}
