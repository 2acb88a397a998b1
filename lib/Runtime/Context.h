//===- Context.h - All that changes while a model runs ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_CONTEXT_H
#define MX_LIB_RUNTIME_CONTEXT_H

#include "Memory.h"
#include "ThreadPool.h"
#include "mx/Runtime/Program.h"

namespace mxrt {

/// A tensor whose shape the context owns. Its elements may lie anywhere.
struct View {
  const void *data;
  size_t bytes;
  int64_t *shape;
  /// The size of a port whose shape is static, and otherwise 0.
  size_t staticBytes;
  int32_t rank;

  bool hasShape(const int64_t *sizes) const {
#pragma clang loop unroll(disable) vectorize(disable)
    for (int32_t dim = 0; dim < rank; ++dim)
      if (shape[dim] != sizes[dim])
        return false;
    return true;
  }

  void setShape(const int64_t *sizes) {
    // As a loop of a few rounds, this is faster than the call to memcpy that
    // it would otherwise become.
    for (int32_t dim = 0; dim < rank; ++dim)
      static_cast<volatile int64_t *>(shape)[dim] = sizes[dim];
  }
  mx_tensor describe(const mx_port &port) const {
    return {port.type, port.rank, shape, data};
  }
};

/// Room for a result, which is written to one buffer while the last call's may
/// still be read from the other.
struct Result : View {
  Buffer front, back;

  void flip() {
    Buffer previous = front;
    front = back;
    back = previous;
  }
};

/// A state's value is its argument, and lies in the front buffer of its result.
struct State {
  const mx_port &port;
  View &value;
  Result &next;
  /// False until something has run or been set since the last reset.
  bool &isLive;

  /// Makes `next`, which has been written to the back buffer, the value.
  void commit() const {
    next.flip();
    value.data = next.front.data;
    value.bytes = next.bytes;
    value.setShape(next.shape);
    isLive = true;
  }
};

/// The tensors of a call, in the order of `Program::argumentPorts` and
/// `Program::resultPorts`. Zeroed, it is empty.
struct Tables {
  /// Each shape has room for one more size before it.
  bool allocate(const mxrt_frame &context);
  void release(const mxrt_frame &context);

  View *arguments;
  Result *results;
  int64_t *shapes;
};

} // namespace mxrt

/// A context is also the record of its call in progress. Zeroed, it is empty.
struct mxrt_frame : mx_context, mxrt::Tables {
  const mxrt::Program &getProgram() const {
    return *reinterpret_cast<const mxrt::Program *>(model);
  }
  int64_t getSlotCount() const { return *getProgram().slotCount; }
  mxrt::State getState(size_t index) const {
    return {model->states[index], arguments[model->input_count + index],
            results[model->output_count + index], isStateLive[index]};
  }

  /// Records a failure, and returns its status.
  [[gnu::cold, gnu::format(printf, 3, 4)]] mx_status
  fail(mx_status cause, const char *format, ...);

  /// Checks that `tensor` fits `port`, and gives its size. `role` is the word
  /// for the port in a message.
  mx_status check(const char *role, const mx_port &port,
                  const mx_tensor &tensor, size_t &bytes);
  mx_status checkShape(const char *role, const mx_port &port,
                       const mx_tensor &tensor, size_t &bytes);

  /// Checks that a call gives every input that it must, and takes every output.
  mx_status checkCounts(size_t inputCount, size_t outputCount);

  /// Runs the model on its arguments. `size` tells like calls from others.
  mx_status invoke(uint64_t size);

  mxrt::Memory memory;

  /// Whether the last call left every shape and buffer as the next will need
  /// them, so that it has only addresses to exchange.
  bool isSteady;
  bool *isStateLive;
  /// One for each of the program's `rankedPorts`.
  int64_t *ranks;
  mxrt::Buffer *slots;

  /// The streams that the arguments and results hold, one after another. Their
  /// shapes and sizes are those of one.
  int64_t streamCount;
  /// What stands in for the context's tables while it runs other streams.
  mxrt::Tables batch;
  /// Its outputs are those of a call that ran the model more than once.
  mxrt::Tables joined;
  /// Whether the context is among the streams of a call.
  bool isListed;

  mx_allocator allocator;
  void *user;
  uint64_t callerFloatMode;
  const volatile int32_t *stopFlag;

  mx_kernel_profile *profile;
  size_t profileCount;
  int64_t profileBegin;

  mxrt::ThreadPool pool;

  bool isFailureLocked;
  mx_status status;
  /// A static message, or `message`.
  const char *error;
  char message[1024];
};

namespace mxrt {

using Context = mxrt_frame;
static_assert(sizeof(Context) <= kMaxContextBytes &&
              sizeof(Result) <= kMaxViewBytes &&
              sizeof(Buffer) <= kMaxBufferBytes);

/// Held while a failure is recorded, since two threads may fail at once.
class FailureLock {
public:
  explicit FailureLock(Context &context) : flag(context.isFailureLocked) {
    while (__atomic_test_and_set(&flag, __ATOMIC_ACQUIRE))
      yieldThread();
  }
  FailureLock(const FailureLock &) = delete;
  ~FailureLock() { __atomic_clear(&flag, __ATOMIC_RELEASE); }

private:
  bool &flag;
};

// The members of `mx_functions` that have files of their own.
mx_status run(mx_context *context, const mx_tensor *inputs, size_t inputCount,
              mx_tensor *outputs, size_t outputCount, mx_allocator allocate,
              void *user);
mx_status flush(mx_context *context, const mx_tensor *inputs, size_t inputCount,
                mx_tensor *outputs, size_t outputCount);
mx_status runStreams(mx_context *context, mx_context *const *streams,
                     size_t streamCount, const mx_tensor *inputs,
                     size_t inputCount, mx_tensor *outputs, size_t outputCount);
void resetState(mx_context *context);
mx_status getState(mx_context *context, size_t index, mx_tensor *state);
mx_status setState(mx_context *context, size_t index, const mx_tensor *state);
size_t saveState(const mx_context *context, void *buffer, size_t capacity);
mx_status restoreState(mx_context *context, const void *buffer, size_t size);

/// Gives a state that is not live its first value, for these inputs.
mx_status initializeState(Context &context, size_t index, const View *inputs);

/// Tells the model which of its optional inputs and states have values.
void bindPresences(Context &context, const mx_tensor *inputs, size_t inputCount,
                   const bool *isStateLive);

/// Returns memory for a value of `port`, or records a failure.
void *reserveFor(Context &context, const mx_port &port, Buffer &buffer,
                 uint64_t bytes, uint64_t count = 1);

} // namespace mxrt

#endif // MX_LIB_RUNTIME_CONTEXT_H
