//===- Precision.cpp - Precisions, and who asks for them ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Precision.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace mlir::mx;
using enum PrecisionMark;

static StringAttr getMetadata(Location loc, PrecisionMark mark) {
  assert(mark != None && "no mark has no metadata");
  return StringAttr::get(loc.getContext(),
                         mark == Kept ? "mx.kept" : "mx.quantized");
}

Location mx::addPrecisionMark(Location loc, PrecisionMark mark) {
  return FusedLoc::get(loc.getContext(), loc, getMetadata(loc, mark));
}

PrecisionMark mx::getPrecisionMark(Location loc) {
  if (auto call = dyn_cast<CallSiteLoc>(loc))
    return std::max(getPrecisionMark(call.getCallee()),
                    getPrecisionMark(call.getCaller()));
  auto fused = dyn_cast<FusedLoc>(loc);
  if (!fused || fused.getLocations().empty())
    return None;
  for (PrecisionMark mark : {Kept, Quantized})
    if (fused.getMetadata() == getMetadata(loc, mark))
      return mark;
  auto marks = llvm::map_to_vector(fused.getLocations(), getPrecisionMark);
  return llvm::is_contained(marks, Kept) ? Kept : *llvm::min_element(marks);
}
