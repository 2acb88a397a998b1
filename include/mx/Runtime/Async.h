//===- Async.h - Streams of frames through a compiled model -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_ASYNC_H
#define MX_RUNTIME_ASYNC_H

// The asynchronous runtime, in libMxAsync. It serves any compiled model. The
// stages of a partitioned one each have a thread, so that they work on
// consecutive frames at once.
//
// Each stream has its own resident state, and its frames come out in the order
// in which they went in. With `--stream`, a frame that is shorter than a chunk
// is given to `mx_flush`. With `--batch-streams`, the frames that are waiting
// run in one call. Every function may be called from any thread, but none
// may begin or run on an object that is being closed or destroyed.

#include "mx/Runtime/Model.h"

#ifdef __cplusplus
extern "C" {
#endif

/// As a timeout in seconds: no limit. A timeout of 0 only polls.
#define MX_FOREVER (-1.0)

/// The threads and the streams of one model.
typedef struct mx_async mx_async;
typedef struct mx_stream mx_stream;

/// A member that is 0 takes its default.
typedef struct mx_async_options {
  /// The frames that a stream holds before its producer has to wait. The
  /// default is 8 per stage.
  int32_t depth;
  /// Copies of the stages' threads, among which the streams are dealt. The
  /// default is 1.
  int32_t replicas;
  /// As for `mx_create_context`, for each stage of each stream.
  int32_t threads;
  /// How many of the latest spans to keep for `mx_async_get_trace`.
  int32_t trace_spans;
} mx_async_options;

/// Describes the next frame in `inputs`, which are zeroed. Their memory must
/// last until the function is called again or its stream is closed. Returns
/// `MX_OK`, `MX_END_OF_STREAM` without a frame, or anything else to fail.
typedef mx_status (*mx_input_function)(void *user, mx_tensor *inputs,
                                       size_t count);

/// Takes a frame's results, which last until it returns. Returns `MX_OK`, or
/// anything else to fail.
typedef mx_status (*mx_output_function)(void *user, const mx_tensor *outputs,
                                        size_t count);

/// The work of one stage on one frame, in nanoseconds of the monotonic clock.
typedef struct mx_span {
  const char *stage_name;
  int32_t stage;
  int32_t replica;
  /// Streams count from 0 in the order of their creation, as do their frames.
  int64_t stream;
  int64_t frame;
  int64_t begin;
  int64_t end;
} mx_span;

//===----------------------------------------------------------------------===//
// Runtimes
//===----------------------------------------------------------------------===//

/// Starts the stages' threads. `options` may be null. On failure `*async` is.
mx_status mx_async_create(const mx_model *model,
                          const mx_async_options *options, mx_async **async);

/// Closes every stream and ends the threads. Not for a callback to call.
void mx_async_destroy(mx_async *async);

/// Copies the reason for the last failure of an `mx_async_` function, cut short
/// to fit, and returns `buffer`.
const char *mx_async_get_error(mx_async *async, char *buffer, size_t capacity);

/// Copies the latest spans that fit, oldest first, and returns their number.
size_t mx_async_get_trace(mx_async *async, mx_span *spans, size_t capacity);

//===----------------------------------------------------------------------===//
// Callback style
//===----------------------------------------------------------------------===//

/// Adds a stream whose functions the runtime calls on threads of its own. They
/// may block, and may run at the same time as each other, but never as
/// themselves. `stream` may be null.
mx_status mx_async_connect(mx_async *async, mx_input_function input,
                           mx_output_function output, void *user,
                           mx_stream **stream);

/// Starts to call the input functions. After a stop, every stream goes on from
/// where it was.
mx_status mx_async_start(mx_async *async);

/// Waits until every connected stream has ended, stopped or failed, and has
/// delivered its frames. The first failure of one stops the others, and is
/// returned: a stage's own status, or `MX_CALLBACK_FAILED`.
mx_status mx_async_wait(mx_async *async, double timeout);

/// Takes no more frames in either style, and then waits as `mx_async_wait`
/// does, so that no frame is lost. From a callback it returns at once. It never
/// waits for a caller of `mx_stream_receive`.
mx_status mx_async_stop(mx_async *async, double timeout);

//===----------------------------------------------------------------------===//
// Manual style
//===----------------------------------------------------------------------===//

/// Adds a stream for `mx_stream_send` and `mx_stream_receive`. It needs no
/// `mx_async_start`, unless the runtime has been stopped.
mx_status mx_async_open(mx_async *async, mx_stream **stream);

/// Checks and copies a frame, once the stream has room. If that fails, with
/// `MX_TIMEOUT`, `MX_STOPPED` or `MX_INVALID_ARGUMENT`, nothing has changed.
mx_status mx_stream_send(mx_stream *stream, const mx_tensor *inputs,
                         size_t count, double timeout);

/// Says that no more frames will be sent.
void mx_stream_finish(mx_stream *stream);

/// Describes the next frame's results, which last until the next call. With no
/// frame left to wait for, returns `MX_END_OF_STREAM` after a finish, and
/// `MX_STOPPED` after a stop. A frame that fails ends its stream: its status is
/// returned in its turn, and from then on.
mx_status mx_stream_receive(mx_stream *stream, mx_tensor *outputs, size_t count,
                            double timeout);

/// Like `mx_async_get_error`, for the `mx_stream_` functions.
const char *mx_stream_get_error(mx_stream *stream, char *buffer,
                                size_t capacity);

/// Drops the frames of a stream of either style and frees it, once its
/// callbacks have returned. Not for those to call. Null is allowed.
void mx_stream_close(mx_stream *stream);

#ifdef __cplusplus
}
#endif

#endif // MX_RUNTIME_ASYNC_H
