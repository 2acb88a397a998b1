//===- Runtime.cpp - The stages' threads ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime.h"

#include <algorithm>
#include <utility>

using namespace mx::async;

static constexpr int32_t kDepthPerStage = 8;

/// How long a stage watches its empty queue before it sleeps. Waking it would
/// cost the stage before it several microseconds for every frame.
static constexpr std::chrono::microseconds kWatchTime{50};

static mx_async_options withDefaults(mx_async_options options, size_t stages) {
  if (options.depth == 0)
    options.depth = kDepthPerStage * stages;
  options.replicas = std::max(options.replicas, 1);
  return options;
}

mx_async::mx_async(const mx_model &model, const mx_async_options &given)
    : stages(model), options(withDefaults(given, stages.stages.size())),
      workers(options.replicas * stages.stages.size()),
      trace(options.trace_spans) {}

void mx_async::startWorkers() {
  for (size_t index = 0; index < workers.size(); ++index) {
    Worker &worker = workers[index];
    worker.stage = index % stages.stages.size();
    worker.replica = index / stages.stages.size();
    if (mx_batches_streams(&stages.model))
      worker.batch.emplace(stages.model, options.threads);
    worker.thread = std::thread(&mx_async::work, this, std::ref(worker));
  }
}

mx_async::~mx_async() {
  Lock lock(mutex);
  feeding = false;
  while (!streams.empty())
    close(lock, streams.front());
  quitting = true;
  lock.unlock();
  for (Worker &worker : workers) {
    worker.hasWork.notify_one();
    if (worker.thread.joinable())
      worker.thread.join();
  }
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

Failure mx_async::open(Lock &lock, mx_stream *&stream) {
  // A device may take long to load, and the other streams go on meanwhile.
  std::list<mx_stream> fresh;
  int64_t number = streamsOpened++;
  if (Failure cause = runUnlocked(lock, [&] {
        return fresh.emplace_back(*this, number).createContexts();
      }))
    return cause;
  if (const mx_partition *partition = stages.model.partition;
      partition && partition->max_streams > 0 &&
      std::ssize(streams) >= partition->max_streams)
    return {MX_INVALID_ARGUMENT, "the device takes at most " +
                                     std::to_string(partition->max_streams) +
                                     " streams at once"};
  stream = &fresh.front();
  streams.splice(streams.end(), fresh);
  return {};
}

void mx_async::close(Lock &lock, mx_stream &stream) {
  stream.shutDown(lock);
  streams.remove_if([&](const mx_stream &other) { return &other == &stream; });
  settled.notify_all();
}

Failure mx_async::wait(Lock &lock, double timeout) {
  if (isInCallback())
    return {MX_INVALID_ARGUMENT, "a callback cannot wait for its own runtime"};
  if (!waitFor(settled, lock, timeout, [&] {
        return std::ranges::all_of(streams, &mx_stream::isIdle);
      }))
    return {MX_TIMEOUT, "a stream or its callback is still running"};
  return failure;
}

bool mx_async::isInCallback() const {
  return std::ranges::any_of(streams, &mx_stream::ownsThisThread);
}

void mx_async::wakeStreams() {
  for (mx_stream &stream : streams)
    stream.wakeAll();
  settled.notify_all();
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

void mx_async::enqueue(Slot &slot, size_t stage) {
  if (stage == stages.stages.size())
    return slot.stream.complete();
  size_t replica = slot.stream.number % options.replicas;
  Worker &worker = workers[replica * stages.stages.size() + stage];
  slot.next = nullptr;
  if (worker.head)
    worker.tail->next = &slot;
  else
    worker.head = &slot;
  worker.tail = &slot;
  worker.hasWork.notify_one();
}

static int64_t getNanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

static void watchQueue(const Worker &worker) {
  Clock::time_point end = Clock::now() + kWatchTime;
  while (!worker.head && Clock::now() < end)
    std::this_thread::yield();
}

static bool isWanted(const Slot &slot) {
  return slot.number < slot.stream.firstFailed;
}

bool Worker::take() {
  Slot *first = head;
  head = first->next;
  taken.assign(1, first);
  if (!batch)
    return false;
  auto join = [&](Slot &slot) {
    return isWanted(slot) &&
           batch->add(slot.frame, slot.stream.contexts.front().get());
  };
  batch->clear();
  if (!join(*first))
    return false;

  // Only a stream's earliest frame may join.
  first->stream.isSeen = true;
  Slot *rest = nullptr, **link = &rest;
  for (Slot *slot = head; slot; slot = slot->next) {
    if (!std::exchange(slot->stream.isSeen, true) && join(*slot)) {
      taken.push_back(slot);
    } else {
      *link = tail = slot;
      link = &slot->next;
    }
  }
  *link = nullptr;
  head = rest;
  for (Slot *slot = rest; slot; slot = slot->next)
    slot->stream.isSeen = false;
  for (Slot *slot : taken)
    slot->stream.isSeen = false;
  return true;
}

/// Runs the frames that a worker has taken. If they fail together they run one
/// by one, so that only the stream at fault ends.
static void runTaken(Worker &worker, bool isBatch) {
  bool hasRun = isBatch && worker.batch->run();
  size_t position = 0;
  for (Slot *slot : worker.taken)
    slot->failure =
        hasRun ? worker.batch->deliver(position++)
               : slot->frame.run(worker.stage,
                                 slot->stream.contexts[worker.stage].get());
}

void mx_async::work(Worker &worker) {
  Lock lock(mutex);
  while (true) {
    if (!worker.head)
      runUnlocked(lock, [&] { watchQueue(worker); });
    worker.hasWork.wait(lock, [&] { return worker.head || quitting; });
    if (!worker.head)
      return;

    bool isBatch = worker.take();
    if (isWanted(*worker.taken.front())) {
      mx_span span{stages.stages[worker.stage].name, int32_t(worker.stage),
                   int32_t(worker.replica)};
      runUnlocked(lock, [&] {
        span.begin = getNanoseconds();
        runTaken(worker, isBatch);
        span.end = getNanoseconds();
      });
      for (Slot *slot : worker.taken) {
        if (slot->failure)
          slot->stream.fail(slot->number, std::move(slot->failure));
        span.stream = slot->stream.number;
        span.frame = slot->number;
        if (!trace.empty())
          trace[spansRecorded++ % trace.size()] = span;
      }
    }
    for (Slot *slot : worker.taken)
      enqueue(*slot, worker.stage + 1);
  }
}

size_t mx_async::getTrace(std::span<mx_span> spans) const {
  size_t count = std::min({spans.size(), trace.size(), spansRecorded});
  for (size_t index = 0; index < count; ++index)
    spans[index] = trace[(spansRecorded - count + index) % trace.size()];
  return count;
}
