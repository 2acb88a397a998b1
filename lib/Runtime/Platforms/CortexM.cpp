//===- CortexM.cpp - Microcontrollers -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Platform.h"

using namespace mxrt;

const uint64_t mxrt::kModelFloatMode = 1 << 24;
const bool mxrt::kFlushesDenormals = true;

uint64_t mxrt::getFloatMode() {
  uint32_t mode;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}

void mxrt::setFloatMode(uint64_t mode) {
  asm volatile("vmsr fpscr, %0" : : "r"(uint32_t(mode)) : "memory");
}

/// There is no heap, and no clock.
const mx_memory mxrt::kSystemMemory = {
    [](void *, size_t, size_t) -> void * { return nullptr; },
    [](void *, void *) {}, nullptr};

int64_t mxrt::getNanoseconds() { return 0; }
