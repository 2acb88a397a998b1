//===- ThreadPool.cpp - Fork and join at the grain of a time step ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ThreadPool.h"

using namespace mxrt;

/// How long a waiting thread keeps its core to itself, and how long an idle
/// worker then offers it to others before it sleeps.
static constexpr int64_t kSpinNanoseconds = 30'000;
static constexpr int64_t kAwakeNanoseconds = 500'000;

/// How often a pool that lacks processors looks for more.
static constexpr int64_t kRecountNanoseconds = 100'000'000;

/// Takeovers between two checks that the workers still exist.
static constexpr uint32_t kTakeoversPerCheck = 1024;

namespace {
/// The parts `first`, `first + stride` and so on of a job.
struct Share {
  mxrt_task task;
  void *closure;
  int64_t first, stride, parts;

  void run() const {
    for (int64_t part = first; part < parts; part += stride)
      task(closure, part, parts);
  }
};

/// Paces a busy wait.
class Spinner {
public:
  /// Waits a moment, and returns roughly how long it has waited in all.
  int64_t spin() {
    pauseSpin();
    if (++rounds % 64)
      return waited;
    int64_t now = getNanoseconds();
    begin = begin ? begin : now;
    waited = now - begin;
    if (waited > kSpinNanoseconds)
      yieldThread();
    return waited;
  }

private:
  uint32_t rounds = 0;
  int64_t begin = 0, waited = 0;
};
} // namespace

/// A mailbox between the caller and one thread. The caller posts a share, and
/// whichever of the two claims it first runs it.
struct ThreadPool::Worker {
  enum Phase : uint32_t { Idle, Posted, Running, Stopped };

  // Processors fetch cache lines in pairs.
  alignas(2 * kCacheLine) uint32_t phase;
  Share share;

  alignas(2 * kCacheLine) Thread thread;

  uint32_t getPhase() const {
    return __atomic_load_n(&phase, __ATOMIC_ACQUIRE);
  }

  bool claim(Phase next) {
    uint32_t expected = Posted;
    return __atomic_compare_exchange_n(&phase, &expected, next, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE);
  }

  void sleep() {
    __atomic_store_n(&thread.isAsleep, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&phase, __ATOMIC_SEQ_CST) == Idle)
      thread.sleep();
    __atomic_store_n(&thread.isAsleep, 0, __ATOMIC_RELAXED);
  }

  void wake() {
    __atomic_store_n(&thread.isAsleep, 0, __ATOMIC_SEQ_CST);
    thread.wake();
  }

  /// There is no fence here, so a worker that is just falling asleep may miss
  /// the share. The caller then takes it over, and the next one wakes it.
  void post(const Share &next) {
    share = next;
    __atomic_store_n(&phase, Posted, __ATOMIC_RELEASE);
    if (__atomic_load_n(&thread.isAsleep, __ATOMIC_RELAXED))
      wake();
  }

  /// Returns whether the caller had to run the share itself.
  bool join() {
    if (getPhase() == Posted && claim(Idle)) {
      share.run();
      return true;
    }
    for (Spinner spinner; getPhase() != Idle;)
      spinner.spin();
    return false;
  }

  void serve() {
    setFloatMode(kModelFloatMode);
    Spinner spinner;
    for (uint32_t seen; (seen = getPhase()) != Stopped;) {
      if (seen == Idle) {
        if (spinner.spin() < kAwakeNanoseconds)
          continue;
        sleep();
      } else if (claim(Running)) {
        share.run();
        __atomic_store_n(&phase, Idle, __ATOMIC_RELEASE);
      }
      spinner = {};
    }
  }
};

void ThreadPool::start() {
  stop();
  owner = getProcessId();
  countTime = getNanoseconds();
  processors = countProcessors();
  int64_t wanted = (threads < processors ? threads : processors) - 1;
  workers = memory->allocateZeroed<Worker>(wanted);
  if (!workers)
    return;

  for (; workerCount < wanted; ++workerCount) {
    Thread &thread = workers[workerCount].thread;
    thread.main = [](void *worker) { static_cast<Worker *>(worker)->serve(); };
    thread.argument = &workers[workerCount];
    if (!thread.start())
      return;
  }
}

void ThreadPool::stop() {
  // The child of a fork has its parent's records, but none of its threads.
  if (workerCount && owner == getProcessId()) {
    for (Worker *worker = workers; worker != workers + workerCount; ++worker) {
      __atomic_store_n(&worker->phase, Worker::Stopped, __ATOMIC_SEQ_CST);
      worker->wake();
      worker->thread.join();
    }
  }
  memory->free(workers);
  workers = nullptr;
  workerCount = owner = 0;
}

void ThreadPool::recount() {
  int64_t now = getNanoseconds();
  if (now - countTime < kRecountNanoseconds)
    return;
  countTime = now;
  if (countProcessors() <= processors)
    return;
  start();
  governor = {};
}

void ThreadPool::beginCall(uint64_t size) {
  if (kHasThreads && owner && processors < threads)
    recount();
  if (size != callSize)
    governor = {};
  callSize = size;
  isBusy = governor.prefersAlone();
  // A model that never forks is spared the clock.
  callBegin = isBusy || forks ? getNanoseconds() : 0;
  forks = 0;
}

void ThreadPool::endCall() {
  if (callBegin)
    governor.record(getNanoseconds() - callBegin, forks);
}

void ThreadPool::forkAndJoin(mxrt_task task, void *closure, int64_t parts) {
  if (!owner)
    start();
  int64_t helpers = parts <= workerCount ? parts - 1 : workerCount;
  ++forks;
  isBusy = true;
  for (int64_t index = 0; index < helpers; ++index)
    workers[index].post({task, closure, index + 1, helpers + 1, parts});
  Share{task, closure, 0, helpers + 1, parts}.run();
  for (int64_t index = 0; index < helpers; ++index)
    takeovers += workers[index].join();
  isBusy = false;

  if (takeovers >= kTakeoversPerCheck) {
    takeovers = 0;
    if (owner != getProcessId())
      start();
  }
}

int64_t ThreadPool::chooseParts(int64_t pieces, int64_t limit,
                                int64_t rival) const {
  auto min = [](int64_t a, int64_t b) { return a < b ? a : b; };
  int64_t parts = min(threads, min(pieces, limit));
  if (parts <= 1)
    return 1;
  // Threads that meet at every kernel lose about an eighth of their time.
  int64_t rounds = (pieces + parts - 1) / parts;
  return 8 * pieces >= 7 * rounds * min(threads, rival) ? parts : 1;
}
