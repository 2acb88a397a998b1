//===- MacOS.cpp - macOS --------------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Posix.h"

using namespace mxrt;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int pthread_cond_init(void *condition, const void *attributes);
int pthread_cond_signal(void *condition);
int pthread_cond_wait(void *condition, void *lock);
int pthread_mutex_init(void *lock, const void *attributes);
int pthread_mutex_lock(void *lock);
int pthread_mutex_unlock(void *lock);
long sysconf(int name);
}
// NOLINTEND(readability-identifier-naming)

const int mxrt::kMonotonicClock = 6, mxrt::kSetSignalMask = 3;

/// All Apple silicon has NEON, half precision and dot products.
uint64_t mxrt::getArmFeatures(FeatureWord word) {
  return word == ArmHwcap ? 3 | 3 << 9 | 1 << 20 : 0;
}

int64_t mxrt::countProcessors() {
  constexpr int kProcessorsOnline = 58;
  long count = sysconf(kProcessorsOnline);
  return count > 0 ? count : INT64_MAX;
}

void mxrt::useProcessors() {}

void mxrt::prepareSleep(Thread &thread) {
  pthread_mutex_init(thread.lock, nullptr);
  pthread_cond_init(thread.condition, nullptr);
}

void Thread::sleep() {
  pthread_mutex_lock(lock);
  if (__atomic_load_n(&isAsleep, __ATOMIC_SEQ_CST))
    pthread_cond_wait(condition, lock);
  pthread_mutex_unlock(lock);
}

void Thread::wake() {
  pthread_mutex_lock(lock);
  pthread_cond_signal(condition);
  pthread_mutex_unlock(lock);
}
