//===- Processor.cpp - The processors that mx compiles for ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Machine/Processor.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::mx;

static constexpr int64_t kKiB = 1024;

/// Lets code use more instruction sets. Halide implies the older ones.
static void extend(Processor &processor, ArrayRef<StringRef> features,
                   StringRef halideFeatures) {
  processor.features.insert(processor.features.end(), features.begin(),
                            features.end());
  processor.halideTarget += ("-" + halideFeatures).str();
}

static Processor getSse2() {
  return {.triple = "x86_64-unknown-linux-gnu",
          .tuning = "generic",
          .features = {"sse2"},
          .halideTarget = "x86-64-linux",
          .vectorBytes = 16,
          .vectorRegisters = 16,
          .l1Bytes = 32 * kKiB,
          .l2Bytes = 256 * kKiB};
}

static Processor getAvx2() {
  Processor processor = getSse2();
  extend(processor, {"sse4.2", "avx", "avx2", "f16c", "fma", "bmi", "bmi2"},
         "sse41-avx-avx2-f16c-fma");
  processor.vectorBytes = 32;
  processor.l2Bytes = 512 * kKiB;
  return processor;
}

static Processor getAvx512() {
  Processor processor = getAvx2();
  extend(processor, {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"},
         "avx512-avx512_skylake");
  processor.vectorBytes = 64;
  processor.vectorRegisters = 32;
  processor.l2Bytes = 1024 * kKiB;
  return processor;
}

static Processor getNeon() {
  return {.triple = "aarch64-unknown-linux-gnu",
          .tuning = "generic",
          .features = {"neon"},
          .halideTarget = "arm-64-linux",
          .vectorBytes = 16,
          .vectorRegisters = 32,
          .l1Bytes = 64 * kKiB,
          .l2Bytes = 512 * kKiB};
}

static Processor getAvx512Vnni() {
  Processor processor = getAvx512();
  // Halide has no name for VNNI alone. All else that it takes from this one is
  // for bfloat16 arithmetic, which kernels only do if the target has it.
  extend(processor, {"avx512vnni"}, "avx512_cannonlake-avx512_zen4");
  return processor;
}

static Processor getAvx512Bf16() {
  Processor processor = getAvx512Vnni();
  processor.features.emplace_back("avx512bf16");
  return processor;
}

static Processor getNeonDot() {
  Processor processor = getNeon();
  extend(processor, {"dotprod", "fullfp16"}, "arm_dot_prod-arm_fp16");
  return processor;
}

/// Each architecture's targets, from the least to the most capable.
static constexpr std::pair<StringLiteral, Processor (*)()> kTargets[] = {
    {"sse2", getSse2},
    {"avx2", getAvx2},
    {"avx512", getAvx512},
    {"avx512-vnni", getAvx512Vnni},
    {"avx512-bf16", getAvx512Bf16},
    {"neon", getNeon},
    {"neon-dot", getNeonDot}};

static llvm::Expected<Processor> getHost() {
  llvm::StringMap<bool> available = llvm::sys::getHostCPUFeatures();
  llvm::Triple triple(llvm::sys::getProcessTriple());
  Processor processor;
  for (auto [name, describe] : kTargets) {
    Processor candidate = describe();
    if (llvm::Triple(candidate.triple).getArch() == triple.getArch() &&
        llvm::all_of(candidate.features, [&](StringRef feature) {
          return available.lookup(feature);
        }))
      processor = candidate;
  }
  if (processor.triple.empty())
    return llvm::createStringError("mx cannot compile for this host, " +
                                   triple.str());

  processor.tuning = llvm::sys::getHostCPUName();
  if (long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    processor.l1Bytes = bytes;
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    processor.l2Bytes = bytes;
  return processor;
}

llvm::Expected<Processor> Processor::lookup(StringRef name) {
  if (name.empty() || name == "host")
    return getHost();
  for (auto [known, describe] : kTargets)
    if (name == known)
      return describe();
  return llvm::createStringError(
      "unknown target '" + name + "'; expected one of host, " +
      llvm::join(llvm::make_first_range(kTargets), ", "));
}

FailureOr<Processor> mx::lookupProcessor(StringRef name, Location loc) {
  llvm::Expected<Processor> processor = Processor::lookup(name);
  if (!processor)
    return emitError(loc, llvm::toString(processor.takeError()));
  return std::move(*processor);
}

FailureOr<Processor> mx::getProcessor(Operation *op, StringRef override) {
  auto module =
      isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  Attribute target = module ? module->getAttr(kTargetAttr) : nullptr;
  if (!target || !override.empty())
    return lookupProcessor(override, op->getLoc());
  if (auto name = dyn_cast<StringAttr>(target))
    return lookupProcessor(name, module.getLoc());
  return emitError(module.getLoc()) << kTargetAttr << " must be a string";
}
