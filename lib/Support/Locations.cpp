//===- Locations.cpp - The nodes that an op came from ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Locations.h"

#include "mlir/IR/Visitors.h"

using namespace mlir;

SetVector<StringRef> mx::getNames(Location loc) {
  SetVector<StringRef> names;
  loc->walk([&](Location part) {
    if (auto named = dyn_cast<NameLoc>(part))
      names.insert(named.getName());
    return WalkResult::advance();
  });
  return names;
}
