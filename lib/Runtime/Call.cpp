//===- Call.cpp - One call, and what generated code asks of it ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

using namespace mxrt;

//===----------------------------------------------------------------------===//
// The caller's side
//===----------------------------------------------------------------------===//

static mx_status bindInput(Context &context, size_t index,
                           const mx_tensor *tensor) {
  const mx_port &port = context.model->inputs[index];
  if (!tensor || tensor->type == MX_NONE)
    tensor = port.default_value;
  if (!tensor)
    return context.fail(MX_INVALID_ARGUMENT, "input '%.400s' is missing",
                        port.name);
  View &view = context.arguments[index];
  if (context.check("input", port, *tensor, view.bytes) != MX_OK)
    return context.status;
  // The shape is copied because it may be that of an earlier output.
  view.setShape(tensor->shape);
  view.data = view.bytes ? tensor->data : &context;
  return MX_OK;
}

void mxrt::bindPresences(Context &context, const mx_tensor *inputs,
                         size_t inputCount, const bool *isStateLive) {
  static constexpr bool kFlags[] = {false, true};
  const Program &program = context.getProgram();
  const mx_model &model = program.model;
  for (size_t index = 0; index < program.givenCount; ++index) {
    size_t port = program.givenPorts[index];
    bool isGiven =
        port >= model.input_count
            ? isStateLive[port - model.input_count]
            : port < inputCount && inputs[port].type != MX_NONE &&
                  inputs[port].data != model.inputs[port].default_value->data;
    context.arguments[model.input_count + model.state_count + index].data =
        &kFlags[isGiven];
  }
}

/// A state that decays would otherwise stay denormal, and slow every call.
static void flushDenormals(const Context &context) {
  for (size_t index = 0; index < context.model->state_count; ++index) {
    State state = context.getState(index);
    auto *values = static_cast<float *>(state.next.back.data);
    size_t count =
        state.port.type == MX_FLOAT32 ? state.next.bytes / sizeof(float) : 0;
    for (size_t at = 0; at < count; ++at)
      values[at] = __builtin_fabsf(values[at]) < __FLT_MIN__ ? 0 : values[at];
  }
}

mx_status Context::invoke(uint64_t size) {
  callerFloatMode = getFloatMode();
  setFloatMode(kModelFloatMode);
  pool.beginCall(size);
  bool hasFailed = mxrt_is_stopped(this) || getProgram().main(this);
  setFloatMode(callerFloatMode);
  if (hasFailed)
    return status;
  pool.endCall();
  if (!kFlushesDenormals)
    flushDenormals(*this);
  return MX_OK;
}

static bool overlap(const void *one, size_t oneBytes, const void *other,
                    size_t otherBytes) {
  auto a = reinterpret_cast<uintptr_t>(one);
  auto b = reinterpret_cast<uintptr_t>(other);
  return a < b + otherBytes && b < a + oneBytes;
}

/// Returns whether the call that has just ended makes the context steady.
static bool hasSettled(const Context &context) {
  const Program &program = context.getProgram();
  const mx_model &model = program.model;
  bool isSteady = !context.allocator && !program.givenCount &&
                  !program.rankedCount && !model.batches_streams;
  for (size_t index = 0; isSteady && index < model.input_count; ++index)
    isSteady = context.arguments[index].staticBytes;
  for (size_t index = 0;
       isSteady && index < model.output_count + model.state_count; ++index)
    isSteady = context.results[index].staticBytes &&
               (index < model.output_count || context.results[index].back.data);
  return isSteady;
}

/// Binds the inputs of a steady context, if they are like its last ones.
static bool bindLikeInputs(Context &context, const mx_tensor *inputs) {
  const mx_model &model = *context.model;
  for (size_t index = 0; index < model.input_count; ++index) {
    const mx_tensor &tensor = inputs[index];
    View &view = context.arguments[index];
    if (tensor.type != model.inputs[index].type || tensor.rank != view.rank ||
        (view.rank && !tensor.shape) || !view.hasShape(tensor.shape) ||
        !tensor.data ||
        reinterpret_cast<uintptr_t>(tensor.data) &
            (mx_get_type_bytes(tensor.type) - 1))
      return false;
    for (size_t output = 0; output < model.output_count; ++output)
      if (const Result &result = context.results[output];
          overlap(tensor.data, view.bytes, result.data, result.bytes))
        return false;
    view.data = tensor.data;
  }
  return true;
}

static mx_status runSteady(Context &context, mx_tensor *outputs) {
  const mx_model &model = *context.model;
  View *values = context.arguments + model.input_count;
  Result *nexts = context.results + model.output_count;
  size_t stateCount = model.state_count;
  for (size_t index = 0; index < stateCount; ++index)
    nexts[index].data = nexts[index].back.data;
  if (context.invoke(context.pool.getCallSize()) != MX_OK) {
    context.isSteady = false;
    return context.status;
  }
  for (size_t index = 0; index < model.output_count; ++index)
    outputs[index] = context.results[index].describe(model.outputs[index]);
  for (size_t index = 0; index < stateCount; ++index) {
    values[index].data = nexts[index].data;
    nexts[index].flip();
  }
  return MX_OK;
}

[[gnu::noinline]] static mx_status
runChecked(Context &context, const mx_tensor *inputs, size_t inputCount,
           mx_tensor *outputs, size_t outputCount, mx_allocator allocate,
           void *user) {
  context.isSteady = false;
  const mx_model &model = *context.model;
  inputCount = inputs ? inputCount : 0;
  outputCount = outputs ? outputCount : 0;
  if ((inputCount != model.input_count || outputCount != model.output_count) &&
      context.checkCounts(inputCount, outputCount) != MX_OK)
    return context.status;

  uint64_t size = 0; // A hash of the inputs' sizes.
  for (size_t index = 0; index < model.input_count; ++index) {
    if (bindInput(context, index,
                  index < inputCount ? &inputs[index] : nullptr) != MX_OK)
      return context.status;
    size = size * 31 + context.arguments[index].bytes;
  }
  for (size_t index = 0; index < model.state_count; ++index)
    if (!context.isStateLive[index] &&
        initializeState(context, index, context.arguments) != MX_OK)
      return context.status;
  bindPresences(context, inputs, inputCount, context.isStateLive);

  context.allocator = allocate;
  context.user = user;
  if (context.invoke(size) != MX_OK)
    return context.status;

  for (size_t index = 0; index < outputCount; ++index)
    outputs[index] = context.results[index].describe(model.outputs[index]);
  for (size_t index = 0; index < context.getProgram().rankedCount; ++index) {
    int32_t &rank = outputs[context.getProgram().rankedPorts[index]].rank;
    if (uint64_t(context.ranks[index]) < uint64_t(rank))
      rank = context.ranks[index];
  }
  for (size_t index = 0; index < model.state_count; ++index)
    context.getState(index).commit();
  context.isSteady = hasSettled(context);
  return MX_OK;
}

mx_status mxrt::run(mx_context *handle, const mx_tensor *inputs,
                    size_t inputCount, mx_tensor *outputs, size_t outputCount,
                    mx_allocator allocate, void *user) {
  Context &context = *static_cast<Context *>(handle);
  if (context.isSteady && !allocate && inputs && outputs &&
      inputCount == context.model->input_count &&
      outputCount == context.model->output_count &&
      bindLikeInputs(context, inputs))
    return runSteady(context, outputs);
  return runChecked(context, inputs, inputCount, outputs, outputCount, allocate,
                    user);
}

//===----------------------------------------------------------------------===//
// The model's side
//===----------------------------------------------------------------------===//

const void *mxrt_input_data(mxrt_frame *frame, int64_t index) {
  return frame->arguments[frame->getProgram().argumentPorts[index]].data;
}

int64_t mxrt_input_dim(mxrt_frame *frame, int64_t index, int64_t dim) {
  if (frame->model->batches_streams && dim-- == 0)
    return frame->streamCount;
  return frame->arguments[frame->getProgram().argumentPorts[index]].shape[dim];
}

static bool overlapsInput(const Context &context, const void *data,
                          size_t bytes) {
  for (size_t index = 0; index < context.model->input_count; ++index)
    if (const View &input = context.arguments[index];
        overlap(data, bytes, input.data, input.bytes))
      return true;
  return false;
}

/// Asks the caller's allocator for the memory of an output.
static void *requestOutput(Context &context, size_t index) {
  const mx_port &port = context.model->outputs[index];
  Result &result = context.results[index];
  result.data = nullptr;
  mx_tensor output = result.describe(port);
  setFloatMode(context.callerFloatMode);
  void *data = context.allocator(context.user, index, &output, result.bytes);
  setFloatMode(kModelFloatMode);

  output.data = data;
  if (!result.bytes)
    return data ? data : &context;
  if (!data)
    context.fail(MX_OUT_OF_MEMORY,
                 "the allocator refused %zu bytes for output '%.400s'",
                 result.bytes, port.name);
  else if (overlapsInput(context, data, result.bytes))
    context.fail(MX_INVALID_ARGUMENT, "output '%.400s' overlaps an input",
                 port.name);
  else if (context.check("output", port, output, result.bytes) == MX_OK)
    return data;
  return nullptr;
}

[[gnu::noinline]] static void *placeResult(Context *frame, size_t position,
                                           const int64_t *shape) {
  const mx_model &model = *frame->model;
  if (size_t visible = model.output_count + model.state_count;
      position >= visible)
    return &frame->ranks[position - visible];
  bool isState = position >= model.output_count;
  const mx_port &port = isState ? model.states[position - model.output_count]
                                : model.outputs[position];
  Result &result = frame->results[position];
  result.setShape(shape + model.batches_streams);
  if (frame->checkShape(isState ? "the next value of state" : "output", port,
                        result.describe(port), result.bytes) != MX_OK) {
    frame->status = MX_MODEL_ERROR;
    return nullptr;
  }

  void *data;
  if (isState) {
    data =
        reserveFor(*frame, port, result.back, result.bytes, frame->streamCount);
  } else if (frame->allocator) {
    data = requestOutput(*frame, position);
  } else {
    if (overlapsInput(*frame, result.front.data, result.front.capacity))
      result.flip();
    data = reserveFor(*frame, port, result.front, result.bytes);
  }
  result.data = data;
  return data;
}

void *mxrt_output(mxrt_frame *frame, int64_t index, const int64_t *shape) {
  size_t position = frame->getProgram().resultPorts[index];
  if (frame->isSteady && frame->results[position].hasShape(shape))
    return const_cast<void *>(frame->results[position].data);
  return placeResult(frame, position, shape);
}

void *mxrt_reserve(mxrt_frame *frame, int64_t slot, int64_t bytes) {
  void *data = frame->slots[slot].reserve(frame->memory, bytes);
  if (data)
    return data;
  if (bytes < 0)
    frame->fail(MX_OUT_OF_MEMORY,
                "an intermediate value is larger than any memory");
  else
    frame->fail(MX_OUT_OF_MEMORY, "cannot allocate a workspace of %lld bytes",
                static_cast<long long>(bytes));
  return nullptr;
}

void mxrt_fail(mxrt_frame *frame, const char *message) {
  FailureLock lock(*frame);
  frame->error = message;
  frame->status = MX_MODEL_ERROR;
}

int32_t mxrt_is_stopped(mxrt_frame *frame) {
  if (!frame->stopFlag || !*frame->stopFlag)
    return 0;
  FailureLock lock(*frame);
  frame->error = "the caller stopped the call";
  frame->status = MX_STOPPED;
  return 1;
}

void mxrt_parallel(mxrt_frame *frame, mxrt_task task, void *closure,
                   int64_t limit) {
  frame->pool.run(task, closure, limit);
}

int32_t mxrt_parallel_region(mxrt_frame *frame, mxrt_region region,
                             void *closure, int64_t pieces, int64_t limit,
                             int64_t rival) {
  struct Job {
    mxrt_frame *frame;
    mxrt_region region;
    void *closure;
    int32_t hasFailed;
  } job = {frame, region, closure, 0};
  frame->pool.run(
      [](void *shared, int64_t part, int64_t parts) {
        Job &job = *static_cast<Job *>(shared);
        if (job.region(job.frame, job.closure, part, parts))
          __atomic_store_n(&job.hasFailed, 1, __ATOMIC_RELAXED);
      },
      &job, frame->pool.chooseParts(pieces, limit, rival));
  return job.hasFailed;
}

void mxrt_parallel_part(mxrt_frame *frame, mxrt_task task, void *closure,
                        int64_t limit, int64_t part, int64_t parts) {
  if (parts > 1)
    task(closure, part, parts);
  else
    frame->pool.run(task, closure, limit);
}

void mxrt_profile_begin(mxrt_frame *frame) {
  frame->profileBegin = getNanoseconds();
}

void mxrt_profile_end(mxrt_frame *frame, int64_t site, const char *label,
                      int64_t flops) {
  int64_t elapsed = getNanoseconds() - frame->profileBegin;
  if (size_t(site) >= frame->profileCount) {
    auto *grown = frame->memory.allocateZeroed<mx_kernel_profile>(site + 1);
    if (!grown)
      return;
    for (size_t index = 0; index < frame->profileCount; ++index)
      grown[index] = frame->profile[index];
    frame->memory.free(frame->profile);
    frame->profile = grown;
    frame->profileCount = site + 1;
  }
  mx_kernel_profile &kernel = frame->profile[site];
  kernel.label = label;
  kernel.calls += 1;
  kernel.nanoseconds += elapsed;
  kernel.flops += flops;
}
