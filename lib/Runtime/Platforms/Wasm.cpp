//===- Wasm.cpp - WebAssembly, and what JavaScript calls ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Arena.h"
#include "../Platform.h"

using namespace mxrt;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
const mx_model *mx_get_model();
/// The module's loader provides this.
double mxrt_now();
}
// NOLINTEND(readability-identifier-naming)

const uint64_t mxrt::kModelFloatMode = 0;
const bool mxrt::kFlushesDenormals = false;

uint64_t mxrt::getFloatMode() { return 0; }
void mxrt::setFloatMode(uint64_t) {}

int64_t mxrt::getNanoseconds() { return int64_t(mxrt_now()); }

static Arena heap;

static void *allocateOrGrow(void *, size_t bytes, size_t) {
  constexpr size_t kPageBytes = 1 << 16;
  if (void *data = heap.allocate(bytes))
    return data;
  size_t pages = bytes / kPageBytes + 2;
  size_t first = __builtin_wasm_memory_grow(0, pages);
  if (first == SIZE_MAX)
    return nullptr;
  heap.add(reinterpret_cast<char *>(first * kPageBytes), pages * kPageBytes);
  return heap.allocate(bytes);
}

const mx_memory mxrt::kSystemMemory = {
    allocateOrGrow, [](void *, void *data) { heap.release(data); }, nullptr};

extern "C" [[clang::no_builtin]] size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    ++length;
  return length;
}

/// The product of two 128-bit numbers, with which LLVM checks for overflow.
[[gnu::used]] static __uint128_t multiply(__uint128_t a,
                                          __uint128_t b) asm("__multi3");
[[clang::optnone]] static __uint128_t multiply(__uint128_t a, __uint128_t b) {
  uint64_t a0 = uint32_t(a), a1 = uint64_t(a) >> 32;
  uint64_t b0 = uint32_t(b), b1 = uint64_t(b) >> 32;
  uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  uint64_t high =
      a1 * b1 + (middle >> 32) + ((a0 * b1 + uint32_t(middle)) >> 32) +
      uint64_t(a >> 64) * uint64_t(b) + uint64_t(a) * uint64_t(b >> 64);
  return __uint128_t(high) << 64 | uint64_t(a) * uint64_t(b);
}

// The loader reads ports and tensors at these offsets.
static_assert(sizeof(mx_tensor) == 16 && offsetof(mx_port, shape) == 12 &&
              offsetof(mx_port, dim_names) == 16 &&
              offsetof(mx_port, default_value) == 20 &&
              offsetof(mx_timeline, delay) == 8);

// NOLINTBEGIN(misc-use-internal-linkage)
#define MX_EXPORT(name) [[clang::export_name(#name)]] auto name

namespace mxrt::exports {

MX_EXPORT(allocate)(size_t bytes) { return allocateOrGrow(nullptr, bytes, 0); }
MX_EXPORT(release)(void *data) { heap.release(data); }

/// Returns an input, an output or a state, or null past the last.
MX_EXPORT(getPort)(int kind, size_t index) {
  const mx_model &model = *mx_get_model();
  const mx_port *ports[] = {model.inputs, model.outputs, model.states};
  size_t counts[] = {model.input_count, model.output_count, model.state_count};
  return index < counts[kind] ? &ports[kind][index] : nullptr;
}

MX_EXPORT(getTimeline)(int kind, size_t index) {
  return (kind ? mx_get_output_timeline : mx_get_input_timeline)(mx_get_model(),
                                                                 index);
}

MX_EXPORT(getTypeName)(mx_type type) { return mx_get_type_name(type); }

MX_EXPORT(create)() {
  mx_context *context;
  mx_create_context(mx_get_model(), 1, &context);
  return context;
}

MX_EXPORT(destroy)(mx_context *context) { mx_destroy_context(context); }
MX_EXPORT(getError)(mx_context *context) { return mx_get_error(context); }

MX_EXPORT(call)(mx_context *context, bool ends, const mx_tensor *inputs,
                mx_tensor *outputs) {
  const mx_model &model = *context->model;
  return (ends ? mx_flush : mx_run)(context, inputs, model.input_count, outputs,
                                    model.output_count);
}

MX_EXPORT(reset)(mx_context *context) { mx_reset_state(context); }

MX_EXPORT(save)(mx_context *context, void *buffer, size_t capacity) {
  return mx_save_state(context, buffer, capacity);
}

MX_EXPORT(restore)(mx_context *context, const void *buffer, size_t bytes) {
  return mx_restore_state(context, buffer, bytes);
}

MX_EXPORT(setSeed)(mx_context *context, uint64_t seed) {
  return mx_set_seed(context, seed);
}

} // namespace mxrt::exports
// NOLINTEND(misc-use-internal-linkage)
