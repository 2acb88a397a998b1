//===- Loops.cpp - Facts about loops --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Loops.h"

#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

bool mx::isInnermost(Operation *loop) {
  return !loop->walk([&](LoopLikeOpInterface inner) {
                return WalkResult(success(inner == loop));
              })
              .wasInterrupted();
}

int64_t mx::countOperations(Block &body) {
  return llvm::count_if(body.without_terminator(), [](Operation &op) {
    return op.getNumOperands() != 0 && !isa<CastOpInterface>(op);
  });
}
