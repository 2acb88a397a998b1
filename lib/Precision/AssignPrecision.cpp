//===- AssignPrecision.cpp - The precisions of nodes ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Precision/Passes.h"
#include "mx/Support/Locations.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::mx {
#define GEN_PASS_DEF_ASSIGNPRECISION
#define GEN_PASS_DEF_KEEPPRECISION
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

namespace {

/// A module's ops, by their nodes.
class Nodes {
public:
  explicit Nodes(ModuleOp module) {
    module.walk([&](Operation *op) {
      // A weight has a name too, but is no node.
      if (op->hasTrait<OpTrait::ConstantLike>() ||
          isa<ModuleOp, func::FuncOp>(op))
        return;
      for (std::string &name : getNodeNames(op->getLoc()))
        ops[name].push_back(op);
    });
  }

  /// Returns whether any node fits `pattern`.
  bool assign(StringRef pattern, Precision precision) {
    bool isFound = false;
    for (const auto &[name, parts] : ops) {
      if (!matchesWildcards(pattern, name))
        continue;
      isFound = true;
      for (Operation *op : parts)
        op->walk([&](Operation *part) {
          part->setLoc(addPrecision(part->getLoc(), precision));
        });
    }
    return isFound;
  }

private:
  llvm::StringMap<SmallVector<Operation *>> ops;
};

struct KeepPrecision final : mx::impl::KeepPrecisionBase<KeepPrecision> {
  using Base::Base;

  void runOnOperation() override {
    Nodes all(getOperation());
    for (StringRef name : nodes) {
      if (all.assign(name, Precision::F32))
        continue;
      emitError(UnknownLoc::get(&getContext()), "cannot keep '")
          << name << "' in float32: no node of that name computes anything";
      signalPassFailure();
    }
  }
};

struct AssignPrecision final : mx::impl::AssignPrecisionBase<AssignPrecision> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    // The attribute also tells a reader of the module that it has marks.
    if (precision != Precision::F32 || !module->hasAttr(kPrecisionAttr))
      module->setAttr(
          kPrecisionAttr,
          StringAttr::get(&getContext(), getPrecisionName(precision)));
    if (nodes.empty())
      return;
    Nodes all(module);
    for (StringRef entry : nodes) {
      auto [name, text] = entry.rsplit('=');
      std::optional<Precision> wanted = parsePrecision(text);
      if (wanted && all.assign(name, *wanted))
        continue;
      emitError(UnknownLoc::get(&getContext()), "cannot assign '")
          << entry << "': "
          << (wanted ? "no node of that name computes anything"
                     : "expected NODE=PRECISION, such as /fc/Gemm=int8");
      signalPassFailure();
    }
  }
};

} // namespace
