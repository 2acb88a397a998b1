//===- Posix.cpp - What Linux and macOS share -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Posix.h"

using namespace mxrt;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *aligned_alloc(size_t alignment, size_t bytes);
void free(void *memory);
int clock_gettime(int clock, int64_t secondsAndNanoseconds[2]);
int getpid();
int pthread_create(uintptr_t *thread, const void *attributes,
                   void *(*main)(void *), void *argument);
int pthread_join(uintptr_t thread, void **result);
int pthread_sigmask(int how, const void *set, void *previous);
int sched_yield();
int sigfillset(void *set);
}
// NOLINTEND(readability-identifier-naming)

const mx_memory mxrt::kSystemMemory = {
    [](void *, size_t bytes, size_t alignment) {
      return aligned_alloc(alignment, bytes);
    },
    [](void *, void *data) { free(data); }, nullptr};

const bool mxrt::kHasThreads = true;

int64_t mxrt::getNanoseconds() {
  int64_t time[2];
  clock_gettime(kMonotonicClock, time);
  return time[0] * 1'000'000'000 + time[1];
}

int mxrt::getProcessId() { return getpid(); }
void mxrt::yieldThread() { sched_yield(); }

bool Thread::start() {
  prepareSleep(*this);
  auto enter = [](void *thread) -> void * {
    useProcessors();
    static_cast<Thread *>(thread)->main(
        static_cast<Thread *>(thread)->argument);
    return nullptr;
  };
  // The new thread inherits the mask.
  uint64_t all[16], previous[16];
  sigfillset(all);
  pthread_sigmask(kSetSignalMask, all, previous);
  int error = pthread_create(&handle, nullptr, enter, this);
  pthread_sigmask(kSetSignalMask, previous, nullptr);
  return !error;
}

void Thread::join() { pthread_join(handle, nullptr); }
