//===- Link.cpp - Compiles kernels with Halide ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipeline.h"
#include "mlir/IR/Threading.h"
#include "mx/Target/Halide/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SaveAndRestore.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

/// Halide starts each module by reading its runtime's bitcode, so this many
/// pipelines share one.
static constexpr size_t kBatchSchedules = 8;

/// Whether this thread's module will be optimised once it is linked.
static thread_local bool defersOptimization;

/// Halide always runs O3, before it knows the sizes that the host passes, and
/// has no switch for that. This definition precedes its own when the two are
/// loaded.
void Halide::Internal::CodeGen_LLVM::optimize_module() {
  static auto *original = reinterpret_cast<void (*)(CodeGen_LLVM *)>(
      dlsym(RTLD_NEXT, "_ZN6Halide8Internal12CodeGen_LLVM15optimize_moduleEv"));
  if (!defersOptimization)
    original(this);
}

namespace {

struct Batch {
  ArrayRef<ScheduleOp> schedules;
  std::string target;
  /// Halide has an LLVM of its own, so its result comes back as bytes.
  std::unique_ptr<llvm::MemoryBuffer> bitcode;
};

/// Halide warns of what a user cannot change, such as emulated 16-bit floats.
struct QuietReporter final : Halide::CompileTimeErrorReporter {
  QuietReporter() { Halide::set_custom_compile_time_error_reporter(this); }
  void warning(const char *) override {}
  [[noreturn]] void error(const char *message) override {
    throw Halide::CompileError(message);
  }
};

} // namespace

static LogicalResult compile(Batch &batch) {
  Operation *culprit = batch.schedules.front();
  // Halide writes only to a path. This one leaves no file if the process dies.
  int descriptor = memfd_create("kernels", MFD_CLOEXEC);
  if (descriptor < 0)
    return emitError(culprit->getLoc(), "cannot create a file in memory: ")
           << llvm::errnoAsErrorCode().message();
  llvm::scope_exit closer([&] { close(descriptor); });
  std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  llvm::SaveAndRestore defers(defersOptimization, true);

  try {
    Halide::Target target(
        batch.target + "-no_runtime-no_asserts-no_bounds_query-strict_float");
    Halide::Module linked("kernels", target);
    for (ScheduleOp schedule : batch.schedules) {
      Halide::Module lowered = lowerSchedule(schedule, target);
      for (const auto &function : lowered.functions())
        linked.append(function);
    }
    linked.set_any_strict_float(true);
    linked.compile({{Halide::OutputFileType::bitcode, path}});
  } catch (const Halide::Error &error) {
    // Alone, each kernel tells whether it is the cause.
    for (const ScheduleOp &schedule : batch.schedules)
      if (Batch alone{schedule, batch.target};
          batch.schedules.size() > 1 && failed(compile(alone)))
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

/// Halide knows AVX-VNNI's dot products only as AVX-512's. A schedule that has
/// one is no wider than 256 bits, so it takes nothing else from that target.
static std::string chooseTarget(ScheduleOp schedule,
                                const Processor &processor) {
  auto isPackedBytes = [](Type type) {
    auto buffer = dyn_cast<MemRefType>(type);
    return buffer && buffer.getElementType().isInteger(8) &&
           buffer.getRank() > 3 && buffer.getShape().back() == 4;
  };
  Block *body = schedule->getParentOfType<KernelOp>().getBody();
  bool borrows = llvm::is_contained(processor.features, "avxvnni") &&
                 !schedule.getOps<AtomicOp>().empty() &&
                 !schedule.getOps<BoundExtentOp>().empty() &&
                 llvm::any_of(body->getArgumentTypes(), isPackedBytes);
  return processor.halideTarget +
         (borrows ? "-avx512-avx512_skylake-avx512_cannonlake-avx512_zen4"
                  : "");
}

LogicalResult halide::linkKernels(ModuleOp module, const Processor &processor,
                                  llvm::Module &destination) {
  if (failed(requireSchedules(module)))
    return failure();
  static QuietReporter reporter;

  std::map<std::string, SmallVector<ScheduleOp>> schedules;
  for (KernelOp kernel : module.getOps<KernelOp>())
    for (ScheduleOp schedule : kernel.getOps<ScheduleOp>())
      schedules[chooseTarget(schedule, processor)].push_back(schedule);

  std::vector<Batch> batches;
  for (const auto &[target, all] : schedules)
    for (size_t first = 0; first < all.size(); first += kBatchSchedules)
      batches.push_back(
          {ArrayRef(all).drop_front(first).take_front(kBatchSchedules),
           target});
  if (failed(failableParallelForEach(module.getContext(), batches, compile)))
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
