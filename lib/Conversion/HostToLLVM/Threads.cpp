//===- Threads.cpp - Regions that run on several threads ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The caller stores what the regions use in a closure, and finds their results
// after that:
//
//   func @threads0(%frame, %closure, %part, %parts) -> i32 {
//     fork:    if %part == 0: first region; if %part == %parts - 1: second
//     spread:  the region; if %part == 0: store the results
//   }

#include "Launcher.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mx/Dialect/Host/Host.h"

using namespace mlir;
using namespace mlir::mx;

/// Returns the type that a closure holds a value of `type` as.
static Type getWordType(Type type) {
  if (isa<host::AddressType>(type))
    return LLVM::LLVMPointerType::get(type.getContext());
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  return value.getType() == type
             ? value
             : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

static Value toWord(ImplicitLocOpBuilder &b, Value value) {
  return convert(b, value, getWordType(value.getType()));
}

static void store(ImplicitLocOpBuilder &b, ValueRange values, Value closure,
                  int64_t word) {
  for (Value value : values)
    LLVM::StoreOp::create(b, toWord(b, value),
                          buildWordAddress(b, closure, word++));
}

static Value load(ImplicitLocOpBuilder &b, Type type, Value closure,
                  int64_t word) {
  Value address = buildWordAddress(b, closure, word);
  return convert(b, LLVM::LoadOp::create(b, getWordType(type), address), type);
}

namespace {

class RegionOutliner {
public:
  RegionOutliner(Operation *op, func::FuncOp function)
      : op(op), function(function), b(op->getLoc(), op) {
    Block *entry = function.addEntryBlock();
    b.setInsertionPointToEnd(entry);
    closure = entry->getArgument(1);
    part = entry->getArgument(2);
    parts = entry->getArgument(3);
  }

  /// Moves the regions into the function. Returns what the closure must hold.
  SmallVector<Value> run() {
    SetVector<Value> used;
    getUsedValuesDefinedAbove(op->getRegions(), used);
    for (Value value : used)
      value.replaceUsesWithIf(capture(value), [&](OpOperand &use) {
        return op->isProperAncestor(use.getOwner());
      });
    nextWord = captured.size();

    Value zero = constant(0);
    if (auto fork = dyn_cast<host::ForkOp>(op)) {
      Value last = arith::SubIOp::create(b, parts, constant(1));
      onlyIn(zero, [&] { storeResults(inlineRegion(fork.getFirst())); });
      onlyIn(last, [&] { storeResults(inlineRegion(fork.getSecond())); });
    } else {
      op->walk([&](halide::CallOp call) {
        call->setAttr(kSpreadAttr, b.getUnitAttr());
      });
      SmallVector<Value> results = inlineRegion(op->getRegion(0));
      onlyIn(zero, [&] { storeResults(results); });
    }
    func::ReturnOp::create(b,
                           arith::ConstantIntOp::create(b, 0, 32).getResult());
    return captured;
  }

private:
  Value constant(int64_t n) { return arith::ConstantIntOp::create(b, n, 64); }

  /// Constants and views are built again, so that LLVM still knows them.
  Value capture(Value value) {
    if (mapping.contains(value))
      return mapping.lookup(value);
    Operation *source = value.getDefiningOp();
    if (matchPattern(value, m_Constant()) ||
        isa_and_nonnull<host::ViewOp, host::ConstantOp>(source)) {
      for (Value operand : source->getOperands())
        capture(operand);
      return b.clone(*source, mapping)->getResult(0);
    }
    mapping.map(value, load(b, value.getType(), closure, captured.size()));
    captured.push_back(value);
    return mapping.lookup(value);
  }

  void onlyIn(Value chosen, function_ref<void()> body) {
    auto branch = scf::IfOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, part, chosen));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    body();
  }

  SmallVector<Value> inlineRegion(Region &region) {
    Operation *yield = region.front().getTerminator();
    SmallVector<Value> results = yield->getOperands();
    yield->erase();
    b.getBlock()->getOperations().splice(b.getInsertionPoint(),
                                         region.front().getOperations());
    return results;
  }

  void storeResults(ValueRange results) {
    store(b, results, closure, nextWord);
    nextWord += results.size();
  }

  Operation *op;
  func::FuncOp function;
  ImplicitLocOpBuilder b;
  Value closure, part, parts;
  IRMapping mapping;
  SmallVector<Value> captured;
  int64_t nextWord = 0;
};

} // namespace

static void replaceByCall(Operation *op, func::FuncOp function,
                          ValueRange captured, Globals &globals) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(op->getLoc(),
                                              getFrame(op).getParentBlock());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto constant = [&](int64_t n) -> Value {
    return LLVM::ConstantOp::create(b, b.getI64Type(), n);
  };
  Value closure =
      LLVM::AllocaOp::create(b, pointer, b.getI64Type(),
                             constant(captured.size() + op->getNumResults()));

  b.setInsertionPoint(op);
  store(b, captured, closure, 0);
  SmallVector<Value> arguments = {
      getFrame(op), LLVM::AddressOfOp::create(b, pointer, function.getName()),
      closure};
  if (isa<host::ForkOp>(op))
    arguments.push_back(constant(op->getNumRegions()));
  for (Value operand : op->getOperands())
    arguments.push_back(toWord(b, operand));
  Value status = globals.buildCall(b, b.getLoc(), "mxrt_parallel_region",
                                   b.getI32Type(), arguments);
  Value isFine = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, status,
                                       arith::ConstantIntOp::create(b, 0, 32));
  cf::AssertOp::create(b, isFine, "")->setAttr(kRecordedAttr, b.getUnitAttr());
  for (OpResult result : op->getResults())
    result.replaceAllUsesWith(load(b, result.getType(), closure,
                                   captured.size() + result.getResultNumber()));
  op->erase();
}

SmallVector<func::FuncOp> mx::outlineThreads(func::FuncOp main,
                                             Globals &globals) {
  OpBuilder b(main);
  Type pointer = b.getType<LLVM::LLVMPointerType>(), word = b.getI64Type();
  FunctionType type =
      b.getFunctionType({pointer, pointer, word, word}, b.getI32Type());
  // Outer ones go first, so that an inner one finds its own function's frame.
  SmallVector<Operation *> ops;
  main.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<host::ForkOp, host::SpreadOp>(op))
      ops.push_back(op);
  });
  SmallVector<func::FuncOp> functions;
  for (Operation *op : ops) {
    auto function = func::FuncOp::create(
        b, op->getLoc(), "threads." + std::to_string(functions.size()), type);
    function.setPrivate();
    replaceByCall(op, function, RegionOutliner(op, function).run(), globals);
    functions.push_back(function);
  }
  return functions;
}
