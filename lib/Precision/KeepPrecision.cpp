//===- KeepPrecision.cpp - Exempting nodes by name ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Precision/Passes.h"

#include "llvm/ADT/StringSet.h"

namespace mlir::mx {
#define GEN_PASS_DEF_KEEPPRECISION
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

namespace {

struct KeepPrecision final : mx::impl::KeepPrecisionBase<KeepPrecision> {
  using Base::Base;

  void runOnOperation() override {
    llvm::StringSet<> wanted(llvm::from_range, nodes), found;
    getOperation().walk([&](Operation *op) {
      // A weight has a name too, but is no node.
      auto name = op->getLoc()->findInstanceOf<NameLoc>();
      if (!name || op->hasTrait<OpTrait::ConstantLike>() ||
          !wanted.contains(name.getName()))
        return;
      found.insert(name.getName());
      op->walk([](Operation *part) {
        if (getPrecisionMark(part->getLoc()) != PrecisionMark::Kept)
          part->setLoc(addPrecisionMark(part->getLoc(), PrecisionMark::Kept));
      });
    });
    for (StringRef name : nodes) {
      if (found.contains(name))
        continue;
      emitError(UnknownLoc::get(&getContext()), "cannot keep '")
          << name << "' in float32: no node of that name computes anything";
      signalPassFailure();
    }
  }
};

} // namespace
