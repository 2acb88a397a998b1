//===- Context.cpp - The life of a context --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include "Machine.h"

using namespace mxrt;

void *Buffer::grow(size_t bytes) {
  if (bytes > INT64_MAX)
    return nullptr;
  free(data);
  data = aligned_alloc(kCacheLine, roundToLines(bytes));
  capacity = data ? roundToLines(bytes) : 0;
  return data;
}

static bool hasFeatures(const Program &program) {
  uint64_t words[FeatureWordCount] = {};
  readFeatures(words);
  for (int word = 0; word < FeatureWordCount; ++word)
    if (program.features[word] & ~words[word])
      return false;
  return true;
}

void *mxrt::reserveFor(Context &context, const mx_port &port, Buffer &buffer,
                       size_t bytes, size_t count) {
  if (__builtin_mul_overflow(bytes, count, &bytes))
    bytes = SIZE_MAX;
  void *data = buffer.reserve(bytes);
  if (!data)
    context.fail(MX_OUT_OF_MEMORY, "cannot allocate %zu bytes for '%.400s'",
                 bytes, port.name);
  return data;
}

/// Calls `visit` with every argument and result, and its port.
static void forEachView(Tables &tables, const mx_model &model, auto visit) {
  for (size_t index = 0; index < model.input_count; ++index)
    visit(tables.arguments[index], model.inputs[index]);
  for (size_t index = 0; index < model.output_count; ++index)
    visit(tables.results[index], model.outputs[index]);
  for (size_t index = 0; index < model.state_count; ++index) {
    visit(tables.arguments[model.input_count + index], model.states[index]);
    visit(tables.results[model.output_count + index], model.states[index]);
  }
}

static size_t getStaticBytes(const mx_port &port) {
  int64_t bytes = mx_get_type_bytes(port.type);
  for (int32_t dim = 0; dim < port.rank; ++dim)
    if (port.shape[dim] == MX_DYNAMIC ||
        __builtin_mul_overflow(bytes, port.shape[dim], &bytes))
      return 0;
  return bytes;
}

bool Tables::allocate(const Program &program) {
  if (shapes)
    return true;
  const mx_model &model = program.model;
  release(model);
  arguments = allocateZeroed<View>(model.input_count + model.state_count +
                                   program.givenCount);
  results = allocateZeroed<Result>(model.output_count + model.state_count);
  if (!arguments || !results)
    return false;

  size_t sizes = 0;
  forEachView(*this, model,
              [&](View &, const mx_port &port) { sizes += 1 + port.rank; });
  int64_t *next = shapes = allocateZeroed<int64_t>(sizes);
  if (!next)
    return false;
  forEachView(*this, model, [&](View &view, const mx_port &port) {
    view.shape = next + 1;
    view.staticBytes = getStaticBytes(port);
    view.rank = port.rank;
    next += 1 + port.rank;
  });
  return true;
}

void Tables::release(const mx_model &model) {
  for (size_t index = 0;
       results && index < model.output_count + model.state_count; ++index) {
    free(results[index].front.data);
    free(results[index].back.data);
  }
  free(arguments);
  free(results);
  free(shapes);
  *this = {};
}

static void destroyContext(mx_context *handle) {
  auto *context = static_cast<Context *>(handle);
  if (auto *release = context->getProgram().release)
    release(context);
  context->pool.stop();
  context->release(*context->model);
  context->batch.release(*context->model);
  context->joined.release(*context->model);
  for (int64_t slot = 0; context->slots && slot < context->getSlotCount();
       ++slot)
    free(context->slots[slot].data);
  free(context->isStateLive);
  free(context->ranks);
  free(context->slots);
  free(context->profile);
  free(context);
}

static bool allocateTables(Context &context) {
  context.isStateLive = allocateZeroed<bool>(context.model->state_count);
  context.ranks = allocateZeroed<int64_t>(context.getProgram().rankedCount);
  context.slots = allocateZeroed<Buffer>(context.getSlotCount());
  return context.isStateLive && context.ranks && context.slots &&
         context.allocate(context.getProgram());
}

static mx_status createContext(const mx_model *model, int32_t threads,
                               mx_context **handle) {
  if (!handle)
    return MX_INVALID_ARGUMENT;
  *handle = nullptr;
  if (threads < 0)
    return MX_INVALID_ARGUMENT;
  if (!hasFeatures(*reinterpret_cast<const Program *>(model)))
    return MX_UNSUPPORTED_PROCESSOR;

  Context *context = allocateZeroed<Context>(1);
  if (!context)
    return MX_OUT_OF_MEMORY;
  context->model = model;
  context->error = "";
  context->streamCount = 1;
  context->pool.setThreads(threads ? threads : model->threads);
  if (!allocateTables(*context)) {
    destroyContext(context);
    return MX_OUT_OF_MEMORY;
  }
  *handle = context;
  return MX_OK;
}

static const char *getError(const mx_context *context) {
  return static_cast<const Context *>(context)->error;
}

static size_t getWorkspaceBytes(const mx_context *handle) {
  const auto *context = static_cast<const Context *>(handle);
  size_t bytes = 0;
  for (int64_t slot = 0; slot < context->getSlotCount(); ++slot)
    bytes += context->slots[slot].capacity;
  return bytes;
}

static size_t getProfile(const mx_context *handle,
                         const mx_kernel_profile **kernels) {
  const auto *context = static_cast<const Context *>(handle);
  *kernels = context->profile;
  return context->profileCount;
}

const mx_functions mxrt_functions = {
    .create_context = createContext,
    .destroy_context = destroyContext,
    .get_error = getError,
    .run_into = run,
    .reset_state = resetState,
    .get_state = getState,
    .set_state = setState,
    .save_state = saveState,
    .restore_state = restoreState,
    .get_workspace_bytes = getWorkspaceBytes,
    .get_profile = getProfile,
    .flush = flush,
    .run_streams = runStreams,
};
