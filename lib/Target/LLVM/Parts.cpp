//===- Parts.cpp - Kernels that compile apart -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Parts.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mx/Dialect/Halide/HalideOps.h"

using namespace mlir;
using namespace mlir::mx;

/// Each part costs Halide and LLVM some setting up, so it takes kernels until
/// it has this many schedules.
static constexpr size_t kPartSchedules = 4;

static size_t countSchedules(ModuleOp part) {
  size_t count = 0;
  for (halide::KernelOp kernel : part.getOps<halide::KernelOp>())
    count += llvm::range_size(kernel.getOps<halide::ScheduleOp>());
  return count;
}

/// Gives a launcher the constants that all its callers pass, as LLVM would if
/// they stayed in one module.
static void propagateConstants(LLVM::LLVMFuncOp launcher,
                               ArrayRef<Operation *> users) {
  if (users.empty() || !llvm::all_of(users, llvm::IsaPred<LLVM::CallOp>))
    return;
  auto b = OpBuilder::atBlockBegin(&launcher.front());
  for (BlockArgument argument : launcher.getArguments()) {
    auto values = llvm::map_to_vector(users, [&](Operation *call) {
      IntegerAttr value;
      matchPattern(call->getOperand(argument.getArgNumber()),
                   m_Constant(&value));
      return value;
    });
    if (values.front() && llvm::all_equal(values))
      argument.replaceAllUsesWith(LLVM::ConstantOp::create(
          b, launcher.getLoc(), argument.getType(), values.front()));
  }
}

/// Brings to `part` the pieces that `function` calls, and declares the rest.
static void moveCallees(LLVM::LLVMFuncOp function, SymbolTable &symbols,
                        ModuleOp part) {
  function.walk([&](LLVM::CallOp call) {
    if (part.lookupSymbol(*call.getCallee()))
      return;
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
    if (callee.isExternal())
      return part.push_back(callee.clone());
    callee->moveBefore(function);
    moveCallees(callee, symbols, part);
  });
}

SmallVector<OwningOpRef<ModuleOp>> mx::splitOffKernels(ModuleOp module) {
  SymbolTableCollection tables;
  SymbolUserMap users(tables, module);
  SymbolTable &symbols = tables.getSymbolTable(module);
  SmallVector<OwningOpRef<ModuleOp>> parts;
  for (halide::KernelOp kernel :
       llvm::to_vector(module.getOps<halide::KernelOp>())) {
    if (parts.empty() || countSchedules(*parts.back()) >= kPartSchedules)
      parts.emplace_back(ModuleOp::create(module.getLoc()));
    ModuleOp part = *parts.back();
    kernel->moveBefore(part.getBody(), part.end());
    auto launcher = symbols.lookup<LLVM::LLVMFuncOp>(kernel.getLauncherName());
    if (!launcher)
      continue;
    propagateConstants(launcher, users.getUsers(launcher));
    launcher.setLinkage(LLVM::Linkage::External);
    launcher.setVisibility_(LLVM::Visibility::Hidden);
    launcher.setDsoLocal(true);
    OpBuilder(launcher).insert(launcher->cloneWithoutRegions());
    launcher->moveBefore(kernel);
    moveCallees(launcher, symbols, part);
  }
  auto order = llvm::to_vector(llvm::seq(parts.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(countSchedules(*parts[b]), a) <
           std::pair(countSchedules(*parts[a]), b);
  });
  return llvm::map_to_vector(
      order, [&](size_t index) { return std::move(parts[index]); });
}
