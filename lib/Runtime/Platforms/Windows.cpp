//===- Windows.cpp - Windows ----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Platform.h"

using namespace mxrt;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *_aligned_malloc(size_t bytes, size_t alignment);
void _aligned_free(void *memory);
void AcquireSRWLockExclusive(void *lock);
int CloseHandle(uintptr_t handle);
uintptr_t CreateThread(void *security, size_t stackBytes,
                       uint32_t (*main)(void *), void *argument, uint32_t flags,
                       uint32_t *id);
uint32_t GetActiveProcessorCount(uint16_t group);
uint32_t GetCurrentProcessId();
int QueryPerformanceCounter(int64_t *ticks);
int QueryPerformanceFrequency(int64_t *ticksPerSecond);
void ReleaseSRWLockExclusive(void *lock);
int SleepConditionVariableSRW(void *condition, void *lock,
                              uint32_t milliseconds, uint32_t flags);
int SwitchToThread();
uint32_t WaitForSingleObject(uintptr_t handle, uint32_t milliseconds);
void WakeConditionVariable(void *condition);
}
// NOLINTEND(readability-identifier-naming)

static constexpr uint32_t kForever = UINT32_MAX;

const mx_memory mxrt::kSystemMemory = {
    [](void *, size_t bytes, size_t alignment) {
      return _aligned_malloc(bytes, alignment);
    },
    [](void *, void *data) { _aligned_free(data); }, nullptr};

const bool mxrt::kHasThreads = true;

/// Touches each page of a new frame of `rax` bytes, as Windows requires. Every
/// toolchain has this under another name, so functions name this one.
[[gnu::used, gnu::naked]] static void probeStack() asm("mxrt_probe_stack");
static void probeStack() {
  asm("push %rcx; push %rax; lea 24(%rsp), %rcx\n"
      "1: cmp $4096, %rax; jb 2f\n"
      "sub $4096, %rcx; test %rcx, (%rcx); sub $4096, %rax; jmp 1b\n"
      "2: sub %rax, %rcx; test %rcx, (%rcx); pop %rax; pop %rcx; ret");
}

int64_t mxrt::getNanoseconds() {
  int64_t ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks / rate * 1'000'000'000 + ticks % rate * 1'000'000'000 / rate;
}

int mxrt::getProcessId() { return int(GetCurrentProcessId()); }
void mxrt::yieldThread() { SwitchToThread(); }

int64_t mxrt::countProcessors() {
  constexpr uint16_t kAllGroups = 0xffff;
  uint32_t count = GetActiveProcessorCount(kAllGroups);
  return count ? count : INT64_MAX;
}

bool Thread::start() {
  // The default is the program's, and may be too small for a kernel.
  constexpr uint32_t kStackBytes = 8 << 20, kOnlyReserveStack = 0x10000;
  auto enter = [](void *thread) -> uint32_t {
    static_cast<Thread *>(thread)->main(
        static_cast<Thread *>(thread)->argument);
    return 0;
  };
  handle = CreateThread(nullptr, kStackBytes, enter, this, kOnlyReserveStack,
                        nullptr);
  return handle;
}

void Thread::join() {
  WaitForSingleObject(handle, kForever);
  CloseHandle(handle);
}

void Thread::sleep() {
  AcquireSRWLockExclusive(lock);
  if (__atomic_load_n(&isAsleep, __ATOMIC_SEQ_CST))
    SleepConditionVariableSRW(condition, lock, kForever, 0);
  ReleaseSRWLockExclusive(lock);
}

void Thread::wake() {
  AcquireSRWLockExclusive(lock);
  WakeConditionVariable(condition);
  ReleaseSRWLockExclusive(lock);
}
