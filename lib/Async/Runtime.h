//===- Runtime.h - The threads, queues and streams of a model ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_ASYNC_RUNTIME_H
#define MX_LIB_ASYNC_RUNTIME_H

// One mutex per runtime guards all of its counters and queues. A frame belongs
// to one thread at a time, which works on it without the mutex.
//
// A stream owns a ring of frames, and that is the only bound: a stage's queue
// links frames of the rings. So a stage never waits to pass a frame on, and a
// slow consumer holds back its own producer and nothing else.

#include "Batch.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <optional>
#include <thread>

namespace mx::async {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

/// Returns false if `timeout` seconds pass before `isDone` holds.
inline bool waitFor(std::condition_variable &signal, Lock &lock, double timeout,
                    auto isDone) {
  constexpr double kLongest = 1e9;
  if (timeout < 0 || timeout > kLongest) {
    signal.wait(lock, isDone);
    return true;
  }
  return timeout > 0 ? signal.wait_for(
                           lock, std::chrono::duration<double>(timeout), isDone)
                     : isDone();
}

/// Runs `work` without the mutex.
inline auto runUnlocked(Lock &lock, auto work) {
  struct Relock {
    Lock &lock;
    ~Relock() { lock.lock(); }
  } relock{lock};
  lock.unlock();
  return work();
}

/// A place in a stream's ring.
struct Slot {
  Frame frame;
  mx_stream &stream;
  int64_t number = 0;
  /// The next in a stage's queue.
  Slot *next = nullptr;
  /// Why the stage that last had the frame failed.
  Failure failure;
};

/// The thread of one stage, and the frames that wait for it.
struct Worker {
  /// Moves the first frame to `taken`, with all that can run in the same call.
  /// Returns whether they are in `batch`.
  bool take();

  size_t stage = 0, replica = 0;
  /// It is atomic so that the thread can watch it without the mutex.
  std::atomic<Slot *> head = nullptr;
  Slot *tail = nullptr;
  std::vector<Slot *> taken;
  /// Only for a model that batches streams.
  std::optional<Batch> batch;
  std::condition_variable hasWork;
  std::thread thread;
};

} // namespace mx::async

struct mx_stream {
  using Failure = mx::async::Failure;
  using Lock = mx::async::Lock;

  mx_stream(mx_async &runtime, int64_t number);

  Failure createContexts();

  // All of these are called with the mutex held.

  Failure send(Lock &lock, std::span<const mx_tensor> inputs, double timeout);
  Failure receive(Lock &lock, std::span<mx_tensor> outputs, double timeout);
  void finish();

  /// Starts the threads of the callback style.
  void connect(mx_input_function input, mx_output_function output, void *user);
  bool isConnected() const { return input != nullptr; }
  bool ownsThisThread() const;
  /// Returns whether no callback is running or about to.
  bool isIdle() const;

  /// Ends the stream at frame `first`, unless it ends earlier.
  void fail(int64_t first, Failure cause);
  /// Counts a frame as having left the last stage.
  void complete();
  void wakeAll();
  /// Drops the frames, and waits until no thread uses the stream.
  void shutDown(Lock &lock);

  mx_async &runtime;
  const int64_t number;
  /// One per stage.
  std::vector<std::unique_ptr<mx_context, decltype(&mx_destroy_context)>>
      contexts;
  /// The frames from this one on are not run.
  int64_t firstFailed = INT64_MAX;
  /// Whether a worker that looks along its queue has passed one of the frames.
  bool isSeen = false;
  std::string error;

private:
  bool hasFailed() const { return firstFailed != INT64_MAX; }
  bool hasResult() const { return taken < std::min(completed, firstFailed); }
  int64_t getRoom() const;
  Failure submit(Lock &lock, std::span<const mx_tensor> inputs);
  void take(std::span<mx_tensor> outputs);
  void produce();
  void consume();

  /// It has a slot more than the depth, for the results that were last taken.
  std::deque<mx::async::Slot> ring;
  /// The frames that have entered, left the last stage, and been taken.
  int64_t sent = 0, completed = 0, taken = 0;
  /// Whether a frame is on its way in, or in the output function.
  bool producing = false, consuming = false;
  bool finished = false, closing = false;
  Failure failure;
  std::condition_variable canProduce, canConsume;

  mx_input_function input = nullptr;
  mx_output_function output = nullptr;
  void *user = nullptr;
  std::vector<mx_tensor> callbackInputs, callbackOutputs;
  std::thread producer, consumer;
};

struct mx_async {
  using Failure = mx::async::Failure;
  using Lock = mx::async::Lock;

  mx_async(const mx_model &model, const mx_async_options &given);
  ~mx_async();

  void startWorkers();

  // All of these are called with the mutex held.

  Failure open(Lock &lock, mx_stream *&stream);
  void close(Lock &lock, mx_stream &stream);
  Failure wait(Lock &lock, double timeout);
  bool isInCallback() const;
  void wakeStreams();
  void enqueue(mx::async::Slot &slot, size_t stage);
  size_t getTrace(std::span<mx_span> spans) const;

  const mx::async::Stages stages;
  const mx_async_options options;
  std::mutex mutex;
  /// Whether input functions are called, and whether `send` is refused.
  bool feeding = false, stopped = false;
  /// The first failure of a connected stream since the last start.
  Failure failure;
  std::string error;
  /// Signals that a stream may have become idle, or empty.
  std::condition_variable settled;

private:
  void work(mx::async::Worker &worker);

  /// The workers of each replica in turn.
  std::deque<mx::async::Worker> workers;
  std::list<mx_stream> streams;
  int64_t streamsOpened = 0;
  bool quitting = false;
  std::vector<mx_span> trace;
  size_t spansRecorded = 0;
};

#endif // MX_LIB_ASYNC_RUNTIME_H
