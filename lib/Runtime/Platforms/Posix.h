//===- Posix.h - What Linux and macOS share ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_PLATFORMS_POSIX_H
#define MX_LIB_RUNTIME_PLATFORMS_POSIX_H

#include "../Platform.h"

namespace mxrt {

/// `CLOCK_MONOTONIC` and `SIG_SETMASK`.
extern const int kMonotonicClock, kSetSignalMask;

/// Readies a thread for sleeping, before it starts.
void prepareSleep(Thread &thread);

/// Lets a new thread run on the processors that `countProcessors` counts.
void useProcessors();

} // namespace mxrt

#endif // MX_LIB_RUNTIME_PLATFORMS_POSIX_H
