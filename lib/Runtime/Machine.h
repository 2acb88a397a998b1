//===- Machine.h - What differs between architectures -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_MACHINE_H
#define MX_LIB_RUNTIME_MACHINE_H

#include "Libc.h"
#include "mx/Runtime/Program.h"

namespace mxrt {

#if defined(__x86_64__)

inline constexpr long kFutexCall = 202;
inline constexpr long kGetAffinityCall = 204;

/// Round to nearest, no traps, and denormals are zero.
inline constexpr uint64_t kModelFloatMode = 0x9fc0;

inline uint64_t getFloatMode() { return __builtin_ia32_stmxcsr(); }
inline void setFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
inline void pauseSpin() { __builtin_ia32_pause(); }

inline void readFeatures(uint64_t (&words)[FeatureWordCount]) {
  uint32_t a, b, c, d;
  auto cpuid = [&](uint32_t leaf, uint32_t subleaf) {
    asm volatile("cpuid"
                 : "=a"(a), "=b"(b), "=c"(c), "=d"(d)
                 : "a"(leaf), "c"(subleaf));
  };
  cpuid(0x80000001, 0);
  words[CpuidExtendedEcx] = c;
  cpuid(1, 0);
  words[Cpuid1Ecx] = c;
  constexpr uint32_t kHasXgetbv = 1 << 27;
  if (c & kHasXgetbv) {
    asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    words[Xcr0] = a;
  }
  cpuid(0, 0);
  if (a < 7)
    return;
  cpuid(7, 0);
  words[Cpuid7Ebx] = b;
  words[Cpuid7Ecx] = c;
  words[Cpuid7Edx] = d;
  if (a < 1)
    return;
  cpuid(7, 1);
  words[Cpuid7Sub1Eax] = a;
}

#elif defined(__aarch64__)

inline constexpr long kFutexCall = 98;
inline constexpr long kGetAffinityCall = 123;
inline constexpr uint64_t kModelFloatMode = 1 << 24;

inline uint64_t getFloatMode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void setFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
inline void pauseSpin() { asm volatile("isb"); }

inline void readFeatures(uint64_t (&words)[FeatureWordCount]) {
  constexpr unsigned long kHwcapKey = 16, kHwcap2Key = 26;
  words[ArmHwcap] = getauxval(kHwcapKey);
  words[ArmHwcap2] = getauxval(kHwcap2Key);
}

#else
#error "mx's runtime supports x86-64 and AArch64"
#endif

} // namespace mxrt

#endif // MX_LIB_RUNTIME_MACHINE_H
