//===- Dispatcher.cpp - Running a partitioned model -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Only a model compiled for a device refers to this, and so keeps it.

#include "Context.h"
#include "mx/Runtime/Schedule.h"

using namespace mxrt;

namespace {

/// The dispatcher's slot. Its arrays follow it.
struct Dispatcher : mx_device_call {
  static Buffer &getSlot(Context &context) {
    return context.slots[*context.getProgram().slotCount - 1];
  }
  static Dispatcher *find(Context &context) {
    return static_cast<Dispatcher *>(getSlot(context).data);
  }
  static Dispatcher *create(Context &context, const Schedule &schedule);

  bool run();
  void bindArguments();
  bool runOnDevice(void *&instance);
  bool move(const Packing &packing, bool intoState);
  /// Gives a value its shape and its memory, or records a failure.
  void *define(int64_t value, const int64_t *shape);
  void setShape(int64_t value, int64_t dim, int64_t size) {
    const_cast<int64_t *>(tensors[value].shape)[dim] = size;
  }

  Context *context;
  const Schedule *schedule;
  const Step *step;
  /// One per value, and room for the inputs of any step.
  mx_tensor *tensors, *stepInputs;
  /// One per step.
  void **instances;
};

} // namespace

Dispatcher *Dispatcher::create(Context &context, const Schedule &schedule) {
  int64_t values = schedule.values.size, words = schedule.steps.size;
  for (const Value &value : schedule.values)
    words += value.shape.size;
  size_t bytes = sizeof(Dispatcher) + 2 * values * sizeof(mx_tensor) +
                 words * sizeof(int64_t);
  void *memory =
      mxrt_reserve(&context, *context.getProgram().slotCount - 1, bytes);
  if (!memory)
    return nullptr;

  auto *self = static_cast<Dispatcher *>(__builtin_memset(memory, 0, bytes));
  self->context = &context;
  self->schedule = &schedule;
  self->tensors = reinterpret_cast<mx_tensor *>(self + 1);
  self->inputs = self->stepInputs = self->tensors + values;
  self->instances = reinterpret_cast<void **>(self->stepInputs + values);
  auto *sizes =
      reinterpret_cast<int64_t *>(self->instances + schedule.steps.size);
  mx_tensor *tensor = self->tensors;
  for (const Value &value : schedule.values) {
    *tensor++ = {mx_type(value.type), int32_t(value.shape.size), sizes,
                 nullptr};
    sizes += value.shape.size;
  }
  self->threads = context.pool.getThreads();
  self->allocate = [](const mx_device_call *call, size_t index,
                      const int64_t *shape) {
    Context *context = static_cast<const Dispatcher *>(call)->context;
    if (index < size_t(find(*context)->step->outputs.size))
      return mxrt_step_output(context, index, shape);
    context->fail(MX_MODEL_ERROR, "a device asked for a result too many");
    return static_cast<void *>(nullptr);
  };
  return self;
}

void *Dispatcher::define(int64_t value, const int64_t *shape) {
  const Value &description = schedule->values[value];
  mx_tensor &tensor = tensors[value];
  mx_port port = {step ? step->name : "", tensor.type, tensor.rank,
                  description.shape.data, nullptr,     nullptr};
  size_t bytes = 0;
  if (context->checkShape("a result of", port,
                          {tensor.type, tensor.rank, shape, nullptr},
                          bytes) != MX_OK) {
    context->status = MX_MODEL_ERROR;
    return nullptr;
  }
  for (int32_t dim = 0; dim < tensor.rank; ++dim)
    setShape(value, dim, shape[dim]);
  void *data = description.result >= 0
                   ? mxrt_output(context, description.result, shape)
                   : mxrt_reserve(context, description.slot, bytes);
  tensor.data = data;
  return data;
}

void Dispatcher::bindArguments() {
  for (int64_t index = 0; index < schedule->argumentCount; ++index) {
    tensors[index].data = mxrt_input_data(context, index);
    for (int32_t dim = 0; dim < tensors[index].rank; ++dim)
      setShape(index, dim, mxrt_input_dim(context, index, dim));
  }
}

/// Copies between a dense piece and its window, and returns the piece's end.
template <typename Element>
static Element *copyWindow(Element *piece, Element *state, int32_t rank,
                           const int64_t *shape, const int64_t *strides,
                           bool intoState) {
  int64_t size = rank ? *shape : 1, stride = rank ? *strides : 0;
  for (int64_t index = 0; index < size; ++index, state += stride) {
    if (rank > 1)
      piece =
          copyWindow(piece, state, rank - 1, shape + 1, strides + 1, intoState);
    else if (intoState)
      *state = *piece++;
    else
      *piece++ = *state;
  }
  return piece;
}

bool Dispatcher::move(const Packing &packing, bool intoState) {
  auto defineStatic = [&](int64_t value) {
    return define(value, schedule->values[value].shape.data);
  };
  if (intoState && !defineStatic(packing.state))
    return false;
  for (const Window &window : packing.windows) {
    if (!intoState && !defineStatic(window.piece))
      return false;
    const mx_tensor &piece = tensors[window.piece];
    auto copyAs = [&]<typename Element>(Element) {
      auto getElements = [](const mx_tensor &tensor) {
        return static_cast<Element *>(const_cast<void *>(tensor.data));
      };
      if (mx_get_type_bytes(piece.type) == sizeof(Element))
        copyWindow(getElements(piece),
                   getElements(tensors[packing.state]) + window.offset,
                   piece.rank, piece.shape, window.strides, intoState);
    };
    copyAs(uint8_t());
    copyAs(uint16_t());
    copyAs(uint32_t());
    copyAs(uint64_t());
  }
  return true;
}

bool Dispatcher::runOnDevice(void *&instance) {
  const mx_device &device = *step->device;
  if (device.version < 1) {
    context->fail(MX_MODEL_ERROR, "%.400s: the device's table has no version",
                  step->name);
    return false;
  }
  input_count = 0;
  for (int64_t value : step->inputs)
    stepInputs[input_count++] = tensors[value];
  for (int64_t value : step->outputs)
    tensors[value].data = nullptr;

  char error[MX_DEVICE_ERROR_BYTES];
  error[0] = 0;
  mx_status status = MX_OK;
  if (void *loaded = nullptr; !instance) {
    status =
        device.load(step->program.data, step->program.size, &loaded, error);
    // The dispatcher's own address stands for an instance that is null.
    if (status == MX_OK)
      instance = loaded ? loaded : this;
  }
  if (step->site >= 0)
    mxrt_profile_begin(context);
  context->status = MX_OK;
  if (status == MX_OK)
    status = device.run(instance == this ? nullptr : instance, this, error);
  if (step->site >= 0)
    mxrt_profile_end(context, step->site, step->name, /*flops=*/0);

  if (context->status == MX_OK && status != MX_OK)
    context->fail(status, "%.400s: %.511s", step->name, error);
  for (int64_t value : step->outputs)
    if (context->status == MX_OK && !tensors[value].data)
      context->fail(MX_MODEL_ERROR, "%.400s: the device left out a result",
                    step->name);
  return context->status == MX_OK;
}

bool Dispatcher::run() {
  bindArguments();
  for (const Packing &packing : schedule->unpacked)
    if (!move(packing, /*intoState=*/false))
      return false;
  for (int64_t index = 0; index < schedule->steps.size; ++index) {
    step = &schedule->steps[index];
    if (step->main ? step->main(context) != 0 : !runOnDevice(instances[index]))
      return false;
  }
  for (const Packing &packing : schedule->packed)
    if (!move(packing, /*intoState=*/true))
      return false;

  // What is left is arguments that are returned, and values returned twice.
  for (int64_t index = 0; index < schedule->results.size; ++index) {
    int64_t value = schedule->results[index];
    if (schedule->values[value].result == index)
      continue;
    const mx_tensor &tensor = tensors[value];
    void *data = mxrt_output(context, index, tensor.shape);
    if (!data)
      return false;
    __builtin_memcpy(data, tensor.data,
                     mx_count_elements(&tensor) *
                         mx_get_type_bytes(tensor.type));
  }
  return true;
}

int32_t mxrt_dispatch(mxrt_frame *frame, const Schedule *schedule) {
  Dispatcher *dispatcher = Dispatcher::find(*frame);
  if (!dispatcher)
    dispatcher = Dispatcher::create(*frame, *schedule);
  return !dispatcher || !dispatcher->run();
}

void mxrt_unload(mxrt_frame *frame, const Schedule *schedule) {
  Dispatcher *dispatcher = frame->slots ? Dispatcher::find(*frame) : nullptr;
  for (int64_t index = 0; dispatcher && index < schedule->steps.size; ++index)
    if (void *instance = dispatcher->instances[index])
      schedule->steps[index].device->unload(instance == dispatcher ? nullptr
                                                                   : instance);
}

static const mx_tensor &getStepInput(mxrt_frame *frame, int64_t index) {
  Dispatcher &dispatcher = *Dispatcher::find(*frame);
  return dispatcher.tensors[dispatcher.step->inputs[index]];
}

const void *mxrt_step_input_data(mxrt_frame *frame, int64_t index) {
  return getStepInput(frame, index).data;
}

int64_t mxrt_step_input_dim(mxrt_frame *frame, int64_t index, int64_t dim) {
  return getStepInput(frame, index).shape[dim];
}

void *mxrt_step_output(mxrt_frame *frame, int64_t index, const int64_t *shape) {
  Dispatcher &dispatcher = *Dispatcher::find(*frame);
  return dispatcher.define(dispatcher.step->outputs[index], shape);
}
