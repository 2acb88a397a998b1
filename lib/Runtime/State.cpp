//===- State.cpp - State that stays in a context --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

using namespace mxrt;

/// Makes room for the next value of a state, whose shape and size are set.
static void *reserveNext(Context &context, const State &state) {
  return reserveFor(context, state.port, state.next.back, state.next.bytes);
}

mx_status mxrt::initializeState(Context &context, size_t index,
                                const View *inputs) {
  State state = context.getState(index);
  const mx_tensor *initial = state.port.default_value;
  const SizeSource *sources = context.getProgram().stateSizes[index];
  for (int32_t dim = 0; dim < state.port.rank; ++dim) {
    auto [input, value] = sources[dim];
    state.next.shape[dim] = input < 0 ? value : inputs[input].shape[value];
  }
  if (context.checkShape("state", state.port, state.next.describe(state.port),
                         state.next.bytes) != MX_OK)
    return context.status;
  void *data = reserveNext(context, state);
  if (!data)
    return context.status;
  if (initial)
    __builtin_memcpy(data, initial->data, state.next.bytes);
  else
    __builtin_memset(data, 0, state.next.bytes);
  // No two contexts start at one address at one time, even in forked processes.
  if (mx_get_type_bytes(state.port.type) == sizeof(uint64_t) &&
      mx_is_generator(&state.port))
    static_cast<uint64_t *>(data)[MX_GENERATOR_ENTROPY] =
        getNanoseconds() + (uint64_t(getProcessId()) << 40) +
        (reinterpret_cast<uintptr_t>(&context) << 20);
  state.commit();
  // The stream has not begun until this call succeeds.
  state.isLive = false;
  return MX_OK;
}

void mxrt::resetState(mx_context *context) {
  static_cast<Context *>(context)->isSteady = false;
  for (size_t index = 0; index < context->model->state_count; ++index)
    static_cast<Context *>(context)->isStateLive[index] = false;
}

static mx_status checkAccess(Context &context, size_t index,
                             const mx_tensor *tensor) {
  if (index >= context.model->state_count)
    return context.fail(MX_INVALID_ARGUMENT,
                        "there is no state %zu: the model has %zu", index,
                        context.model->state_count);
  return tensor ? MX_OK
                : context.fail(MX_INVALID_ARGUMENT, "the tensor is null");
}

mx_status mxrt::getState(mx_context *handle, size_t index, mx_tensor *tensor) {
  Context &context = *static_cast<Context *>(handle);
  if (checkAccess(context, index, tensor) != MX_OK)
    return context.status;
  State state = context.getState(index);
  *tensor = state.isLive ? state.value.describe(state.port) : mx_tensor{};
  return MX_OK;
}

mx_status mxrt::setState(mx_context *handle, size_t index,
                         const mx_tensor *tensor) {
  Context &context = *static_cast<Context *>(handle);
  if (checkAccess(context, index, tensor) != MX_OK)
    return context.status;
  context.isSteady = false;
  State state = context.getState(index);
  if (context.check("state", state.port, *tensor, state.next.bytes) != MX_OK)
    return context.status;
  void *data = reserveNext(context, state);
  if (!data)
    return context.status;
  if (state.next.bytes)
    __builtin_memcpy(data, tensor->data, state.next.bytes);
  state.next.setShape(tensor->shape);
  state.commit();
  return MX_OK;
}

//===----------------------------------------------------------------------===//
// The saved form
//===----------------------------------------------------------------------===//
//
// It is little-endian and unpadded: a header, and then for each state one byte
// that says whether it is live. A live state's sizes and elements follow it.

namespace {
struct SavedHeader {
  uint32_t magic;
  uint32_t version;
  /// A hash of the states' names, types and ranks.
  uint64_t layout;
  /// A hash of all that follows the header.
  uint64_t checksum;
};

/// The 64-bit FNV-1a hash.
struct Hash {
  uint64_t value = 0xcbf29ce484222325;

  Hash &add(const void *data, size_t bytes) {
    for (size_t index = 0; index < bytes; ++index)
      value = (value ^ static_cast<const uint8_t *>(data)[index]) * kPrime;
    return *this;
  }
  static constexpr uint64_t kPrime = 0x100000001b3;
};

struct Reader {
  const char *next;
  size_t left;

  bool read(void *data, size_t bytes) {
    if (bytes > left)
      return false;
    __builtin_memcpy(data, next, bytes);
    next += bytes;
    left -= bytes;
    return true;
  }
};
} // namespace

static constexpr uint32_t kSavedMagic = 'M' | 'X' << 8 | 'S' << 16 | 'T' << 24;
static constexpr uint32_t kSavedVersion = 1;

static uint64_t hashLayout(const mx_model &model) {
  Hash hash;
  for (size_t index = 0; index < model.state_count; ++index) {
    const mx_port &port = model.states[index];
    int32_t kind[] = {port.type, port.rank};
    hash.add(port.name, __builtin_strlen(port.name) + 1)
        .add(kind, sizeof(kind));
  }
  return hash.value;
}

/// Calls `visit` with each stretch of bytes that follows the header.
static void forEachSavedPiece(const Context &context, auto visit) {
  for (size_t index = 0; index < context.model->state_count; ++index) {
    State state = context.getState(index);
    visit(&state.isLive, 1);
    if (!state.isLive)
      continue;
    visit(state.value.shape, state.port.rank * sizeof(int64_t));
    visit(state.value.data, state.value.bytes);
  }
}

size_t mxrt::saveState(const mx_context *handle, void *buffer,
                       size_t capacity) {
  const Context &context = *static_cast<const Context *>(handle);
  size_t size = sizeof(SavedHeader);
  forEachSavedPiece(context,
                    [&](const void *, size_t bytes) { size += bytes; });
  if (!buffer || size > capacity)
    return size;

  Hash checksum;
  char *next = static_cast<char *>(buffer) + sizeof(SavedHeader);
  forEachSavedPiece(context, [&](const void *data, size_t bytes) {
    checksum.add(data, bytes);
    __builtin_memcpy(next, data, bytes);
    next += bytes;
  });
  SavedHeader header{kSavedMagic, kSavedVersion, hashLayout(*context.model),
                     checksum.value};
  __builtin_memcpy(buffer, &header, sizeof(header));
  return size;
}

static mx_status reportDamage(Context &context) {
  return context.fail(MX_INVALID_ARGUMENT,
                      "the saved state is truncated or damaged");
}

/// Reads one state into its `next`, whose data stays null if it is not live.
static mx_status readNext(Context &context, const State &state,
                          Reader &reader) {
  uint8_t isLive;
  state.next.data = nullptr;
  if (!reader.read(&isLive, 1))
    return reportDamage(context);
  if (!isLive)
    return MX_OK;
  if (!reader.read(state.next.shape, state.port.rank * sizeof(int64_t)))
    return reportDamage(context);
  if (context.checkShape("the saved state", state.port,
                         state.next.describe(state.port),
                         state.next.bytes) != MX_OK)
    return context.status;
  if (state.next.bytes > reader.left)
    return reportDamage(context);
  void *data = reserveNext(context, state);
  if (!data)
    return context.status;
  reader.read(data, state.next.bytes);
  state.next.data = data;
  return MX_OK;
}

mx_status mxrt::restoreState(mx_context *handle, const void *buffer,
                             size_t size) {
  Context &context = *static_cast<Context *>(handle);
  Reader reader{static_cast<const char *>(buffer), buffer ? size : 0};
  SavedHeader header;
  if (!reader.read(&header, sizeof(header)) || header.magic != kSavedMagic)
    return context.fail(MX_INVALID_ARGUMENT, "this is not a saved state");
  if (header.version != kSavedVersion)
    return context.fail(MX_INVALID_ARGUMENT,
                        "the saved state has version %u, expected %u",
                        header.version, kSavedVersion);
  if (header.layout != hashLayout(*context.model))
    return context.fail(MX_INVALID_ARGUMENT,
                        "the saved state is from a model with other states");
  if (header.checksum != Hash().add(reader.next, reader.left).value)
    return reportDamage(context);

  context.isSteady = false;
  for (size_t index = 0; index < context.model->state_count; ++index)
    if (readNext(context, context.getState(index), reader) != MX_OK)
      return context.status;
  if (reader.left)
    return reportDamage(context);

  resetState(handle);
  for (size_t index = 0; index < context.model->state_count; ++index)
    if (State state = context.getState(index); state.next.data)
      state.commit();
  return MX_OK;
}
