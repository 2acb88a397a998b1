//===- Link.cpp - Compiles kernels with Halide ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipeline.h"
#include "mlir/IR/Threading.h"
#include "mx/Target/Halide/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// Halide starts each module by reading its runtime's bitcode, so up to this
/// many pipelines share one.
static constexpr size_t kMaxBatch = 8;

namespace {

struct Batch {
  ArrayRef<ScheduleOp> schedules;
  /// Halide has an LLVM of its own, so its result comes back as bytes.
  std::unique_ptr<llvm::MemoryBuffer> bitcode;
};

/// Halide warns of what a user cannot change, such as emulated 16-bit floats.
struct QuietReporter final : Halide::CompileTimeErrorReporter {
  void warning(const char *) override {}
  [[noreturn]] void error(const char *message) override {
    throw Halide::CompileError(message);
  }
};

} // namespace

static LogicalResult compile(Batch &batch, const Processor &processor) {
  Operation *culprit = batch.schedules.front();
  SmallString<128> path;
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("mx-kernels", "bc", path))
    return emitError(culprit->getLoc(), "cannot create a temporary file: ")
           << error.message();
  llvm::FileRemover remover(path);

  try {
    Halide::Target target(
        processor.halideTarget +
        "-no_runtime-no_asserts-no_bounds_query-strict_float");
    Halide::Module linked("kernels", target);
    for (ScheduleOp schedule : batch.schedules) {
      Halide::Module lowered = lowerSchedule(schedule, target);
      for (const auto &function : lowered.functions())
        linked.append(function);
    }
    linked.set_any_strict_float(true);
    linked.compile({{Halide::OutputFileType::bitcode, std::string(path)}});
  } catch (const Halide::Error &error) {
    // Alone, each kernel tells whether it is the cause.
    for (const ScheduleOp &schedule : batch.schedules)
      if (Batch alone{schedule};
          batch.schedules.size() > 1 && failed(compile(alone, processor)))
        return failure();
    // Halide's own assertions have no text.
    StringRef reason = StringRef(error.what()).trim();
    return emitError(culprit->getLoc(), "cannot compile the kernel @")
           << culprit->getParentOfType<KernelOp>().getSymName()
           << ". Unless its schedule was edited, mx is at fault, and --backend "
              "loops avoids that. Halide reports: "
           << (reason.empty() ? "an internal error" : reason);
  }

  auto bitcode = llvm::MemoryBuffer::getFile(path);
  if (!bitcode)
    return emitError(culprit->getLoc(), "cannot read what Halide wrote: ")
           << bitcode.getError().message();
  batch.bitcode = std::move(*bitcode);
  return success();
}

static void adopt(llvm::Instruction &instruction) {
  // `strict_float` keeps NaN and infinity, but it also forbids fused
  // multiply-adds, which are let back in.
  if (isa<llvm::FPMathOperator>(instruction))
    instruction.setHasAllowContract(true);
  // Halide prefetches as if for one use, which leaves out the second cache.
  constexpr unsigned kLocalityOperand = 2, kEveryCache = 3;
  if (auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction);
      call && call->getIntrinsicID() == llvm::Intrinsic::prefetch)
    call->setArgOperand(kLocalityOperand,
                        llvm::IRBuilder<>(call).getInt32(kEveryCache));
}

/// Makes Halide's functions part of the host's code.
static void adopt(llvm::Module &kernels, const llvm::Module &destination) {
  kernels.setTargetTriple(destination.getTargetTriple());
  kernels.setDataLayout(destination.getDataLayout());
  if (llvm::NamedMDNode *flags = kernels.getModuleFlagsMetadata())
    flags->eraseFromParent();
  for (llvm::Function &function : kernels) {
    if (function.isDeclaration())
      continue;
    function.setAttributes(
        function.getAttributes().removeFnAttributes(function.getContext()));
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    function.addFnAttr(llvm::Attribute::NoUnwind);
    for (llvm::Instruction &instruction : llvm::instructions(function))
      adopt(instruction);
  }
}

static void internalize(llvm::Module &module, const llvm::StringSet<> &names) {
  for (StringRef name : names.keys())
    if (llvm::GlobalValue *value = module.getNamedValue(name))
      value->setLinkage(llvm::GlobalValue::InternalLinkage);
}

LogicalResult halide::linkKernels(ModuleOp module, const Processor &processor,
                                  llvm::Module &destination) {
  if (failed(requireSchedules(module)))
    return failure();
  static QuietReporter reporter;
  Halide::set_custom_compile_time_error_reporter(&reporter);

  SmallVector<ScheduleOp> schedules;
  for (KernelOp kernel : module.getOps<KernelOp>())
    llvm::append_range(schedules, kernel.getOps<ScheduleOp>());

  size_t size = std::clamp<size_t>(
      schedules.size() / (2 * module.getContext()->getNumThreads()), 1,
      kMaxBatch);
  std::vector<Batch> batches;
  for (size_t first = 0; first < schedules.size(); first += size)
    batches.push_back({ArrayRef(schedules).drop_front(first).take_front(size)});
  if (failed(failableParallelForEach(
          module.getContext(), batches,
          [&](Batch &batch) { return compile(batch, processor); })))
    return failure();

  llvm::Linker linker(destination);
  for (Batch &batch : batches) {
    auto kernels =
        llvm::parseBitcodeFile(*batch.bitcode, destination.getContext());
    if (!kernels)
      return emitError(module.getLoc(), llvm::toString(kernels.takeError()));
    adopt(**kernels, destination);
    if (linker.linkInModule(std::move(*kernels), llvm::Linker::LinkOnlyNeeded,
                            internalize))
      return emitError(module.getLoc(), "cannot link the kernels");
  }
  return success();
}
