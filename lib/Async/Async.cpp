//===- Async.cpp - The C interface of the asynchronous runtime ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime.h"

#include <cstdio>

using namespace mx::async;

static constexpr int32_t kMaxDepth = 1 << 16, kMaxReplicas = 1 << 10;

/// Runs `work` with the mutex held, and keeps the reason if it fails. Memory
/// and threads are all that can run out.
static mx_status runLocked(mx_async &async, std::string &error, auto work) {
  Lock lock(async.mutex);
  Failure failure;
  try {
    failure = work(lock);
  } catch (const std::exception &exception) {
    failure = {MX_OUT_OF_MEMORY, exception.what()};
  }
  if (failure)
    error = std::move(failure.message);
  return failure.status;
}

static const char *copyError(mx_async &async, const std::string &error,
                             char *buffer, size_t capacity) {
  Lock lock(async.mutex);
  std::snprintf(buffer, capacity, "%s", error.c_str());
  return buffer;
}

mx_status mx_async_create(const mx_model *model,
                          const mx_async_options *options, mx_async **async) {
  if (!async)
    return MX_INVALID_ARGUMENT;
  *async = nullptr;
  mx_async_options given = options ? *options : mx_async_options{};
  if (!model || given.depth < 0 || given.depth > kMaxDepth ||
      given.replicas < 0 || given.replicas > kMaxReplicas ||
      given.threads < 0 || given.trace_spans < 0)
    return MX_INVALID_ARGUMENT;
  try {
    auto created = std::make_unique<mx_async>(*model, given);
    created->startWorkers();
    *async = created.release();
    return MX_OK;
  } catch (const std::exception &) {
    return MX_OUT_OF_MEMORY;
  }
}

void mx_async_destroy(mx_async *async) { delete async; }

const char *mx_async_get_error(mx_async *async, char *buffer, size_t capacity) {
  return copyError(*async, async->error, buffer, capacity);
}

size_t mx_async_get_trace(mx_async *async, mx_span *spans, size_t capacity) {
  Lock lock(async->mutex);
  return async->getTrace({spans, capacity});
}

mx_status mx_async_connect(mx_async *async, mx_input_function input,
                           mx_output_function output, void *user,
                           mx_stream **stream) {
  return runLocked(*async, async->error, [&](Lock &lock) -> Failure {
    if (!input || !output)
      return {MX_INVALID_ARGUMENT, "a stream needs both of its functions"};
    mx_stream *opened = nullptr;
    if (Failure failure = async->open(lock, opened))
      return failure;
    try {
      opened->connect(input, output, user);
    } catch (const std::exception &) {
      async->close(lock, *opened);
      throw;
    }
    if (stream)
      *stream = opened;
    return {};
  });
}

mx_status mx_async_start(mx_async *async) {
  Lock lock(async->mutex);
  async->feeding = true;
  async->stopped = false;
  async->failure = {};
  async->wakeStreams();
  return MX_OK;
}

mx_status mx_async_wait(mx_async *async, double timeout) {
  return runLocked(*async, async->error,
                   [&](Lock &lock) { return async->wait(lock, timeout); });
}

mx_status mx_async_stop(mx_async *async, double timeout) {
  return runLocked(*async, async->error, [&](Lock &lock) {
    async->feeding = false;
    async->stopped = true;
    async->wakeStreams();
    return async->isInCallback() ? Failure() : async->wait(lock, timeout);
  });
}

mx_status mx_async_open(mx_async *async, mx_stream **stream) {
  return runLocked(*async, async->error, [&](Lock &lock) {
    return stream
               ? async->open(lock, *stream)
               : Failure{MX_INVALID_ARGUMENT, "the stream has nowhere to go"};
  });
}

mx_status mx_stream_send(mx_stream *stream, const mx_tensor *inputs,
                         size_t count, double timeout) {
  return runLocked(stream->runtime, stream->error, [&](Lock &lock) {
    return stream->send(lock, {inputs, inputs ? count : 0}, timeout);
  });
}

void mx_stream_finish(mx_stream *stream) {
  Lock lock(stream->runtime.mutex);
  stream->finish();
}

mx_status mx_stream_receive(mx_stream *stream, mx_tensor *outputs, size_t count,
                            double timeout) {
  return runLocked(stream->runtime, stream->error, [&](Lock &lock) {
    return stream->receive(lock, {outputs, outputs ? count : 0}, timeout);
  });
}

const char *mx_stream_get_error(mx_stream *stream, char *buffer,
                                size_t capacity) {
  return copyError(stream->runtime, stream->error, buffer, capacity);
}

void mx_stream_close(mx_stream *stream) {
  if (!stream)
    return;
  mx_async &async = stream->runtime;
  Lock lock(async.mutex);
  async.close(lock, *stream);
}
