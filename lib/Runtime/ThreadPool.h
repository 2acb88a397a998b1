//===- ThreadPool.h - Fork and join at the grain of a time step -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_THREADPOOL_H
#define MX_LIB_RUNTIME_THREADPOOL_H

#include "Governor.h"
#include "Memory.h"
#include "mx/Runtime/Abi.h"

namespace mxrt {

/// The threads of one context. They start when first needed, spin between jobs
/// that follow closely, and otherwise sleep. The caller never waits for a
/// worker to begin: it does that worker's share itself. So a busy machine, a
/// thread that cannot be created and the child of a `fork` only lose speed.
///
/// A pool starts zeroed, and has no workers.
class ThreadPool {
public:
  /// Sets the most parts that a job is cut into, and where workers are kept.
  void setThreads(int64_t count, const Memory &source) {
    threads = count;
    memory = &source;
  }
  int64_t getThreads() const { return threads; }

  /// Bracket a call of the model, whose jobs may then all be left to the caller
  /// if that has been faster. Only calls of the same `size` are compared.
  void beginCall(uint64_t size);
  void endCall();
  uint64_t getCallSize() const { return callSize; }

  /// Implements `mxrt_parallel`.
  void run(mxrt_task task, void *closure, int64_t limit) {
    if (!kHasThreads || threads <= 1 || limit <= 1 || isBusy)
      return task(closure, 0, 1);
    forkAndJoin(task, closure, limit < threads ? limit : threads);
  }

  /// Returns the parts of a `mxrt_parallel_region`.
  int64_t chooseParts(int64_t pieces, int64_t limit, int64_t rival) const;

  /// Ends the workers and frees them.
  void stop();

private:
  struct Worker;

  void start();
  /// Starts again if the caller has been given more processors since.
  void recount();
  void forkAndJoin(mxrt_task task, void *closure, int64_t parts);

  int64_t threads;
  const Memory *memory;
  Worker *workers;
  int64_t workerCount;
  /// The processors that there were at the start, and when that was checked.
  int64_t processors, countTime;
  /// The process in which the workers run, or 0 before they are started.
  int owner;
  /// The shares that the caller has taken over.
  uint32_t takeovers;
  /// Whether a new job is the caller's alone.
  bool isBusy;

  Governor governor;
  uint64_t callSize;
  /// When the call began, or 0 if it is not timed.
  int64_t callBegin;
  int64_t forks;
};

} // namespace mxrt

#endif // MX_LIB_RUNTIME_THREADPOOL_H
