//===- Variation.cpp - Which values differ between streams ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Variation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::mx::streaming;

Variation::Variation(func::FuncOp function, ValueRange arguments)
    : varying(arguments.begin(), arguments.end()) {
  for (size_t known = 0; std::exchange(known, varying.size()) < varying.size();)
    visit(function.front());
}

bool Variation::reaches(Operation *op) const {
  auto varies = [&](Value value) { return contains(value); };
  return op
      ->walk([&](Operation *inner) {
        OperandRange read =
            inner->getOperands().drop_front(isa<tensor::DimOp>(inner));
        return llvm::any_of(read, varies) ? WalkResult::interrupt()
                                          : WalkResult::advance();
      })
      .wasInterrupted();
}

bool Variation::isInLockstep(Operation *op) const {
  if (!isa<scf::ForOp, scf::IfOp>(op))
    return false;
  auto loop = dyn_cast<scf::ForOp>(op);
  for (Value control :
       op->getOperands().take_front(loop ? loop.getNumControlOperands() : 1))
    if (contains(control))
      return false;
  // Code that writes single elements gains nothing, and each write would have
  // to take its stream's tensor out and put it back.
  return !op->walk([](tensor::InsertOp) {
              return WalkResult::interrupt();
            }).wasInterrupted();
}

void Variation::follow(ValueRange sources, ValueRange targets) {
  for (auto [source, target] : llvm::zip_equal(sources, targets))
    if (contains(source))
      varying.insert(target);
}

void Variation::visit(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (!isInLockstep(&op)) {
      if (reaches(&op))
        varying.insert_range(op.getResults());
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop)
      follow(loop.getInitArgs(), loop.getRegionIterArgs());
    for (Region &region : op.getRegions())
      for (Block &body : region) {
        visit(body);
        follow(body.getTerminator()->getOperands(), op.getResults());
      }
    if (loop) {
      follow(loop.getResults(), loop.getRegionIterArgs());
      follow(loop.getRegionIterArgs(), loop.getResults());
    }
  }
}
