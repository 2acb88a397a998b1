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

static void destroyContext(mx_context *handle) {
  auto *context = static_cast<Context *>(handle);
  if (auto *release = context->getProgram().release)
    release(context);
  context->pool.stop();
  size_t results = context->model->output_count + context->model->state_count;
  for (size_t index = 0; context->results && index < results; ++index) {
    free(context->results[index].front.data);
    free(context->results[index].back.data);
  }
  for (int64_t slot = 0; context->slots && slot < context->getSlotCount();
       ++slot)
    free(context->slots[slot].data);
  free(context->arguments);
  free(context->results);
  free(context->isStateLive);
  free(context->ranks);
  free(context->shapes);
  free(context->slots);
  free(context->profile);
  free(context);
}

/// Calls `visit` with every argument and result, and its rank.
static void forEachView(Context &context, auto visit) {
  const mx_model &model = *context.model;
  for (size_t index = 0; index < model.input_count; ++index)
    visit(context.arguments[index], model.inputs[index].rank);
  for (size_t index = 0; index < model.output_count; ++index)
    visit(context.results[index], model.outputs[index].rank);
  for (size_t index = 0; index < model.state_count; ++index) {
    State state = context.getState(index);
    visit(state.value, state.port.rank);
    visit(state.next, state.port.rank);
  }
}

static bool allocateTables(Context &context) {
  const mx_model &model = *context.model;
  context.arguments = allocateZeroed<View>(
      model.input_count + model.state_count + context.getProgram().givenCount);
  context.results =
      allocateZeroed<Result>(model.output_count + model.state_count);
  context.isStateLive = allocateZeroed<bool>(model.state_count);
  context.ranks = allocateZeroed<int64_t>(context.getProgram().rankedCount);
  context.slots = allocateZeroed<Buffer>(context.getSlotCount());
  if (!context.arguments || !context.results || !context.isStateLive ||
      !context.ranks || !context.slots)
    return false;

  size_t sizes = 0;
  forEachView(context, [&](View &, int32_t rank) { sizes += rank; });
  int64_t *next = context.shapes = allocateZeroed<int64_t>(sizes);
  if (!next)
    return false;
  forEachView(context, [&](View &view, int32_t rank) {
    view.shape = next;
    next += rank;
  });
  return true;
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
};
