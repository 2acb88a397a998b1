//===- X86.cpp - x86-64 ---------------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Platform.h"

using namespace mxrt;

const uint64_t mxrt::kModelFloatMode = 0x9fc0;
const bool mxrt::kFlushesDenormals = true;

uint64_t mxrt::getFloatMode() { return __builtin_ia32_stmxcsr(); }
void mxrt::setFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
void mxrt::pauseSpin() { __builtin_ia32_pause(); }

void mxrt::readFeatures(uint64_t (&words)[FeatureWordCount]) {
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
