//===- AsyncRuntime.h - The asynchronous runtime in C++ ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_ASYNCRUNTIME_H
#define MX_RUNTIME_ASYNCRUNTIME_H

// Owners and exceptions over Async.h, which says what each function does.

#include "mx/Runtime/Async.h"

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace mx {

using Timeout = std::chrono::duration<double>;
inline constexpr Timeout kForever{MX_FOREVER};

class AsyncError : public std::runtime_error {
public:
  AsyncError(mx_status status, const char *message)
      : runtime_error(message), status(status) {}

  /// Throws unless `status` is a success, with the reason that `object` has.
  template <typename T>
  static void check(mx_status status, T *object,
                    const char *(*getError)(T *, char *, size_t)) {
    char message[1200];
    if (status != MX_OK)
      throw AsyncError(status, getError(object, message, sizeof message));
  }

  const mx_status status;
};

/// A stream in manual style. It keeps its runtime's threads alive.
class AsyncStream {
public:
  /// Returns false if there was no room in time.
  bool send(std::span<const mx_tensor> inputs, Timeout timeout = kForever) {
    mx_status status = mx_stream_send(stream.get(), inputs.data(),
                                      inputs.size(), timeout.count());
    if (status != MX_TIMEOUT)
      AsyncError::check(status, stream.get(), mx_stream_get_error);
    return status == MX_OK;
  }

  void finish() { mx_stream_finish(stream.get()); }

  /// Returns results that last until the next call, or nothing at the end of
  /// the stream. A timeout is thrown.
  std::optional<std::span<const mx_tensor>>
  receive(Timeout timeout = kForever) {
    mx_status status = mx_stream_receive(stream.get(), outputs.data(),
                                         outputs.size(), timeout.count());
    if (status == MX_END_OF_STREAM)
      return std::nullopt;
    AsyncError::check(status, stream.get(), mx_stream_get_error);
    return outputs;
  }

private:
  friend class AsyncRuntime;

  /// Closes a stream, and only then lets go of its runtime.
  struct Closer {
    std::shared_ptr<void> runtime;
    void operator()(mx_stream *stream) const { mx_stream_close(stream); }
  };

  AsyncStream(mx_stream *stream, std::shared_ptr<void> runtime, size_t outputs)
      : stream(stream, {std::move(runtime)}), outputs(outputs) {}

  std::unique_ptr<mx_stream, Closer> stream;
  std::vector<mx_tensor> outputs;
};

class AsyncRuntime {
public:
  /// Describes the next frame, or returns false to end the stream.
  using InputFunction = std::function<bool(std::span<mx_tensor>)>;
  using OutputFunction = std::function<void(std::span<const mx_tensor>)>;

  explicit AsyncRuntime(const mx_model *model, mx_async_options options = {})
      : model(model) {
    mx_async *created = nullptr;
    if (mx_status status = mx_async_create(model, &options, &created))
      throw AsyncError(status, mx_get_status_name(status));
    async.reset(created, mx_async_destroy);
  }

  /// What either function throws, `wait` or `stop` throws again.
  void connect(InputFunction input, OutputFunction output) {
    std::list<Connection> fresh;
    Connection &connection =
        fresh.emplace_back(*this, std::move(input), std::move(output));
    check(mx_async_connect(async.get(), callInput, callOutput, &connection,
                           &connection.stream));
    std::lock_guard lock(mutex);
    connections.splice(connections.end(), fresh);
  }

  AsyncStream open() {
    mx_stream *stream = nullptr;
    check(mx_async_open(async.get(), &stream));
    return {stream, async, model->output_count};
  }

  void start() {
    setThrown(nullptr);
    check(mx_async_start(async.get()));
  }

  /// These return false if a stream is still running when the time is up.
  bool wait(Timeout timeout = kForever) {
    return settle(mx_async_wait(async.get(), timeout.count()));
  }
  bool stop(Timeout timeout = kForever) {
    return settle(mx_async_stop(async.get(), timeout.count()));
  }

  std::vector<mx_span> getTrace(size_t capacity) {
    std::vector<mx_span> spans(capacity);
    spans.resize(mx_async_get_trace(async.get(), spans.data(), capacity));
    return spans;
  }

private:
  struct Connection {
    Connection(AsyncRuntime &runtime, InputFunction input,
               OutputFunction output)
        : runtime(runtime), input(std::move(input)), output(std::move(output)) {
    }
    ~Connection() { mx_stream_close(stream); }

    AsyncRuntime &runtime;
    InputFunction input;
    OutputFunction output;
    mx_stream *stream = nullptr;
  };

  static mx_status callInput(void *user, mx_tensor *inputs, size_t count) {
    auto &connection = *static_cast<Connection *>(user);
    try {
      return connection.input({inputs, count}) ? MX_OK : MX_END_OF_STREAM;
    } catch (...) {
      connection.runtime.setThrown(std::current_exception());
      return MX_CALLBACK_FAILED;
    }
  }

  static mx_status callOutput(void *user, const mx_tensor *outputs,
                              size_t count) {
    auto &connection = *static_cast<Connection *>(user);
    try {
      connection.output({outputs, count});
      return MX_OK;
    } catch (...) {
      connection.runtime.setThrown(std::current_exception());
      return MX_CALLBACK_FAILED;
    }
  }

  /// Keeps the first exception. Null forgets it.
  void setThrown(const std::exception_ptr &exception) {
    std::lock_guard lock(mutex);
    if (!thrown || !exception)
      thrown = exception;
  }

  bool settle(mx_status status) {
    if (std::lock_guard lock(mutex); status == MX_CALLBACK_FAILED && thrown)
      std::rethrow_exception(thrown);
    if (status != MX_TIMEOUT)
      check(status);
    return status == MX_OK;
  }

  void check(mx_status status) {
    AsyncError::check(status, async.get(), mx_async_get_error);
  }

  const mx_model *model;
  std::shared_ptr<mx_async> async;
  std::mutex mutex;
  std::exception_ptr thrown;
  /// These close first, so that no callback outlives the rest.
  std::list<Connection> connections;
};

} // namespace mx

#endif // MX_RUNTIME_ASYNCRUNTIME_H
