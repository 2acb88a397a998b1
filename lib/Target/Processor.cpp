//===- Processor.cpp - The processors that mx compiles for ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Target/Processor.h"

#include "llvm/ADT/STLExtras.h"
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

static llvm::Expected<Processor> getHost() {
  llvm::StringMap<bool> available = llvm::sys::getHostCPUFeatures();
  auto hasAll = [&](const auto &features) {
    return llvm::all_of(features,
                        [&](StringRef name) { return available.lookup(name); });
  };
  Processor processor;
  auto extendIfAvailable = [&](ArrayRef<StringRef> features, StringRef halide) {
    if (hasAll(features))
      extend(processor, features, halide);
  };

  llvm::Triple triple(llvm::sys::getProcessTriple());
  if (triple.isAArch64()) {
    processor = getNeon();
    extendIfAvailable({"dotprod"}, "arm_dot_prod");
  } else if (triple.getArch() != llvm::Triple::x86_64) {
    return llvm::createStringError("mx cannot compile for this host, " +
                                   triple.str());
  } else if (hasAll(getAvx512().features)) {
    processor = getAvx512();
    // Halide has no name for AVX512-VNNI without the rest of these.
    extendIfAvailable({"avx512vnni", "avx512bf16", "avx512ifma", "avx512vbmi",
                       "avx512vbmi2", "avx512bitalg", "avx512vpopcntdq",
                       "gfni"},
                      "avx512_cannonlake-avx512_zen4");
  } else if (hasAll(getAvx2().features)) {
    processor = getAvx2();
  } else {
    processor = getSse2();
  }

  processor.tuning = llvm::sys::getHostCPUName();
  if (long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    processor.l1Bytes = bytes;
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    processor.l2Bytes = bytes;
  return processor;
}

llvm::Expected<Processor> Processor::lookup(StringRef name) {
  if (name == "host")
    return getHost();
  if (name == "sse2")
    return getSse2();
  if (name == "avx2")
    return getAvx2();
  if (name == "avx512")
    return getAvx512();
  if (name == "neon")
    return getNeon();
  return llvm::createStringError(
      "unknown target '" + name +
      "'; expected host, sse2, avx2, avx512 or neon");
}
