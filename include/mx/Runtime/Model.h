//===- Model.h - The C interface of a compiled model ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_MODEL_H
#define MX_RUNTIME_MODEL_H

// Every compiled model carries its own runtime, and is reached through one
// constant `mx_model`. The functions here only forward to that model's table,
// so there is no library to link, and models from different versions of mx can
// share a program. Nothing is global.
//
// A model may be used from any number of threads. A context may be used by one
// thread at a time.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The version of this interface. A later version only appends members to
/// `mx_model` and `mx_functions`, and values to the enumerations.
#define MX_INTERFACE_VERSION 2

/// The name under which every shared library also exports its `mx_entry`, for
/// programs that load models with `dlopen`.
#define MX_ENTRY_NAME "mx_get_model"

/// In a port's shape: a size that may differ from call to call.
#define MX_DYNAMIC (-1)

/// The last state of a model that draws random numbers, and its words.
#define MX_GENERATOR_NAME "mx.generator"
#define MX_GENERATOR_SEED 0
#define MX_GENERATOR_ENTROPY 1
#define MX_GENERATOR_CALLS 2
#define MX_GENERATOR_WORDS 3

typedef enum mx_status {
  MX_OK = 0,
  /// The wrong count, type, shape or buffer was passed.
  MX_INVALID_ARGUMENT = 1,
  /// One of the model's own checks failed, such as that of an index.
  MX_MODEL_ERROR = 2,
  MX_OUT_OF_MEMORY = 3,
  /// This processor lacks instructions that the model was compiled for.
  MX_UNSUPPORTED_PROCESSOR = 4,
  // The asynchronous runtime returns these, and a stop flag gives MX_STOPPED.
  MX_TIMEOUT = 5,
  MX_END_OF_STREAM = 6,
  MX_STOPPED = 7,
  MX_CALLBACK_FAILED = 8
} mx_status;

/// Element types, numbered as in ONNX. A bool is one byte, 0 or 1.
typedef enum mx_type {
  MX_NONE = 0,
  MX_FLOAT32 = 1,
  MX_UINT8 = 2,
  MX_INT8 = 3,
  MX_UINT16 = 4,
  MX_INT16 = 5,
  MX_INT32 = 6,
  MX_INT64 = 7,
  MX_BOOL = 9,
  MX_FLOAT16 = 10,
  MX_FLOAT64 = 11,
  MX_UINT32 = 12,
  MX_UINT64 = 13,
#if defined(__ARM_SIZEOF_MINIMAL_ENUM) && __ARM_SIZEOF_MINIMAL_ENUM < 4
  /// No type. It keeps this enumeration at 32 bits on microcontrollers.
  MX_TYPE_WIDTH = INT32_MAX,
#endif
  MX_BFLOAT16 = 16
} mx_type;

/// A view of contiguous, row-major elements, aligned to the size of one. It
/// owns nothing.
typedef struct mx_tensor {
  mx_type type;
  int32_t rank;
  const int64_t *shape;
  const void *data;
} mx_tensor;

/// Describes an input, an output or a piece of resident state.
typedef struct mx_port {
  const char *name;
  mx_type type;
  /// A call's output may have less, if it drops sizes that turn out to be 1.
  int32_t rank;
  /// Each size, or `MX_DYNAMIC`.
  const int64_t *shape;
  /// The source model's name for each dimension, or "". Names mean nothing to
  /// the runtime.
  const char *const *dim_names;
  /// The value of an input that a call omits, or null if it is required.
  const mx_tensor *default_value;
} mx_port;

/// How a port of a model compiled with `--stream` runs in time.
typedef struct mx_timeline {
  /// The dimension that holds a chunk's frames, or -1 if the port has none.
  int64_t axis;
  /// How many frames an output gives before the first of the whole sequence.
  int64_t delay;
} mx_timeline;

/// A fact that the source model records about itself, such as its producer.
typedef struct mx_property {
  const char *key;
  const char *value;
} mx_property;

/// The totals of one kernel since its context was created.
typedef struct mx_kernel_profile {
  /// Names the source's nodes. It is null if the kernel has not run.
  const char *label;
  int64_t calls;
  int64_t nanoseconds;
  int64_t flops;
} mx_kernel_profile;

/// Part of a partitioned model, which can work on a frame of its own.
typedef struct mx_stage {
  const char *name;
  /// Holds the state that is resident in the stage.
  const struct mx_model *model;
  /// The value that each of its inputs takes.
  const int64_t *sources;
} mx_stage;

/// How `--device` divided a model. Values are numbered from the model's inputs
/// on through the outputs of each stage.
typedef struct mx_partition {
  /// A JSON object that says what runs where.
  const char *report;
  /// The streams that the device takes at once, or 0 for any number.
  int64_t max_streams;
  /// None if frames cannot overlap.
  const mx_stage *stages;
  size_t stage_count;
  /// With stages: the value that each of the model's outputs is.
  const int64_t *results;
} mx_partition;

typedef struct mx_functions mx_functions;

typedef struct mx_model {
  /// The `MX_INTERFACE_VERSION` that the model was compiled with.
  int32_t version;
  /// The threads that a context uses unless told otherwise.
  int32_t threads;
  const mx_functions *functions;
  const char *name;
  /// The instruction sets that the model needs, separated by commas.
  const char *features;
  const mx_port *inputs;
  size_t input_count;
  const mx_port *outputs;
  size_t output_count;
  /// The inputs that `--state` made resident. They and the outputs that feed
  /// them are not among the ports above.
  const mx_port *states;
  size_t state_count;
  const mx_property *properties;
  size_t property_count;
  /// Null unless the model was compiled for a device.
  const mx_partition *partition;

  // Since version 2. `mx_get_input_timeline`, `mx_get_output_timeline` and
  // `mx_batches_streams` read these, and take older models too.

  /// One for each input and then each output. Null without `--stream`.
  const mx_timeline *timelines;
  int64_t batches_streams;
} mx_model;

/// The type of `<name>_model`, the one function that a model exports.
typedef const mx_model *(*mx_entry)(void);

/// One stream of calls: its workspace, threads, outputs and resident state.
typedef struct mx_context {
  const mx_model *model;
} mx_context;

/// Returns memory for the output at `index`, of `bytes` bytes, on the calling
/// thread. `output` has its type, and its shape at the port's rank. The memory
/// must be aligned for that type and overlap no input. Null fails the call,
/// unless `bytes` is 0.
typedef void *(*mx_allocator)(void *user, size_t index, const mx_tensor *output,
                              size_t bytes);

/// Where a context takes its memory. `allocate` returns null if there is none.
/// In a context of several threads, any of them may call these.
typedef struct mx_memory {
  void *(*allocate)(void *user, size_t bytes, size_t alignment);
  void (*release)(void *user, void *data);
  void *user;
} mx_memory;

/// The functions below, for callers that cannot use inline functions.
struct mx_functions {
  mx_status (*create_context)(const mx_model *, int32_t, mx_context **);
  void (*destroy_context)(mx_context *);
  const char *(*get_error)(const mx_context *);
  mx_status (*run_into)(mx_context *, const mx_tensor *, size_t, mx_tensor *,
                        size_t, mx_allocator, void *);
  void (*reset_state)(mx_context *);
  mx_status (*get_state)(mx_context *, size_t, mx_tensor *);
  mx_status (*set_state)(mx_context *, size_t, const mx_tensor *);
  size_t (*save_state)(const mx_context *, void *, size_t);
  mx_status (*restore_state)(mx_context *, const void *, size_t);
  size_t (*get_workspace_bytes)(const mx_context *);
  size_t (*get_profile)(const mx_context *, const mx_kernel_profile **);

  // Since version 2.

  mx_status (*flush)(mx_context *, const mx_tensor *, size_t, mx_tensor *,
                     size_t);
  mx_status (*run_streams)(mx_context *, mx_context *const *, size_t,
                           const mx_tensor *, size_t, mx_tensor *, size_t);
  mx_status (*create_context_with)(const mx_model *, int32_t, const mx_memory *,
                                   mx_context **);
  mx_status (*create_context_in)(const mx_model *, void *, size_t,
                                 mx_context **);
  void (*set_stop_flag)(mx_context *, const volatile int32_t *);
};

//===----------------------------------------------------------------------===//
// Contexts
//===----------------------------------------------------------------------===//

/// Creates a context that uses `threads` threads, the caller's included, or
/// `model->threads` if that is 0. On failure `*context` is null.
static inline mx_status mx_create_context(const mx_model *model,
                                          int32_t threads,
                                          mx_context **context) {
  return model->functions->create_context(model, threads, context);
}

/// The same, for a context that takes all its memory from `memory`.
static inline mx_status mx_create_context_with(const mx_model *model,
                                               int32_t threads,
                                               const mx_memory *memory,
                                               mx_context **context) {
  return model->version >= 2 ? model->functions->create_context_with(
                                   model, threads, memory, context)
                             : MX_INVALID_ARGUMENT;
}

/// Creates a context of one thread that lives in `arena`, and uses no heap. If
/// a model's sizes are static, its header gives enough `bytes`.
static inline mx_status mx_create_context_in(const mx_model *model, void *arena,
                                             size_t bytes,
                                             mx_context **context) {
  return model->version >= 2
             ? model->functions->create_context_in(model, arena, bytes, context)
             : MX_INVALID_ARGUMENT;
}

/// Frees a context and stops its threads. Null is allowed.
static inline void mx_destroy_context(mx_context *context) {
  if (context)
    context->model->functions->destroy_context(context);
}

/// Explains the context's last failure, naming the input or the node.
static inline const char *mx_get_error(const mx_context *context) {
  return context->model->functions->get_error(context);
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

/// Like `mx_run`, but the model writes each output straight into the memory
/// that `allocate` gives it, once its size is known.
static inline mx_status mx_run_into(mx_context *context,
                                    const mx_tensor *inputs, size_t input_count,
                                    mx_tensor *outputs, size_t output_count,
                                    mx_allocator allocate, void *user) {
  return context->model->functions->run_into(
      context, inputs, input_count, outputs, output_count, allocate, user);
}

/// Checks `inputs`, runs the model and describes its results in `outputs`, both
/// in the order of the model's ports. An input of type `MX_NONE` takes its
/// default, as do those past `input_count`. The results belong to the context
/// and last until its next call, of which they may be inputs. A call that fails
/// leaves the state as it was.
static inline mx_status mx_run(mx_context *context, const mx_tensor *inputs,
                               size_t input_count, mx_tensor *outputs,
                               size_t output_count) {
  return mx_run_into(context, inputs, input_count, outputs, output_count, NULL,
                     NULL);
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

/// Returns how an input runs in time, or null if it has no time axis.
static inline const mx_timeline *mx_get_input_timeline(const mx_model *model,
                                                       size_t index) {
  return model->version >= 2 && model->timelines &&
                 model->timelines[index].axis >= 0
             ? &model->timelines[index]
             : NULL;
}

static inline const mx_timeline *mx_get_output_timeline(const mx_model *model,
                                                        size_t index) {
  return mx_get_input_timeline(model, model->input_count + index);
}

/// Ends the stream of a model compiled with `--stream`, and resets its state.
/// This is like `mx_run`, but an input with a time axis may be shorter than a
/// chunk, or `MX_NONE` for no frames. Each output has all the frames it had
/// left.
static inline mx_status mx_flush(mx_context *context, const mx_tensor *inputs,
                                 size_t input_count, mx_tensor *outputs,
                                 size_t output_count) {
  return context->model->version >= 2
             ? context->model->functions->flush(context, inputs, input_count,
                                                outputs, output_count)
             : MX_INVALID_ARGUMENT;
}

/// Has calls read `*flag` as they run, or nothing if it is null. Once any
/// thread makes it other than 0, they end with `MX_STOPPED` and leave the state
/// as it was. A library of version 1 cannot stop.
static inline mx_status mx_set_stop_flag(mx_context *context,
                                         const volatile int32_t *flag) {
  if (context->model->version < 2)
    return MX_INVALID_ARGUMENT;
  context->model->functions->set_stop_flag(context, flag);
  return MX_OK;
}

/// Returns whether a model was compiled with `--batch-streams`.
static inline int mx_batches_streams(const mx_model *model) {
  return model->version >= 2 && model->batches_streams;
}

/// Does an `mx_run` on each of `streams`, which are distinct contexts of one
/// model. Every input and output has a new first dimension of `stream_count`.
/// The streams give only their state. The workspace, threads, results and error
/// are those of `context`, which may be one of them. If any stream fails, the
/// error says which, and no state has changed.
static inline mx_status
mx_run_streams(mx_context *context, mx_context *const *streams,
               size_t stream_count, const mx_tensor *inputs, size_t input_count,
               mx_tensor *outputs, size_t output_count) {
  return context->model->version >= 2
             ? context->model->functions->run_streams(
                   context, streams, stream_count, inputs, input_count, outputs,
                   output_count)
             : MX_INVALID_ARGUMENT;
}

//===----------------------------------------------------------------------===//
// Resident state
//===----------------------------------------------------------------------===//

/// Starts a new stream, as in a new context. Each state is its default, or else
/// zeros, whose dynamic sizes follow the inputs of the next call.
static inline void mx_reset_state(mx_context *context) {
  context->model->functions->reset_state(context);
}

/// Gives a view of one state that lasts until the state changes. Its type is
/// `MX_NONE` if nothing has run or been set since the last reset.
static inline mx_status mx_get_state(mx_context *context, size_t index,
                                     mx_tensor *state) {
  return context->model->functions->get_state(context, index, state);
}

/// Replaces one state with a copy of `state`.
static inline mx_status mx_set_state(mx_context *context, size_t index,
                                     const mx_tensor *state) {
  return context->model->functions->set_state(context, index, state);
}

/// Returns the size of the saved form of the whole state, and writes it to
/// `buffer` if it fits in `capacity`.
static inline size_t mx_save_state(const mx_context *context, void *buffer,
                                   size_t capacity) {
  return context->model->functions->save_state(context, buffer, capacity);
}

/// Restores what `mx_save_state` wrote for a model with the same states, in any
/// process. A failure leaves the state as it was.
static inline mx_status mx_restore_state(mx_context *context,
                                         const void *buffer, size_t size) {
  return context->model->functions->restore_state(context, buffer, size);
}

/// Returns whether a state is the generator of the model's random numbers.
static inline int mx_is_generator(const mx_port *state) {
  const char *name = state->name, *wanted = MX_GENERATOR_NAME;
  while (*name && *name == *wanted)
    ++name, ++wanted;
  return *name == *wanted && state->rank == 1 &&
         state->shape[0] == MX_GENERATOR_WORDS;
}

/// Starts the context's random numbers again from `seed`. Without that they
/// differ in each context, and after each reset.
static inline mx_status mx_set_seed(mx_context *context, uint64_t seed) {
  size_t count = context->model->state_count;
  if (!count || !mx_is_generator(&context->model->states[count - 1]))
    return MX_OK;
  uint64_t words[MX_GENERATOR_WORDS] = {0};
  words[MX_GENERATOR_SEED] = seed;
  mx_tensor state = {MX_UINT64, 1, context->model->states[count - 1].shape,
                     words};
  return mx_set_state(context, count - 1, &state);
}

//===----------------------------------------------------------------------===//
// Measurements and names
//===----------------------------------------------------------------------===//

/// Returns the bytes that the context holds for intermediate values.
static inline size_t mx_get_workspace_bytes(const mx_context *context) {
  return context->model->functions->get_workspace_bytes(context);
}

/// Returns the number of kernels that have been timed, which is 0 unless the
/// model was compiled with `--profile`. `*kernels` lasts until the next call.
static inline size_t mx_get_profile(const mx_context *context,
                                    const mx_kernel_profile **kernels) {
  return context->model->functions->get_profile(context, kernels);
}

static inline const char *mx_get_status_name(mx_status status) {
  switch (status) {
  case MX_OK:
    return "success";
  case MX_INVALID_ARGUMENT:
    return "invalid argument";
  case MX_MODEL_ERROR:
    return "a check in the model failed";
  case MX_OUT_OF_MEMORY:
    return "out of memory";
  case MX_UNSUPPORTED_PROCESSOR:
    return "this processor lacks instructions that the model was compiled for";
  case MX_TIMEOUT:
    return "timed out";
  case MX_END_OF_STREAM:
    return "end of stream";
  case MX_STOPPED:
    return "stopped";
  case MX_CALLBACK_FAILED:
    return "a callback failed";
  }
  return "unknown status";
}

/// Every element type, as X(enumerator, numpy's name, bytes).
#define MX_FOR_EACH_TYPE(X)                                                    \
  X(MX_FLOAT32, "float32", 4)                                                  \
  X(MX_UINT8, "uint8", 1)                                                      \
  X(MX_INT8, "int8", 1)                                                        \
  X(MX_UINT16, "uint16", 2)                                                    \
  X(MX_INT16, "int16", 2)                                                      \
  X(MX_INT32, "int32", 4)                                                      \
  X(MX_INT64, "int64", 8)                                                      \
  X(MX_BOOL, "bool", 1)                                                        \
  X(MX_FLOAT16, "float16", 2)                                                  \
  X(MX_FLOAT64, "float64", 8)                                                  \
  X(MX_UINT32, "uint32", 4)                                                    \
  X(MX_UINT64, "uint64", 8)                                                    \
  X(MX_BFLOAT16, "bfloat16", 2)

static inline const char *mx_get_type_name(mx_type type) {
#define MX_NAME_OF(enumerator, name, bytes) type == (enumerator) ? (name):
  return MX_FOR_EACH_TYPE(MX_NAME_OF) "none";
#undef MX_NAME_OF
}

/// Returns the bytes of one element, or 0 if `type` is none.
static inline size_t mx_get_type_bytes(mx_type type) {
#define MX_BYTES_OF(enumerator, name, bytes) type == (enumerator) ? (bytes):
  return MX_FOR_EACH_TYPE(MX_BYTES_OF) 0;
#undef MX_BYTES_OF
}

/// Returns the number of elements in `tensor`.
static inline size_t mx_count_elements(const mx_tensor *tensor) {
  size_t count = 1;
  for (int32_t dim = 0; dim < tensor->rank; ++dim)
    count *= (size_t)tensor->shape[dim];
  return count;
}

#ifdef __cplusplus
}
#endif

#endif // MX_RUNTIME_MODEL_H
