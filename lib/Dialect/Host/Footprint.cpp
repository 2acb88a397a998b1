//===- Footprint.cpp - The memory that host code touches ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Footprint.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mx/Dialect/Host/Host.h"

using namespace mlir;
using namespace mlir::mx::host;

/// Returns the addresses that `address` is one of, or comes from.
static SmallVector<Value> getSources(Value address) {
  Operation *op = address.getDefiningOp();
  if (auto loop = dyn_cast<scf::ForOp>(
          op ? op : address.getParentBlock()->getParentOp())) {
    auto argument = op ? loop.getTiedLoopRegionIterArg(cast<OpResult>(address))
                       : cast<BlockArgument>(address);
    return {loop.getTiedLoopInit(argument)->get(),
            loop.getTiedLoopYieldedValue(argument)->get()};
  }
  if (isa_and_nonnull<ViewOp, OffsetOp>(op))
    return {op->getOperand(0)};
  if (auto select = dyn_cast_or_null<arith::SelectOp>(op))
    return {select.getTrueValue(), select.getFalseValue()};
  if (!isa_and_nonnull<scf::IfOp, ForkOp, SpreadOp>(op))
    return {};
  SmallVector<Value> yielded, sources;
  for (Region &region : op->getRegions())
    llvm::append_range(yielded, region.front().back().getOperands());
  for (size_t index = cast<OpResult>(address).getResultNumber();
       index < yielded.size(); index += op->getNumResults())
    sources.push_back(yielded[index]);
  return sources;
}

Origins::Origins(Value address) {
  SetVector<std::pair<Value, int>> reached;
  reached.insert({address, false});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, isShifted] = reached[next];
    Operation *op = value.getDefiningOp();
    if (isa_and_nonnull<AllocOp, InputOp, OutputOp, ConstantOp>(op)) {
      buffers.push_back(value);
      if (isShifted)
        shifted.push_back(value);
      continue;
    }
    SmallVector<Value> sources = getSources(value);
    isKnown &= !sources.empty();
    for (Value source : sources)
      reached.insert({source, isShifted || isa_and_nonnull<OffsetOp>(op)});
  }
}

Footprint::Footprint(Operation *root) {
  root->walk([&](Operation *op) {
    hasChecks |= isa<cf::AssertOp>(op);
    hasOutputs |= isa<OutputOp>(op);
    if (isa<cf::AssertOp, OutputOp, AllocOp>(op))
      return;
    auto described = dyn_cast<MemoryEffectOpInterface>(op);
    if (!described) {
      isKnown &= op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
      return;
    }
    SmallVector<MemoryEffects::EffectInstance> effects;
    described.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects) {
      if (!effect.getValue()) {
        isKnown = false;
        continue;
      }
      Origins origins(effect.getValue());
      isKnown &= origins.isKnown;
      (isa<MemoryEffects::Read>(effect.getEffect()) ? read : written)
          .insert_range(origins.buffers);
    }
  });
}

bool Footprint::conflictsWith(const Footprint &other) const {
  auto isWritten = [&](Value buffer) { return written.contains(buffer); };
  auto isRead = [&](Value buffer) { return read.contains(buffer); };
  return !isKnown || !other.isKnown || llvm::any_of(other.read, isWritten) ||
         llvm::any_of(other.written, isWritten) ||
         llvm::any_of(other.written, isRead);
}

void Footprint::add(const Footprint &other) {
  read.insert_range(other.read);
  written.insert_range(other.written);
  isKnown &= other.isKnown;
  hasChecks |= other.hasChecks;
  hasOutputs |= other.hasOutputs;
}
