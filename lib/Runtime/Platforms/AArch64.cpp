//===- AArch64.cpp - 64-bit Arm -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Platform.h"

using namespace mxrt;

const uint64_t mxrt::kModelFloatMode = 1 << 24;
const bool mxrt::kFlushesDenormals = true;

uint64_t mxrt::getFloatMode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void mxrt::setFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

void mxrt::pauseSpin() { asm volatile("isb"); }

void mxrt::readFeatures(uint64_t (&words)[FeatureWordCount]) {
  words[ArmHwcap] = getArmFeatures(ArmHwcap);
  words[ArmHwcap2] = getArmFeatures(ArmHwcap2);
}
