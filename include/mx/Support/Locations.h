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

} // namespace mlir::mx

#endif // MX_SUPPORT_LOCATIONS_H
