//===- limits.c - Loops that run at the processor's limits ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <stdint.h>

#if defined(__AVX512F__)
enum { kBytes = 64, kSums = 24 };
#elif defined(__AVX__)
enum { kBytes = 32, kSums = 12 };
#elif defined(__aarch64__)
enum { kBytes = 16, kSums = 24 };
#else
enum { kBytes = 16, kSums = 12 };
#endif

typedef float Vector __attribute__((vector_size(kBytes)));

/// Keeps results from being optimised away.
static volatile Vector sink;

/// Runs independent multiply-adds, and returns the number of operations.
double multiplyAndAdd(int64_t repeats) {
  Vector sums[kSums], factor = sink * 0 + 0.999f, term = sink * 0 + 0.37f;
  for (int i = 0; i < kSums; ++i)
    sums[i] = term * (float)i;
  for (int64_t n = 0; n < repeats; ++n)
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i)
      sums[i] = sums[i] * factor + term;
  for (int i = 0; i < kSums; ++i)
    sink = sums[i];
  return 2.0 * repeats * kSums * kBytes / sizeof(float);
}

/// Reads an aligned buffer from start to end, and returns the bytes read.
double sweep(const Vector *data, int64_t bytes, int64_t repeats) {
  enum { kWidth = 8 };
  Vector sums[kWidth] = {0};
  int64_t groups = bytes / sizeof(sums);
  for (int64_t n = 0; n < repeats; ++n)
    for (int64_t group = 0; group < groups; ++group)
#pragma GCC unroll 8
      for (int i = 0; i < kWidth; ++i)
        sums[i] += data[group * kWidth + i];
  for (int i = 0; i < kWidth; ++i)
    sink = sums[i];
  return (double)repeats * groups * sizeof(sums);
}
