//===- Libc.h - All that the runtime takes from the system ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_LIBC_H
#define MX_LIB_RUNTIME_LIBC_H

// These are declared here rather than included, so that the runtime builds for
// every architecture without that architecture's headers. They hold for 64-bit
// Linux.

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

namespace mxrt {

using ThreadId = unsigned long;

struct SignalSet {
  uint64_t bits[16];
};

struct TimeSpec {
  int64_t seconds;
  int64_t nanoseconds;
};

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *aligned_alloc(size_t alignment, size_t bytes);
void free(void *memory);
int clock_gettime(int clock, TimeSpec *time);
unsigned long getauxval(unsigned long key);
int getpid();
int pthread_create(ThreadId *thread, const void *attributes,
                   void *(*main)(void *), void *argument);
int pthread_join(ThreadId thread, void **result);
ThreadId pthread_self();
int pthread_sigmask(int how, const SignalSet *set, SignalSet *previous);
int sched_yield();
int sigfillset(SignalSet *set);
long syscall(long number, ...);
int vsnprintf(char *text, size_t capacity, const char *format, va_list values);
}
// NOLINTEND(readability-identifier-naming)

inline constexpr size_t kCacheLine = 64;

inline int64_t getNanoseconds() {
  constexpr int kMonotonicClock = 1;
  TimeSpec time;
  clock_gettime(kMonotonicClock, &time);
  return time.seconds * 1'000'000'000 + time.nanoseconds;
}

/// Rounds up to a whole number of cache lines, and to one at least.
inline size_t roundToLines(size_t bytes) {
  return bytes ? (bytes + kCacheLine - 1) & -kCacheLine : kCacheLine;
}

/// Returns zeroed objects that share no cache line with others, or null.
template <typename T>
T *allocateZeroed(size_t count) {
  size_t bytes = roundToLines(count * sizeof(T));
  void *memory =
      aligned_alloc(alignof(T) > kCacheLine ? alignof(T) : kCacheLine, bytes);
  return static_cast<T *>(memory ? __builtin_memset(memory, 0, bytes) : memory);
}

} // namespace mxrt

#endif // MX_LIB_RUNTIME_LIBC_H
