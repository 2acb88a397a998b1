//===- Platform.h - What the runtime needs of a machine ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each library is built with a file of Platforms/ for its processor and one for
// its system. They declare what they call, so that no system's headers are
// needed.
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_PLATFORM_H
#define MX_LIB_RUNTIME_PLATFORM_H

#include "mx/Runtime/Program.h"

namespace mxrt {

//===----------------------------------------------------------------------===//
// The processor
//===----------------------------------------------------------------------===//

uint64_t getFloatMode();
void setFloatMode(uint64_t mode);
/// Round to nearest, no traps, and denormals are zero if the processor can.
extern const uint64_t kModelFloatMode;
extern const bool kFlushesDenormals;

void readFeatures(uint64_t (&words)[FeatureWordCount]);
void pauseSpin();

//===----------------------------------------------------------------------===//
// The system
//===----------------------------------------------------------------------===//

/// The memory of a context whose caller offers none.
extern const mx_memory kSystemMemory;

int64_t getNanoseconds();
int getProcessId();
/// Returns the word `ArmHwcap` or `ArmHwcap2`, on a processor that has them.
uint64_t getArmFeatures(FeatureWord word);

extern const bool kHasThreads;
/// Returns the number of processors that this thread and its workers can use.
int64_t countProcessors();
void yieldThread();

/// A thread that can sleep until another wakes it. It starts zeroed.
struct Thread {
  /// Runs `main` on a new thread that takes no signals. Returns whether it
  /// does.
  bool start();
  void join();
  /// Blocks while `isAsleep` is set, or for less time.
  void sleep();
  /// Follows the clearing of `isAsleep`.
  void wake();

  void (*main)(void *argument);
  void *argument;
  uint32_t isAsleep;
  /// The system's handle, and what it needs for sleeping.
  uintptr_t handle;
  uint64_t lock[8], condition[8];
};

} // namespace mxrt

#endif // MX_LIB_RUNTIME_PLATFORM_H
