//===- Calls.cpp - Calls of kernels ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launcher.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mx/Dialect/Halide/Schedule.h"

using namespace mlir;
using namespace mlir::mx;

namespace {

/// Fills the closure, and runs the launcher on as many threads as pay:
///
///   mxrt_parallel(frame, launcher, closure, flops / kFlopsPerThread)
class LowerCall final : public ConvertOpToLLVMPattern<halide::CallOp> {
public:
  LowerCall(const LLVMTypeConverter &converter, Globals &globals,
            SymbolTable &kernels, Value closure)
      : ConvertOpToLLVMPattern(converter), globals(globals), kernels(kernels),
        closure(closure) {}

  LogicalResult
  matchAndRewrite(halide::CallOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    SmallVector<Value> words = {
        op.getBackwards() ? adaptor.getBackwards()
                          : LLVM::ConstantOp::create(b, b.getBoolAttr(false))};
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

    std::string launcher = getLauncherName(op.getKernel());
    std::optional<int64_t> flops = getConstantIntValue(op.getFlops());
    if (kernel.getOps<halide::DistributeOp>().empty() ||
        (flops && *flops < 2 * halide::kFlopsPerThread)) {
      LLVM::CallOp::create(b, TypeRange(), launcher,
                           ValueRange{closure, constant(b, 0), constant(b, 1)});
    } else {
      Value limit = LLVM::UDivOp::create(b, adaptor.getFlops(),
                                         constant(b, halide::kFlopsPerThread));
      Value task = LLVM::AddressOfOp::create(b, closure.getType(), launcher);
      globals.buildCall(b, b.getLoc(), "mxrt_parallel", Type(),
                        {getFrame(op), task, closure,
                         LLVM::UMaxOp::create(b, limit, constant(b, 1))});
    }
    rewriter.eraseOp(op);
    return success();
  }

private:
  static Value constant(ImplicitLocOpBuilder &b, int64_t value) {
    return LLVM::ConstantOp::create(b, b.getI64Type(), value);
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
  Value closure;
};

} // namespace

void mx::populateKernelCallPatterns(LLVMTypeConverter &converter,
                                    RewritePatternSet &patterns,
                                    Globals &globals, SymbolTable &kernels,
                                    Block &entry) {
  int64_t words = 0;
  for (auto kernel : cast<ModuleOp>(kernels.getOp()).getOps<halide::KernelOp>())
    words = std::max(words, countClosureWords(kernel));
  if (words == 0)
    return;
  // Calls do not overlap, so one closure serves them all.
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(kernels.getOp()->getLoc(), &entry);
  Value closure = LLVM::AllocaOp::create(
      b, b.getType<LLVM::LLVMPointerType>(), b.getI64Type(),
      LLVM::ConstantOp::create(b, b.getI64Type(), words), /*alignment=*/64);
  patterns.add<LowerCall>(converter, globals, kernels, closure);
}
