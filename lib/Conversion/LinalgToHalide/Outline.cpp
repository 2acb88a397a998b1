//===- Outline.cpp - Groups as calls of kernels ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Outline.h"

#include "KernelBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mx/Support/Loops.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;

halide::KernelOp Outliner::intern(OwningOpRef<halide::KernelOp> kernel,
                                  Operation *function) {
  auto [entry, isNew] = kernels.try_emplace(kernel->getBody(), *kernel);
  if (isNew) {
    kernel->setSymName(
        (kernel->getSymName() + Twine(kernels.size() - 1)).str());
    symbols.insert(kernel.release(), function->getIterator());
  }
  return entry->second;
}

static Value multiply(ImplicitLocOpBuilder &b, Value product,
                      ArrayRef<OpFoldResult> factors) {
  for (Value factor : getValueOrCreateConstantIndexOp(b, b.getLoc(), factors))
    product = b.createOrFold<arith::MulIOp>(product, factor);
  return product;
}

static Value countFlops(ImplicitLocOpBuilder &b, const Group &group) {
  Value total = arith::ConstantIndexOp::create(b, 0);
  for (const Member &member : group.members) {
    if (!member.getGeneric())
      continue;
    int64_t ops = countOperations(*member.getGeneric().getBody());
    total = b.createOrFold<arith::AddIOp>(
        total,
        multiply(b, arith::ConstantIndexOp::create(b, ops), member.rvarSizes));
  }
  return multiply(b, total, group.sizes);
}

/// Moves below `call` what uses it from above: views, and the dead members.
static void sinkUsers(Operation *call) {
  Block *block = call->getBlock();
  SetVector<Operation *> early;
  early.insert(call);
  for (size_t next = 0; next < early.size(); ++next)
    for (Operation *user : early[next]->getUsers())
      if (user = block->findAncestorOpInBlock(*user);
          user->isBeforeInBlock(call))
        early.insert(user);
  auto sorted = llvm::to_vector(llvm::drop_begin(early));
  llvm::sort(sorted,
             [](Operation *a, Operation *b) { return b->isBeforeInBlock(a); });
  for (Operation *op : sorted)
    op->moveAfter(call);
}

static halide::CallOp buildCall(const Group &group, halide::KernelOp kernel,
                                ValueRange inputs) {
  Operation *last = group.members.back().op;
  ImplicitLocOpBuilder b(last->getLoc(), last);
  b.setLoc(b.getFusedLoc(
      llvm::map_to_vector(group.members, [](const Member &member) {
        return member.op->getLoc();
      })));
  b.setInsertionPointAfter(last);

  SmallVector<Value> outputs, extents;
  for (Value result : group.stored) {
    auto insert = result.getDefiningOp<tensor::InsertSliceOp>();
    outputs.push_back(insert ? insert.getDest() : buildEmptyLike(b, result));
  }
  for (OpFoldResult size : group.sizes)
    if (!getConstantIntValue(size))
      extents.push_back(cast<Value>(size));
  Value flops = countFlops(b, group);
  return halide::CallOp::create(b, ValueRange(outputs).getTypes(),
                                kernel.getSymName(), inputs, outputs, extents,
                                flops, /*backwards=*/nullptr);
}

void Outliner::outline(ArrayRef<Group> groups) {
  // A group names the results of earlier ones, so those are replaced last.
  SmallVector<halide::CallOp> calls;
  for (const Group &group : groups) {
    BuiltKernel built = buildKernel(group);
    Operation *function =
        group.members.back().op->getParentOfType<FunctionOpInterface>();
    calls.push_back(buildCall(group, intern(std::move(built.kernel), function),
                              built.inputs));
    remark::passed(calls.back().getLoc(),
                   remark::RemarkOpts::name("kernel").category("fusion"))
        << llvm::formatv("one kernel computes {0} {1}, and ends because {2}",
                         group.members.size(),
                         group.members.size() == 1 ? "op" : "ops", group.ending)
               .str();
  }
  for (auto [group, call] : llvm::zip_equal(groups, calls)) {
    for (auto [old, result] : llvm::zip_equal(group.stored, call.getResults()))
      Value(old).replaceAllUsesWith(result);
    sinkUsers(call);
  }
}
