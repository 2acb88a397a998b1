//===- Locations.cpp - The nodes that an op came from ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Locations.h"

#include "mlir/IR/Visitors.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/GlobPattern.h"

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

SmallVector<std::string> mx::getNodeNames(Location loc) {
  auto names = llvm::to_vector_of<std::string>(getNames(loc));
  if (names.empty())
    loc->walk([&](Location part) {
      if (auto place = dyn_cast<FileLineColLoc>(part))
        names.push_back(
            llvm::formatv("{0}:{1}", place.getLine(), place.getColumn()));
      return WalkResult::advance();
    });
  return names;
}

bool mx::matchesWildcards(StringRef pattern, StringRef name) {
  if (pattern.find_first_of("*?") == StringRef::npos)
    return pattern == name;
  // Exporters put brackets in names.
  std::string glob;
  for (char c : pattern)
    glob += (c == '*' || c == '?' ? "" : "\\") + std::string(1, c);
  return llvm::cantFail(llvm::GlobPattern::create(glob)).match(name);
}
