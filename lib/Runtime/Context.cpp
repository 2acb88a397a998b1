//===- Context.cpp - The life of a context --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include "Arena.h"

using namespace mxrt;

static bool hasFeatures(const Program &program) {
  uint64_t words[FeatureWordCount] = {};
  readFeatures(words);
  for (int word = 0; word < FeatureWordCount; ++word)
    if (program.features[word] & ~words[word])
      return false;
  return true;
}

void *mxrt::reserveFor(Context &context, const mx_port &port, Buffer &buffer,
                       uint64_t bytes, uint64_t count) {
  if (__builtin_mul_overflow(bytes, count, &bytes))
    bytes = UINT64_MAX;
  void *data = buffer.reserve(context.memory, bytes);
  if (!data)
    context.fail(MX_OUT_OF_MEMORY, "cannot allocate %llu bytes for '%.400s'",
                 static_cast<unsigned long long>(bytes), port.name);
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
  ptrdiff_t bytes = mx_get_type_bytes(port.type);
  for (int32_t dim = 0; dim < port.rank; ++dim)
    if (port.shape[dim] == MX_DYNAMIC ||
        __builtin_mul_overflow(bytes, port.shape[dim], &bytes))
      return 0;
  return bytes;
}

bool Tables::allocate(const Context &context) {
  if (shapes)
    return true;
  const Program &program = context.getProgram();
  const Memory &memory = context.memory;
  const mx_model &model = program.model;
  release(context);
  arguments = memory.allocateZeroed<View>(
      model.input_count + model.state_count + program.givenCount);
  results =
      memory.allocateZeroed<Result>(model.output_count + model.state_count);
  if (!arguments || !results)
    return false;

  size_t sizes = 0;
  forEachView(*this, model,
              [&](View &, const mx_port &port) { sizes += 1 + port.rank; });
  int64_t *next = shapes = memory.allocateZeroed<int64_t>(sizes);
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

void Tables::release(const Context &context) {
  const mx_model &model = *context.model;
  const Memory &memory = context.memory;
  for (size_t index = 0;
       results && index < model.output_count + model.state_count; ++index) {
    memory.free(results[index].front.data);
    memory.free(results[index].back.data);
  }
  memory.free(arguments);
  memory.free(results);
  memory.free(shapes);
  *this = {};
}

static void destroyContext(mx_context *handle) {
  auto *context = static_cast<Context *>(handle);
  if (auto *release = context->getProgram().release)
    release(context);
  context->pool.stop();
  Memory memory = context->memory;
  context->release(*context);
  context->batch.release(*context);
  context->joined.release(*context);
  for (int64_t slot = 0; context->slots && slot < context->getSlotCount();
       ++slot)
    memory.free(context->slots[slot].data);
  memory.free(context->isStateLive);
  memory.free(context->ranks);
  memory.free(context->slots);
  memory.free(context->profile);
  memory.free(context);
}

static bool allocateTables(Context &context) {
  const Memory &memory = context.memory;
  context.isStateLive = memory.allocateZeroed<bool>(context.model->state_count);
  context.ranks =
      memory.allocateZeroed<int64_t>(context.getProgram().rankedCount);
  context.slots = memory.allocateZeroed<Buffer>(context.getSlotCount());
  return context.isStateLive && context.ranks && context.slots &&
         context.allocate(context);
}

static mx_status createContextWith(const mx_model *model, int32_t threads,
                                   const mx_memory *source,
                                   mx_context **handle) {
  if (!handle)
    return MX_INVALID_ARGUMENT;
  *handle = nullptr;
  if (threads < 0 || (threads > 1 && !kHasThreads) || !source ||
      !source->allocate || !source->release)
    return MX_INVALID_ARGUMENT;
  if (!hasFeatures(*reinterpret_cast<const Program *>(model)))
    return MX_UNSUPPORTED_PROCESSOR;

  Memory memory{*source};
  Context *context = memory.allocateZeroed<Context>(1);
  if (!context)
    return MX_OUT_OF_MEMORY;
  context->model = model;
  context->memory = memory;
  context->error = "";
  context->streamCount = 1;
  context->pool.setThreads(threads ? threads : model->threads, context->memory);
  if (!allocateTables(*context)) {
    destroyContext(context);
    return MX_OUT_OF_MEMORY;
  }
  *handle = context;
  return MX_OK;
}

static mx_status createContext(const mx_model *model, int32_t threads,
                               mx_context **handle) {
  return createContextWith(model, threads, &kSystemMemory, handle);
}

static mx_status createContextIn(const mx_model *model, void *region,
                                 size_t bytes, mx_context **handle) {
  // The first whole line is the arena's own record.
  size_t skipped = -reinterpret_cast<uintptr_t>(region) % kCacheLine;
  if (!region || bytes < skipped + 2 * kCacheLine) {
    if (handle)
      *handle = nullptr;
    return region && handle ? MX_OUT_OF_MEMORY : MX_INVALID_ARGUMENT;
  }
  char *begin = static_cast<char *>(region) + skipped;
  Arena &arena = *reinterpret_cast<Arena *>(begin) = {};
  arena.add(begin + kCacheLine, (bytes - skipped - kCacheLine) & -kCacheLine);
  mx_memory source = {[](void *arena, size_t size, size_t) {
                        return static_cast<Arena *>(arena)->allocate(size);
                      },
                      [](void *arena, void *data) {
                        static_cast<Arena *>(arena)->release(data);
                      },
                      &arena};
  return createContextWith(model, 1, &source, handle);
}

const Program *mxrt_choose(const Program *const *variants, size_t count) {
  while (count > 1 && !hasFeatures(*variants[count - 1]))
    --count;
  return variants[count - 1];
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

static void setStopFlag(mx_context *context, const volatile int32_t *flag) {
  static_cast<Context *>(context)->stopFlag = flag;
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
    .create_context_with = createContextWith,
    .create_context_in = createContextIn,
    .set_stop_flag = setStopFlag,
};
