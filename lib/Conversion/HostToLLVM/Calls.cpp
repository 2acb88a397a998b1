//===- Calls.cpp - Calls of kernels ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launcher.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mx/Machine/CostModel.h"

using namespace mlir;
using namespace mlir::mx;

namespace {

/// Fills the closure, and runs the launcher on as many threads as pay:
///
///   mxrt_parallel(frame, launcher, closure, threads)
class LowerCall final : public ConvertOpToLLVMPattern<halide::CallOp> {
public:
  LowerCall(const LLVMTypeConverter &converter, Globals &globals,
            SymbolTable &kernels, DenseMap<StringRef, Value> closures)
      : ConvertOpToLLVMPattern(converter), globals(globals), kernels(kernels),
        closures(std::move(closures)) {}

  LogicalResult
  matchAndRewrite(halide::CallOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    auto function = op->getParentOfType<FunctionOpInterface>();
    Value closure = closures.at(function.getName());
    ValueRange share;
    if (op->hasAttr(kSpreadAttr))
      share = function.getArguments().take_back(2);
    Value no = LLVM::ConstantOp::create(b, b.getBoolAttr(false));
    SmallVector<Value> words = {
        op.getBackwards() ? adaptor.getBackwards() : no,
        share.empty() ? no
                      : LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::sgt,
                                             share.back(), constant(b, 1))};
    llvm::append_range(words, adaptor.getExtents());
    auto kernel = kernels.lookup<halide::KernelOp>(op.getKernel());
    for (auto [argument, operand] :
         llvm::zip(kernel.getBody()->getArguments(), adaptor.getOperands())) {
      if (auto type = dyn_cast<MemRefType>(argument.getType()))
        addBuffer(b, type, MemRefDescriptor(operand), words);
      else
        words.push_back(operand);
    }
    for (auto [index, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(b, word, buildWordAddress(b, closure, index));

    std::string launcher = halide::KernelOp::getLauncherName(op.getKernel());
    std::optional<int64_t> flops = getConstantIntValue(op.getFlops());
    bool isSmall = flops && *flops < 2 * kFlopsPerThread;
    if (share.empty() && (isSmall || !kernel.getDistribution())) {
      LLVM::CallOp::create(b, TypeRange(), launcher,
                           ValueRange{closure, constant(b, 0), constant(b, 1)});
    } else {
      Value limit = countThreads(b, kernel, adaptor);
      limit = LLVM::UMaxOp::create(b, limit, constant(b, 1));
      Value task = LLVM::AddressOfOp::create(b, closure.getType(), launcher);
      SmallVector<Value> arguments = {getFrame(op), task, closure, limit};
      llvm::append_range(arguments, share);
      globals.buildCall(b, b.getLoc(),
                        share.empty() ? "mxrt_parallel" : "mxrt_parallel_part",
                        Type(), arguments);
    }
    rewriter.eraseOp(op);
    return success();
  }

private:
  static Value constant(ImplicitLocOpBuilder &b, int64_t value) {
    return LLVM::ConstantOp::create(b, b.getI64Type(), value);
  }

  /// One row of a product waits for its weights. Two and three take little
  /// longer, so they need that many times the operations to be worth a thread.
  static Value countThreads(ImplicitLocOpBuilder &b, halide::KernelOp kernel,
                            OpAdaptor call) {
    auto divide = [&](int64_t rows) -> Value {
      return LLVM::UDivOp::create(b, call.getFlops(),
                                  constant(b, rows * kFlopsPerThread));
    };
    halide::VarOp var = kernel.getRows();
    if (!var || !kernel.getPanels())
      return divide(1);
    Value rows = var.getExtent() ? constant(b, var.getSize())
                                 : call.getExtents()[var.getDynamicIndex()];
    Value threads = divide(3);
    for (int64_t few : {1, 2})
      threads = LLVM::SelectOp::create(
          b,
          LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, rows,
                               constant(b, few)),
          divide(few), threads);
    return threads;
  }

  static void addBuffer(ImplicitLocOpBuilder &b, MemRefType type,
                        MemRefDescriptor buffer,
                        SmallVectorImpl<Value> &words) {
    words.push_back(buffer.alignedPtr(b, b.getLoc()));
    if (type.hasStaticShape())
      return;
    for (int64_t dim : llvm::seq(type.getRank()))
      if (type.isDynamicDim(dim))
        words.push_back(buffer.size(b, b.getLoc(), dim));
    Value elements = LLVM::MulOp::create(b, buffer.size(b, b.getLoc(), 0),
                                         buffer.stride(b, b.getLoc(), 0));
    cf::AssertOp::create(b,
                         LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ule,
                                              elements, constant(b, INT32_MAX)),
                         "a tensor has more than 2147483647 elements");
  }

  Globals &globals;
  SymbolTable &kernels;
  /// For each function, by name.
  DenseMap<StringRef, Value> closures;
};

} // namespace

void mx::populateKernelCallPatterns(LLVMTypeConverter &converter,
                                    RewritePatternSet &patterns,
                                    Globals &globals, SymbolTable &kernels,
                                    ArrayRef<func::FuncOp> callers) {
  int64_t words = 0;
  for (auto kernel : cast<ModuleOp>(kernels.getOp()).getOps<halide::KernelOp>())
    words = std::max(words, countClosureWords(kernel));
  if (words == 0)
    return;
  // The calls of a function do not overlap, so one closure serves them all.
  DenseMap<StringRef, Value> closures;
  for (func::FuncOp caller : callers) {
    auto b =
        ImplicitLocOpBuilder::atBlockBegin(caller.getLoc(), &caller.front());
    closures[caller.getName()] = LLVM::AllocaOp::create(
        b, b.getType<LLVM::LLVMPointerType>(), b.getI64Type(),
        LLVM::ConstantOp::create(b, b.getI64Type(), words), /*alignment=*/64);
  }
  patterns.add<LowerCall>(converter, globals, kernels, std::move(closures));
}
