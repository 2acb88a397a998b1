//===- Linux.cpp - Linux --------------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Posix.h"

using namespace mxrt;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
unsigned long getauxval(unsigned long key);
long syscall(long number, ...);
}
// NOLINTEND(readability-identifier-naming)

static constexpr long kFutexCall = __is_target_arch(x86_64) ? 202 : 98;
static constexpr long kGetAffinityCall = __is_target_arch(x86_64) ? 204 : 123;

const int mxrt::kMonotonicClock = 1, mxrt::kSetSignalMask = 2;

uint64_t mxrt::getArmFeatures(FeatureWord word) {
  constexpr unsigned long kHwcapKey = 16, kHwcap2Key = 26;
  return getauxval(word == ArmHwcap ? kHwcapKey : kHwcap2Key);
}

int64_t mxrt::countProcessors() {
  uint64_t mask[128] = {};
  if (syscall(kGetAffinityCall, 0, sizeof(mask), mask) < 0)
    return INT64_MAX;
  int64_t count = 0;
  for (uint64_t word : mask)
    count += __builtin_popcountll(word);
  return count;
}

void mxrt::prepareSleep(Thread &) {}

void Thread::sleep() {
  constexpr int kFutexWait = 128;
  syscall(kFutexCall, &isAsleep, kFutexWait, 1, nullptr);
}

void Thread::wake() {
  constexpr int kFutexWake = 129;
  syscall(kFutexCall, &isAsleep, kFutexWake, 1);
}
