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

static Processor getAvxVnni() {
  Processor processor = getAvx2();
  extend(processor, {"avxvnni"}, "avxvnni");
  processor.l2Bytes = 1024 * kKiB;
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

static Processor getWasm() {
  // An engine maps these to the registers of a processor that it alone knows.
  Processor processor = getSse2();
  processor.triple = "wasm32-unknown-unknown";
  processor.features = {"simd128"};
  processor.halideTarget = "wasm-32-wasmrt-wasm_simd128";
  return processor;
}

/// LLVM spreads each vector over four of the 32 scalar registers.
static Processor getCortexM4() {
  return {.triple = "thumbv7em-unknown-none-eabihf",
          .tuning = "cortex-m4",
          .features = {"dsp", "vfp4d16sp"},
          .halideTarget = "arm-32-linux-no_neon",
          .vectorBytes = 16,
          .vectorRegisters = 8,
          .l1Bytes = 16 * kKiB,
          .l2Bytes = 1024 * kKiB};
}

static Processor getCortexM7() {
  Processor processor = getCortexM4();
  processor.tuning = "cortex-m7";
  processor.features = {"dsp", "fp-armv8d16sp"};
  return processor;
}

static Processor getCortexM33() {
  Processor processor = getCortexM7();
  processor.triple = "thumbv8m.main-unknown-none-eabihf";
  processor.tuning = "cortex-m33";
  return processor;
}

/// Each architecture's targets, from the least to the most capable.
static constexpr std::pair<StringLiteral, Processor (*)()> kTargets[] = {
    {"sse2", getSse2},
    {"avx2", getAvx2},
    {"avx-vnni", getAvxVnni},
    {"avx512", getAvx512},
    {"avx512-vnni", getAvx512Vnni},
    {"avx512-bf16", getAvx512Bf16},
    {"neon", getNeon},
    {"neon-dot", getNeonDot},
    {"wasm32", getWasm},
    {"cortex-m4", getCortexM4},
    {"cortex-m7", getCortexM7},
    {"cortex-m33", getCortexM33}};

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

  processor.name = "host";
  processor.tuning = llvm::sys::getHostCPUName();
  if (long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    processor.l1Bytes = bytes;
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    processor.l2Bytes = bytes;
  return processor;
}

bool Processor::hasVnni() const {
  return llvm::any_of(features,
                      [](StringRef name) { return name.ends_with("vnni"); });
}

bool Processor::hasPairedBytes() const {
  return llvm::is_contained(features, "avx2") && !hasVnni();
}

llvm::Expected<Processor> Processor::lookup(StringRef name) {
  if (name.empty() || name == "host")
    return getHost();
  for (auto [known, describe] : kTargets)
    if (name == known) {
      Processor processor = describe();
      processor.name = name;
      return processor;
    }
  if (name.contains(','))
    return llvm::createStringError("only a library holds several targets, so "
                                   "this needs one of " +
                                   name);
  return llvm::createStringError(
      "unknown target '" + name + "'; expected one of host, " +
      llvm::join(llvm::make_first_range(kTargets), ", "));
}

llvm::Expected<SmallVector<Processor, 1>>
Processor::lookupAll(StringRef names) {
  SmallVector<Processor, 1> all;
  for (StringRef name : llvm::split(names, ',')) {
    if (name.trim().empty() && names.contains(','))
      return llvm::createStringError("the targets '" + names + "' have a gap");
    Processor processor;
    if (llvm::Error error = lookup(name.trim()).moveInto(processor))
      return error;
    if (llvm::is_contained(llvm::map_range(all, std::mem_fn(&Processor::name)),
                           processor.name))
      return llvm::createStringError("the targets '" + names + "' have " +
                                     processor.name + " twice");
    all.push_back(std::move(processor));
  }
  llvm::sort(all, [](const Processor &a, const Processor &b) {
    return std::pair(a.features.size(), a.name) <
           std::pair(b.features.size(), b.name);
  });
  return all;
}

FailureOr<Processor> mx::lookupProcessor(StringRef name, Location loc) {
  llvm::Expected<Processor> processor = Processor::lookup(name);
  if (!processor)
    return emitError(loc, llvm::toString(processor.takeError()));
  return std::move(*processor);
}

/// Returns what `lookup` finds for the target of `op`, or for `override`.
template <typename T>
static FailureOr<T> findTarget(Operation *op, StringRef override,
                               llvm::Expected<T> (*lookup)(StringRef)) {
  auto module =
      isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  if (Attribute target = module ? module->getAttr(kTargetAttr) : nullptr;
      target && override.empty()) {
    if (!isa<StringAttr>(target))
      return emitError(module.getLoc()) << kTargetAttr << " must be a string";
    override = cast<StringAttr>(target);
    op = module;
  }
  llvm::Expected<T> found = lookup(override);
  if (!found)
    return emitError(op->getLoc(), llvm::toString(found.takeError()));
  return std::move(*found);
}

FailureOr<Processor> mx::getProcessor(Operation *op, StringRef override) {
  return findTarget(op, override, Processor::lookup);
}

FailureOr<SmallVector<Processor, 1>> mx::getProcessors(ModuleOp module,
                                                       StringRef override) {
  return findTarget(module, override, Processor::lookupAll);
}
