//===- Stream.cpp - The two ends of a stream ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime.h"

#include <algorithm>

using namespace mx::async;

mx_stream::mx_stream(mx_async &runtime, int64_t number)
    : runtime(runtime), number(number),
      callbackInputs(runtime.stages.model.input_count),
      callbackOutputs(runtime.stages.model.output_count) {
  for (int32_t slot = 0; slot <= runtime.options.depth; ++slot)
    ring.push_back({Frame(runtime.stages), *this});
}

Failure mx_stream::createContexts() {
  for (const mx_stage &stage : runtime.stages.stages) {
    mx_context *context = nullptr;
    mx_status status =
        mx_create_context(stage.model, runtime.options.threads, &context);
    if (status != MX_OK)
      return {status, mx_get_status_name(status)};
    contexts.emplace_back(context, &mx_destroy_context);
  }
  return {};
}

int64_t mx_stream::getRoom() const {
  return runtime.options.depth - (sent - taken);
}

Failure mx_stream::submit(Lock &lock, std::span<const mx_tensor> inputs) {
  Slot &slot = ring[sent % ring.size()];
  if (Failure cause =
          runUnlocked(lock, [&] { return slot.frame.setInputs(inputs); }))
    return cause;
  slot.number = sent++;
  runtime.enqueue(slot, /*stage=*/0);
  return {};
}

void mx_stream::complete() {
  ++completed;
  canConsume.notify_all();
  if (closing)
    runtime.settled.notify_all();
}

void mx_stream::take(std::span<mx_tensor> outputs) {
  ring[taken++ % ring.size()].frame.getOutputs(outputs);
  // An input function is woken once for half a ring, not for every frame.
  if (!isConnected() || 2 * getRoom() >= runtime.options.depth)
    canProduce.notify_all();
}

void mx_stream::fail(int64_t first, Failure cause) {
  if (first >= firstFailed)
    return;
  firstFailed = first;
  failure = {cause.status, "stream " + std::to_string(number) + ", frame " +
                               std::to_string(first) + ": " + cause.message};
  if (isConnected() && !runtime.failure) {
    runtime.failure = failure;
    runtime.feeding = false;
  }
  runtime.wakeStreams();
}

void mx_stream::finish() {
  finished = true;
  wakeAll();
}

void mx_stream::wakeAll() {
  canProduce.notify_all();
  canConsume.notify_all();
}

void mx_stream::shutDown(Lock &lock) {
  closing = true;
  firstFailed = 0;
  wakeAll();
  runtime.settled.wait(
      lock, [&] { return !producing && !consuming && completed == sent; });
  std::thread threads[] = {std::move(producer), std::move(consumer)};
  runUnlocked(lock, [&] {
    for (std::thread &thread : threads)
      if (thread.joinable())
        thread.join();
    contexts.clear();
  });
}

//===----------------------------------------------------------------------===//
// Manual style
//===----------------------------------------------------------------------===//

Failure mx_stream::send(Lock &lock, std::span<const mx_tensor> inputs,
                        double timeout) {
  if (isConnected())
    return {MX_INVALID_ARGUMENT, "the stream has an input function"};
  if (!waitFor(canProduce, lock, timeout, [&] {
        return hasFailed() || finished || runtime.stopped ||
               (!producing && getRoom() > 0);
      }))
    return {MX_TIMEOUT, "the stream is full"};
  if (hasFailed())
    return failure;
  if (finished)
    return {MX_INVALID_ARGUMENT, "the stream is finished"};
  if (runtime.stopped)
    return {MX_STOPPED, "the runtime is stopped"};

  producing = true;
  Failure cause = submit(lock, inputs);
  producing = false;
  canProduce.notify_all();
  if (cause)
    canConsume.notify_all();
  return cause;
}

Failure mx_stream::receive(Lock &lock, std::span<mx_tensor> outputs,
                           double timeout) {
  if (isConnected())
    return {MX_INVALID_ARGUMENT, "the stream has an output function"};
  if (outputs.size() != callbackOutputs.size())
    return {MX_INVALID_ARGUMENT,
            "there is room for " + std::to_string(outputs.size()) +
                " outputs, expected " + std::to_string(callbackOutputs.size())};
  if (!waitFor(canConsume, lock, timeout, [&] {
        return hasResult() || taken >= firstFailed ||
               (taken == sent && !producing && (finished || runtime.stopped));
      }))
    return {MX_TIMEOUT, "no frame is ready"};
  if (hasResult()) {
    take(outputs);
    return {};
  }
  if (hasFailed())
    return failure;
  return finished ? Failure{MX_END_OF_STREAM, "the stream has ended"}
                  : Failure{MX_STOPPED, "the runtime is stopped"};
}

//===----------------------------------------------------------------------===//
// Callback style
//===----------------------------------------------------------------------===//

void mx_stream::connect(mx_input_function input, mx_output_function output,
                        void *user) {
  this->input = input;
  this->output = output;
  this->user = user;
  consumer = std::thread(&mx_stream::consume, this);
  producer = std::thread(&mx_stream::produce, this);
}

bool mx_stream::ownsThisThread() const {
  return producer.get_id() == std::this_thread::get_id() ||
         consumer.get_id() == std::this_thread::get_id();
}

bool mx_stream::isIdle() const {
  return !isConnected() ||
         (!producing && !consuming && taken >= std::min(sent, firstFailed) &&
          (finished || hasFailed() || !runtime.feeding));
}

static Failure blame(const char *function, mx_status status) {
  return {MX_CALLBACK_FAILED, std::string("the ") + function +
                                  " function returned status " +
                                  std::to_string(status)};
}

void mx_stream::produce() {
  Lock lock(runtime.mutex);
  while (true) {
    canProduce.wait(lock, [&] {
      return finished || hasFailed() || (runtime.feeding && getRoom() > 0);
    });
    if (finished || hasFailed())
      return runtime.settled.notify_all();

    producing = true;
    mx_status status = runUnlocked(lock, [&] {
      std::ranges::fill(callbackInputs, mx_tensor{});
      return input(user, callbackInputs.data(), callbackInputs.size());
    });
    if (status == MX_END_OF_STREAM)
      finished = true;
    else if (Failure cause = status == MX_OK ? submit(lock, callbackInputs)
                                             : blame("input", status))
      fail(sent, std::move(cause));
    producing = false;
  }
}

void mx_stream::consume() {
  Lock lock(runtime.mutex);
  while (true) {
    canConsume.wait(lock, [&] { return closing || hasResult(); });
    if (closing)
      return;

    take(callbackOutputs);
    consuming = true;
    mx_status status = runUnlocked(lock, [&] {
      return output(user, callbackOutputs.data(), callbackOutputs.size());
    });
    consuming = false;
    if (status != MX_OK)
      fail(taken - 1, blame("output", status));
    if (isIdle() || closing)
      runtime.settled.notify_all();
  }
}
