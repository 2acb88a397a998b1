//===- Locations.h - The nodes that an op came from -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_LOCATIONS_H
#define MX_SUPPORT_LOCATIONS_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::mx {

/// Returns the names in `loc`, which for an imported model are its nodes'.
SetVector<StringRef> getNames(Location loc);

/// Returns what the nodes in `loc` are called in flags: their names, or in a
/// file without any, `LINE:COLUMN`.
SmallVector<std::string> getNodeNames(Location loc);

/// Whether `name` fits `pattern`, in which only `*` and `?` are special.
bool matchesWildcards(StringRef pattern, StringRef name);

} // namespace mlir::mx

#endif // MX_SUPPORT_LOCATIONS_H
