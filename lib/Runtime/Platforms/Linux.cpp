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
int open(const char *path, int flags, ...);
long read(int file, void *data, size_t bytes);
int close(int file);
}
// NOLINTEND(readability-identifier-naming)

static constexpr long kFutexCall = __is_target_arch(x86_64) ? 202 : 98;
static constexpr long kGetAffinityCall = __is_target_arch(x86_64) ? 204 : 123;
static constexpr long kSetAffinityCall = kGetAffinityCall - 1;

const int mxrt::kMonotonicClock = 1, mxrt::kSetSignalMask = 2;

uint64_t mxrt::getArmFeatures(FeatureWord word) {
  constexpr unsigned long kHwcapKey = 16, kHwcap2Key = 26;
  return getauxval(word == ArmHwcap ? kHwcapKey : kHwcap2Key);
}

namespace {
/// The processors of this thread, or of the process if it is pinned to one.
struct Processors {
  Processors() {
    if (read(/*thread=*/0) && count == 1)
      read(getProcessId());
  }

  bool read(int thread) {
    if (syscall(kGetAffinityCall, thread, sizeof(mask), mask) < 0)
      return false;
    count = 0;
    for (uint64_t word : mask)
      count += __builtin_popcountll(word);
    return true;
  }

  uint64_t mask[128] = {};
  int64_t count = INT64_MAX;
};
} // namespace

/// Returns a word of a short file as a number, or 0 if it is none.
static int64_t readNumber(const char *path, int word = 0) {
  constexpr int kCloseOnExec = 02000000;
  char text[32] = {};
  int file = open(path, kCloseOnExec);
  if (file < 0)
    return 0;
  read(file, text, sizeof(text) - 1);
  close(file);
  const char *next = text;
  for (; *next && word; ++next)
    word -= *next == ' ';
  int64_t number = 0;
  for (; *next >= '0' && *next <= '9'; ++next)
    number = number * 10 + (*next - '0');
  return number;
}

/// Returns the processors' worth of time that a container is given. Threads
/// beyond that would spend it on spinning, and then all be held back.
static int64_t readQuota() {
  int64_t time = readNumber("/sys/fs/cgroup/cpu.max");
  int64_t period = readNumber("/sys/fs/cgroup/cpu.max", 1);
  if (!period) {
    time = readNumber("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    period = readNumber("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  }
  return time && period ? (time + period - 1) / period : INT64_MAX;
}

int64_t mxrt::countProcessors() {
  int64_t count = Processors().count, quota = readQuota();
  return count < quota ? count : quota;
}

void mxrt::useProcessors() {
  Processors processors;
  syscall(kSetAffinityCall, 0, sizeof(processors.mask), processors.mask);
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
