//===- HostToLLVM.cpp - From host code to LLVM ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launcher.h"
#include "Patterns.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mx/Conversion/HostToLLVM/Passes.h"
#include "mx/Dialect/Host/Host.h"

namespace mlir::mx {
#define GEN_PASS_DEF_CONVERTHOSTTOLLVMPASS
#include "mx/Conversion/HostToLLVM/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Expands `math.ipowi` into squaring and multiplying. A negative exponent
/// gives 0 unless the base is 1 or -1.
static LogicalResult expandIntegerPower(math::IPowIOp op,
                                        PatternRewriter &rewriter) {
  if (!op.getType().isInteger())
    return rewriter.notifyMatchFailure(op, "not a scalar");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(b, b.getIntegerAttr(op.getType(), value));
  };
  Value zero = constant(0), one = constant(1);
  auto loop = scf::ForOp::create(
      b, zero, constant(op.getType().getIntOrFloatBitWidth()), one,
      ValueRange{one, op.getLhs()},
      [&](OpBuilder &nested, Location loc, Value bit, ValueRange carried) {
        ImplicitLocOpBuilder inner(loc, nested);
        Value isSet = arith::TruncIOp::create(
            inner, inner.getI1Type(),
            arith::ShRUIOp::create(inner, op.getRhs(), bit));
        Value factor = arith::SelectOp::create(inner, isSet, carried[1], one);
        Value power = arith::MulIOp::create(inner, carried[0], factor);
        Value square = arith::MulIOp::create(inner, carried[1], carried[1]);
        scf::YieldOp::create(inner, ValueRange{power, square});
      });
  Value isNegative =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, op.getRhs(), zero);
  Value isLarge = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ugt, arith::AddIOp::create(b, op.getLhs(), one),
      constant(2));
  rewriter.replaceOpWithNewOp<arith::SelectOp>(
      op, arith::AndIOp::create(b, isNegative, isLarge), zero,
      loop.getResult(0));
  return success();
}

/// Upstream lowers `math.isnan` and `math.isfinite`, but not this.
static LogicalResult expandIsInf(math::IsInfOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(op, op.getType(),
                                               op.getOperand(), llvm::fcInf);
  return success();
}

/// Offers `patterns` each op of `functions` once, from last to first. Splitting
/// a block moves all that follows, which would be quadratic in the other order.
static void applyBackwards(ArrayRef<Operation *> functions,
                           RewritePatternSet patterns) {
  PatternRewriter rewriter(patterns.getContext());
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  SmallVector<Operation *> ops;
  for (Operation *function : functions)
    function->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
      if (frozen.getOpSpecificNativePatterns().contains(op->getName()))
        ops.push_back(op);
    });
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    (void)applicator.matchAndRewrite(op, rewriter);
  }
}

/// Gives `main` the signature that `Abi.h` declares, and defines the number of
/// slots beside it.
static void adoptAbi(func::FuncOp main) {
  ImplicitLocOpBuilder b(main.getLoc(), main);
  auto slots =
      dyn_cast_or_null<IntegerAttr>(main->removeAttr(host::kSlotsAttr));
  LLVM::GlobalOp::create(b, b.getI64Type(), /*isConstant=*/true,
                         LLVM::Linkage::External, "mxrt_slot_count",
                         b.getI64IntegerAttr(slots ? slots.getInt() : 0));
  Type frame = b.getType<LLVM::LLVMPointerType>();
  main.setType(b.getFunctionType(frame, b.getI32Type()));
  main.front().addArgument(frame, main.getLoc());
  main.walk([&](func::ReturnOp exit) {
    b.setInsertionPoint(exit);
    exit.getOperandsMutable().append(
        arith::ConstantIntOp::create(b, 0, 32).getResult());
  });
}

/// Asks whether the call is to end: at each round of an outermost loop, and
/// after every few kernels outside loops. A loop that only maps elements is
/// left to be vectorised.
static void addStopChecks(func::FuncOp function, Globals &globals) {
  constexpr int kKernelsPerCheck = 8;
  auto check = [&](ImplicitLocOpBuilder b) {
    Value status = globals.buildCall(b, b.getLoc(), "mxrt_is_stopped",
                                     b.getI32Type(), {function.getArgument(0)});
    Value goesOn =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, status,
                              arith::ConstantIntOp::create(b, 0, 32));
    cf::AssertOp::create(b, goesOn, "")
        ->setAttr(kRecordedAttr, b.getUnitAttr());
  };
  int kernels = 0;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<halide::CallOp>(op) && ++kernels % kKernelsPerCheck == 0)
      check({op->getLoc(), op});
    if (!isa<scf::ForOp, scf::WhileOp>(op))
      return WalkResult::advance();
    Block &body = op->getRegion(0).front();
    if (isa<scf::WhileOp>(op) || op->getNumResults() ||
        llvm::any_of(body, [](Operation &inner) {
          return inner.getNumRegions() || isa<halide::CallOp>(inner);
        }))
      check(ImplicitLocOpBuilder::atBlockBegin(op->getLoc(), &body));
    return WalkResult::skip();
  });
}

/// Turns each assertion into a branch to a block that fails the call.
static void lowerAssertions(LLVM::LLVMFuncOp function, Globals &globals) {
  SmallVector<cf::AssertOp> assertions(function.getOps<cf::AssertOp>());
  if (assertions.empty())
    return;
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  Block *exit = b.createBlock(&function.getBody(), function.end());
  LLVM::ReturnOp::create(b, LLVM::ConstantOp::create(b, b.getI32Type(), 1));

  DenseMap<Attribute, Block *> reports;
  for (cf::AssertOp assertion : llvm::reverse(assertions)) {
    b.setLoc(assertion.getLoc());
    Block *failing = exit;
    if (!assertion->hasAttr(kRecordedAttr)) {
      Block *&report = reports[assertion.getMsgAttr()];
      if (!report) {
        report = b.createBlock(exit);
        Value message =
            globals.buildAddress(b, b.getLoc(), assertion.getMsgAttr());
        globals.buildCall(b, b.getLoc(), "mxrt_fail", Type(),
                          {function.getArgument(0), message});
        LLVM::BrOp::create(b, exit);
      }
      failing = report;
    }
    Block *block = assertion->getBlock();
    Block *rest = block->splitBlock(assertion);
    b.setInsertionPointToEnd(block);
    LLVM::CondBrOp::create(b, assertion.getArg(), rest, ValueRange(), failing,
                           ValueRange(), std::pair(1u << 20, 1u));
    assertion.erase();
  }
}

namespace {

struct ConvertHostToLLVMPass final
    : mx::impl::ConvertHostToLLVMPassBase<ConvertHostToLLVMPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    auto main = module.lookupSymbol<func::FuncOp>(host::kMainName);
    if (!main || main.isExternal() || main.getNumArguments() != 0 ||
        main.getNumResults() != 0) {
      module.emitError("expected the function @mxrt_main() that "
                       "--convert-tensor-to-host builds");
      return signalPassFailure();
    }
    if (failed(halide::requireSchedules(module)))
      return signalPassFailure();
    adoptAbi(main);
    SymbolTable kernels(module);
    Globals globals(module);
    SmallVector<func::FuncOp> callers = outlineThreads(main, globals);
    callers.push_back(main);
    // These are given the frame, and return a status.
    DenseSet<StringRef> fallible;
    for (func::FuncOp caller : callers) {
      fallible.insert(caller.getName());
      addStopChecks(caller, globals);
    }
    for (auto kernel : module.getOps<halide::KernelOp>())
      buildLauncher(kernel, globals);
    SmallVector<Operation *> functions;
    // Upstream's conversion forgets `no_inline`.
    DenseSet<StringRef> opaque;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.getNoInline())
        opaque.insert(function.getName());
      functions.push_back(function);
      if (function != main && !function.isExternal())
        function->setAttr(
            "llvm.linkage",
            LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
    }

    RewritePatternSet expansions(context);
    expansions.add(expandIntegerPower);
    expansions.add(expandIsInf);
    arith::populateCeilFloorDivExpandOpsPatterns(expansions);
    arith::populateExpandBFloat16Patterns(expansions);
    applyBackwards(functions, std::move(expansions));

    RewritePatternSet branches(context);
    populateSCFToControlFlowConversionPatterns(branches);
    applyBackwards(functions, std::move(branches));

    SymbolTableCollection symbols;
    LLVMTypeConverter converter(context);
    RewritePatternSet patterns(context);
    populateHostToLLVMPatterns(converter, patterns, globals);
    populateKernelCallPatterns(converter, patterns, globals, kernels, callers);
    populateAffineToStdConversionPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns, &symbols);
    populateMathToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);

    LLVMConversionTarget target(*context);
    target.addDynamicallyLegalOp<cf::AssertOp>([&](cf::AssertOp op) {
      return fallible.contains(
          op->getParentOfType<FunctionOpInterface>().getName());
    });
    ConversionConfig config;
    config.allowPatternRollback = false;
    if (failed(applyFullConversion(functions, target, std::move(patterns),
                                   config)))
      return signalPassFailure();
    SmallVector<UnrealizedConversionCastOp> casts;
    for (auto function : llvm::to_vector(module.getOps<LLVM::LLVMFuncOp>())) {
      function.setNoInline(opaque.contains(function.getName()));
      lowerAssertions(function, globals);
      llvm::append_range(casts, function.getOps<UnrealizedConversionCastOp>());
    }
    reconcileUnrealizedCasts(casts);
  }
};

} // namespace
