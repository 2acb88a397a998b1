//===- Signature.cpp - The entry function ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Signature.h"

using namespace mlir;

FailureOr<func::FuncOp> mx::getEntryFunction(ModuleOp module) {
  SmallVector<func::FuncOp> candidates;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal() || !function.isPublic())
      continue;
    if (function.getName() == "main")
      return function;
    candidates.push_back(function);
  }
  if (candidates.size() == 1)
    return candidates.front();
  return emitError(module.getLoc())
         << "expected a function @main or exactly one public function, but "
            "found "
         << candidates.size();
}
