//===- SwitchPrecision.cpp - Precisions that a call chooses ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Narrow.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Precision/Passes.h"
#include "mx/Support/Locations.h"
#include "mx/Support/Signature.h"
#include "mx/Transforms/Contractions.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::mx {
#define GEN_PASS_DEF_SWITCHPRECISION
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

namespace {

/// A branch that builds a product in one precision.
struct Offer {
  scf::IfOp branch;
  Precision precision;
  StringAttr node;
};

class Switches {
public:
  void add(linalg::GenericOp op, ArrayRef<Precision> given,
           const Processor &processor) {
    auto nodes =
        llvm::map_to_vector(getNodeNames(op.getLoc()), [&](StringRef name) {
          return StringAttr::get(op.getContext(), name);
        });
    Precision own = getPrecision(op);
    for (Precision precision : given.empty() ? ArrayRef(own) : given) {
      if (nodes.empty() || precision == Precision::F32)
        continue;
      scf::IfOp branch = buildBranch(op, precision, processor);
      if (!branch)
        continue;
      offers.push_back({branch, precision, nodes.front()});
      for (StringAttr node : nodes) {
        groups.unionSets(nodes.front(), node);
        owned[node] = own;
      }
    }
  }

  /// Adds the input, has each branch test it, and describes it.
  void connect(func::FuncOp entry) {
    ImplicitLocOpBuilder b(entry.getLoc(), entry.getContext());
    DenseMap<StringAttr, int64_t> positions;
    for (const Offer &offer : offers)
      positions.try_emplace(groups.getLeaderValue(offer.node),
                            positions.size());
    (void)entry.insertArgument(
        entry.getNumArguments(),
        RankedTensorType::get(positions.size(), b.getI8Type()),
        b.getDictionaryAttr({{kNameAttr, b.getStringAttr(kSwitchesName)}}),
        entry.getLoc());
    b.setInsertionPointToStart(&entry.front());
    for (auto [branch, precision, node] : offers) {
      Value position = arith::ConstantIndexOp::create(
          b, positions[groups.getLeaderValue(node)]);
      Value chosen =
          tensor::ExtractOp::create(b, entry.getArguments().back(), position);
      Value offered = arith::ConstantIntOp::create(b, int(precision), 8);
      branch.getConditionMutable().set(
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, chosen, offered));
    }

    NamedAttrList products;
    for (auto [node, own] : owned)
      products.append(
          node, b.getStringAttr(Twine(positions[groups.getLeaderValue(node)]) +
                                " " + getPrecisionName(own)));
    Operation *module = entry->getParentOp();
    NamedAttrList metadata(
        module->getAttrOfType<DictionaryAttr>(kMetadataAttr));
    metadata.set(kProductsKey, products.getDictionary(b.getContext()));
    module->setAttr(kMetadataAttr, metadata.getDictionary(b.getContext()));
  }

private:
  /// Moves `op` to the second branch of a choice whose condition is to come.
  /// Returns null if it has no such form.
  static scf::IfOp buildBranch(linalg::GenericOp op, Precision precision,
                               const Processor &processor) {
    // This keeps `--reduce-precision` away from both forms.
    Location loc = addPrecision(op.getLoc(), Precision::F32);
    ImplicitLocOpBuilder b(loc, op);
    auto branch = scf::IfOp::create(b, op.getResultTypes(),
                                    arith::ConstantIntOp::create(b, 0, 1),
                                    /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    SmallVector<Value> results =
        buildNarrow(b, op, precision, processor).results;
    if (results.empty()) {
      branch.erase();
      return nullptr;
    }
    scf::YieldOp::create(b, results);
    op->replaceAllUsesWith(branch);
    op->moveBefore(branch.elseBlock(), branch.elseBlock()->end());
    op->setLoc(loc);
    b.setInsertionPointAfter(op);
    scf::YieldOp::create(b, op.getResults());
    return branch;
  }

  SmallVector<Offer> offers;
  llvm::EquivalenceClasses<StringAttr> groups;
  DenseMap<StringAttr, Precision> owned;
};

struct SwitchPrecision final : mx::impl::SwitchPrecisionBase<SwitchPrecision> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    FailureOr<func::FuncOp> entry = getEntryFunction(getOperation());
    if (failed(processor) || failed(entry))
      return signalPassFailure();
    SmallVector<Precision> offered;
    for (StringRef name : precisions) {
      std::optional<Precision> precision = parsePrecision(name);
      if (!precision) {
        getOperation().emitError("'") << name << "' is not a precision";
        return signalPassFailure();
      }
      offered.push_back(*precision);
    }
    foldSlicedWeights(*entry);
    SmallVector<linalg::GenericOp> products;
    entry->walk([&](linalg::GenericOp op) {
      if (op->getNumResults() && isContraction(op) &&
          hasOnly(op, Float32Type::get(&getContext())) &&
          getPrecisionMark(op.getLoc()) == PrecisionMark::None)
        products.push_back(op);
    });
    Switches switches;
    for (linalg::GenericOp op : products)
      switches.add(op, offered, *processor);
    switches.connect(*entry);
  }
};

} // namespace
