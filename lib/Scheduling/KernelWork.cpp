//===- KernelWork.cpp - What a kernel does, and along which var -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelWork.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

static constexpr int64_t kMinFactoredLanes = 4;
/// A recipe may unroll a shorter inner loop.
static constexpr int64_t kMinSharedSize = 16;

int64_t halide::getExtent(Value rvar) {
  return getConstantIntValue(rvar.getDefiningOp<RVarOp>().getExtent())
      .value_or(ShapedType::kDynamic);
}

StageWork::StageWork(Operation *stage) : op(stage) {
  SetVector<Operation *> slice;
  BackwardSliceOptions options(
      [](Operation *op) { return !isa<FuncOp, UpdateOp, RefOp>(op); });
  options.inclusive = true;
  for (Value value : stage->getOperands())
    if (Operation *producer = value.getDefiningOp())
      (void)getBackwardSlice(producer, &slice, options);
  for (Operation *part : slice) {
    if (auto load = dyn_cast<LoadOp>(part))
      accesses.push_back(load.getAccess());
    else if (part->getNumOperands() && !isa<RVarOp>(part))
      operations += part->getDialect()->getNamespace() == "math" ? 16 : 1;
  }
  if (auto update = dyn_cast<UpdateOp>(stage))
    for (int64_t extent : llvm::map_range(update.getRvars(), getExtent))
      count *= estimateLength(extent);
}

bool StageWork::slides(Value var, Value rvar) const {
  return llvm::any_of(accesses, [&](const Access &access) {
    auto find = [&](Value index) {
      return llvm::find(access.indexes, index) - access.indexes.begin();
    };
    return llvm::any_of(access.map.getResults(), [&](AffineExpr index) {
      return index.isFunctionOfDim(find(var)) &&
             index.isFunctionOfDim(find(rvar));
    });
  });
}

Value StageWork::findDenseRvar() const {
  for (Value rvar : llvm::reverse(cast<UpdateOp>(op).getRvars()))
    if (llvm::all_of(accesses, [&](const Access &access) {
          return llvm::is_contained({0, 1}, access.getStride(rvar));
        }))
      return rvar;
  return {};
}

/// Returns whether `update` only combines terms with each running value, in a
/// way whose order does not matter.
static bool isAssociative(UpdateOp update) {
  return llvm::all_of(llvm::enumerate(update.getValues()), [&](auto element) {
    auto isRunning = [&](Value value) {
      auto ref = value.getDefiningOp<RefOp>();
      return ref && ref.getStage() == update.getStage() && value.hasOneUse() &&
             value == ref.getResult(element.index());
    };
    Operation *op = element.value().getDefiningOp();
    auto sum = dyn_cast_or_null<arith::AddIOp>(op);
    return isRunning(element.value()) ||
           ((isa_and_nonnull<arith::AddFOp, arith::MaxSIOp, arith::MinSIOp>(
                 op) ||
             (sum && sum.hasNoSignedWrap())) &&
            llvm::any_of(op->getOperands(), isRunning));
  });
}

KernelWork::KernelWork(KernelOp kernel, const Processor &processor)
    : kernel(kernel), processor(processor), vars(kernel.getVars()),
      output(kernel.getOutput()) {
  int64_t widest = sizeof(float);
  for (Operation &op : *kernel.getBody()) {
    if (isa<FuncOp, UpdateOp>(op) && &op != output.op)
      reductions.emplace_back(&op);
    if (auto update = dyn_cast<UpdateOp>(op))
      sums = std::max<int64_t>(
          sums, llvm::count_if(update.getValues(), [](Value value) {
            return !value.getDefiningOp<RefOp>();
          }));
    if (auto func = dyn_cast<FuncOp>(op))
      for (Type type : func.getValues().getTypes())
        widest = std::max(widest, getElementBytes(type));
  }
  for (StoreOp store : kernel.getStores())
    output.accesses.push_back(store.getAccess());
  vector.lanes = processor.vectorBytes / widest;

  nest.sizes =
      llvm::map_to_vector(vars, [&](VarOp v) { return getWholeSize(v); });
  for (const StageWork &stage :
       llvm::concat<const StageWork>(reductions, ArrayRef(output))) {
    nest.operations += stage.operations * stage.count;
    for (const Access &access : stage.accesses)
      nest.accesses.push_back(
          {llvm::map_to_vector(
               vars, [&](VarOp var) { return access.getStride(var); }),
           stage.count});
  }
  chooseVector();
}

/// Returns the lanes that the dense rvar of every update can fill, or 0
/// if one of them cannot keep a partial result in each lane.
int64_t KernelWork::getFactoredLanes() const {
  int64_t lanes = vector.lanes;
  for (const StageWork &stage : reductions) {
    auto update = dyn_cast<UpdateOp>(stage.op);
    if (!update)
      continue;
    Value rvar = stage.findDenseRvar();
    if (!rvar)
      return 0;
    if (int64_t extent = getExtent(rvar); ShapedType::isStatic(extent))
      lanes = std::min<int64_t>(lanes, llvm::bit_floor<uint64_t>(extent));
    if (!isAssociative(update) || lanes < kMinFactoredLanes ||
        stage.count < 2 * lanes)
      return 0;
  }
  return reductions.empty() ? 0 : lanes;
}

void KernelWork::chooseVector() {
  // Packed weights have settled the question.
  for (const StageWork &stage : reductions)
    for (const Access &access : stage.accesses)
      for (VarOp var : vars)
        if (auto blocks = access.getBlocks(var); blocks && var.getExtent()) {
          vector.var = var;
          vector.lanes = blocks->first;
          return;
        }

  double best = nest.getScalarCycles();
  if ((vector.partials = getFactoredLanes()))
    best =
        best / vector.partials * 2 + vector.partials * sums + output.operations;
  LoopNest likely = nest;
  for (auto [loop, var] : llvm::enumerate(vars)) {
    // A map guards only the last vector of an open length.
    if (reductions.empty() && loop && !var.getExtent())
      likely.sizes[loop] = kOpenLength;
    double cycles = likely.getVectorCycles(loop, vector.lanes);
    if (var.getSize() != 1 && cycles <= best) {
      best = cycles;
      vector.var = var;
    }
  }
  if (!vector.var)
    return;
  vector.partials = 0;
  int64_t size = getWholeSize(vector.var);
  if (ShapedType::isDynamic(size)) {
    vector.tail = Tail::GuardWithIf;
  } else {
    vector.lanes =
        std::min<int64_t>(vector.lanes, llvm::bit_floor<uint64_t>(size));
    vector.tail = size % vector.lanes ? Tail::ShiftInwards : Tail::RoundUp;
  }
}

bool KernelWork::isWindowed(VarOp var) const {
  for (const StageWork &stage : reductions)
    if (auto update = dyn_cast<UpdateOp>(stage.op))
      for (Value rvar : update.getRvars())
        if (stage.slides(var, rvar))
          return true;
  return false;
}

ArrayRef<Access> KernelWork::getOutputLoads() const {
  return ArrayRef(output.accesses)
      .drop_back(KernelOp(kernel).getStores().size());
}

int64_t KernelWork::getLikelySize(VarOp var) const {
  // A batch comes first, and no window slides along it.
  bool isLength =
      sums == 1 && (isWindowed(var) || var != vars[vars.front() == vector.var]);
  return var.getExtent().value_or(isLength ? kOpenLength : 1);
}

int64_t KernelWork::getWholeSize(VarOp var) const {
  int64_t factor = var.getMultipleOf().value_or(1);
  return !var.getExtent() && factor % vector.lanes == 0 ? factor
                                                        : var.getSize();
}

VarOp KernelWork::getSharedVar() const {
  double flops = nest.getScalarCycles() * 2;
  for (int64_t size : nest.sizes)
    flops *= ShapedType::isStatic(size) ? size : kFlopsPerThread;
  if (flops < 2 * kFlopsPerThread)
    return {};
  VarOp first = vars.front() == vector.var ? VarOp() : vars.front();
  if (first && getLikelySize(first) > 1)
    return first;
  for (VarOp var : llvm::drop_begin(vars))
    if (var != vector.var && getLikelySize(var) >= kMinSharedSize)
      return var;
  return first;
}
