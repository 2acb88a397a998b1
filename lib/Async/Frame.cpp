//===- Frame.cpp - The tensors of one frame -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frame.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace mx::async;

static constexpr size_t kAlignment = 64;

Stages::Stages(const mx_model &model) : model(model) {
  if (const mx_partition *partition = model.partition;
      partition && partition->stage_count > 0) {
    stages.assign(partition->stages,
                  partition->stages + partition->stage_count);
    results = {partition->results, model.output_count};
  } else {
    ownNumbers.resize(model.input_count + model.output_count);
    std::iota(ownNumbers.begin(), ownNumbers.end(), 0);
    stages = {{model.name, &model, ownNumbers.data()}};
    results = std::span(ownNumbers).subspan(model.input_count);
  }
  firstValues = {model.input_count};
  for (const mx_stage &stage : stages)
    firstValues.push_back(firstValues.back() + stage.model->output_count);
}

Frame::Frame(const Stages &stages)
    : stages(stages), values(stages.firstValues.back()),
      arguments(values.size()), results(values.size()), storage(values.size()) {
  // With room for the shapes, storing a value cannot throw.
  auto next = storage.begin();
  auto makeRoom = [&](const mx_port *ports, size_t count) {
    for (const mx_port &port : std::span(ports, count))
      (next++)->shape.resize(port.rank);
  };
  makeRoom(stages.model.inputs, stages.model.input_count);
  for (const mx_stage &stage : stages.stages)
    makeRoom(stage.model->outputs, stage.model->output_count);
}

void *Frame::store(size_t value, const mx_tensor &tensor, size_t bytes) {
  Storage &room = storage[value];
  if (!room.data || bytes > room.capacity) {
    room.capacity = (bytes / kAlignment + 1) * kAlignment;
    room.data.reset(std::aligned_alloc(kAlignment, room.capacity));
  }
  std::copy_n(tensor.shape, tensor.rank, room.shape.begin());
  values[value] = {tensor.type, tensor.rank, room.shape.data(),
                   room.data.get()};
  return room.data.get();
}

static std::string describe(mx_type type, const int64_t *shape, int32_t rank,
                            bool isPort) {
  std::string text = mx_get_type_name(type) + std::string("[");
  for (int32_t dim = 0; dim < rank; ++dim) {
    text += dim ? ", " : "";
    text += isPort && shape[dim] < 0 ? "?" : std::to_string(shape[dim]);
  }
  return text + "]";
}

/// Returns what is wrong with `tensor`, or "" and its size. The stage would
/// find the same, but too late to refuse the frame and keep the stream.
static std::string findMistake(const mx_port &port, const mx_timeline *timeline,
                               const mx_tensor &tensor, size_t &bytes) {
  if (tensor.type == MX_NONE)
    return "is missing";
  if (tensor.rank != port.rank)
    return "has rank " + std::to_string(tensor.rank) + ", expected " +
           describe(port.type, port.shape, port.rank, /*isPort=*/true);
  if (tensor.rank > 0 && !tensor.shape)
    return "has no shape";
  int64_t size = mx_get_type_bytes(port.type);
  bool fits = tensor.type == port.type, overflows = false;
  for (int32_t dim = 0; dim < port.rank; ++dim) {
    int64_t given = tensor.shape[dim], wanted = port.shape[dim];
    fits &=
        given >= 0 && (wanted == MX_DYNAMIC || given == wanted ||
                       (timeline && dim == timeline->axis && given < wanted));
    overflows |= __builtin_mul_overflow(size, given, &size);
  }
  if (!fits)
    return "is " +
           describe(tensor.type, tensor.shape, tensor.rank, /*isPort=*/false) +
           ", expected " +
           describe(port.type, port.shape, port.rank, /*isPort=*/true);
  if (overflows)
    return "is larger than any memory";
  bytes = size;
  return bytes > 0 && !tensor.data ? "has no data" : "";
}

Failure Frame::setInputs(std::span<const mx_tensor> inputs) {
  std::span ports(stages.model.inputs, stages.model.input_count);
  if (inputs.size() > ports.size() ||
      !std::ranges::all_of(ports.subspan(inputs.size()),
                           &mx_port::default_value))
    return {MX_INVALID_ARGUMENT, "the frame has " +
                                     std::to_string(inputs.size()) +
                                     " inputs, expected " +
                                     std::to_string(stages.model.input_count)};
  isLast = false;
  for (size_t index = 0; index < ports.size(); ++index) {
    const mx_port &port = ports[index];
    auto refuse = [&](mx_status status, const std::string &mistake) {
      return Failure{status,
                     "input '" + std::string(port.name) + "' " + mistake};
    };
    if ((index >= inputs.size() || inputs[index].type == MX_NONE) &&
        port.default_value) {
      values[index] = *port.default_value;
      continue;
    }
    size_t bytes = 0;
    const mx_timeline *timeline = mx_get_input_timeline(&stages.model, index);
    if (std::string mistake = findMistake(port, timeline, inputs[index], bytes);
        !mistake.empty())
      return refuse(MX_INVALID_ARGUMENT, mistake);
    isLast |= timeline &&
              inputs[index].shape[timeline->axis] < port.shape[timeline->axis];
    void *copy = store(index, inputs[index], bytes);
    if (!copy)
      return refuse(MX_OUT_OF_MEMORY, "is too large to copy");
    if (bytes > 0)
      std::memcpy(copy, inputs[index].data, bytes);
  }
  return {};
}

Failure Frame::keep(size_t output, const mx_tensor &tensor) {
  size_t bytes = mx_count_elements(&tensor) * mx_get_type_bytes(tensor.type);
  void *copy = store(stages.model.input_count + output, tensor, bytes);
  if (!copy)
    return {MX_OUT_OF_MEMORY, "an output is too large to copy"};
  std::memcpy(copy, tensor.data, bytes);
  return {};
}

Failure Frame::run(size_t stage, mx_context *context) {
  const mx_model &model = *context->model;
  if (isLast) {
    if (mx_status status = mx_flush(context, values.data(), model.input_count,
                                    results.data(), model.output_count))
      return {status, mx_get_error(context)};
    for (size_t index = 0; index < model.output_count; ++index)
      if (Failure cause = keep(index, results[index]))
        return cause;
    return {};
  }
  for (size_t index = 0; index < model.input_count; ++index)
    arguments[index] = values[stages.stages[stage].sources[index]];
  firstResult = stages.firstValues[stage];
  mx_status status = mx_run_into(
      context, arguments.data(), model.input_count, results.data(),
      model.output_count,
      [](void *user, size_t index, const mx_tensor *output, size_t bytes) {
        auto &frame = *static_cast<Frame *>(user);
        return frame.store(frame.firstResult + index, *output, bytes);
      },
      this);
  for (size_t index = 0; status == MX_OK && index < model.output_count; ++index)
    values[firstResult + index].rank = results[index].rank;
  return {status, status == MX_OK ? "" : mx_get_error(context)};
}

void Frame::getOutputs(std::span<mx_tensor> outputs) const {
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = values[stages.results[index]];
    // Between stages, integers do not say whether they are unsigned.
    outputs[index].type = stages.model.outputs[index].type;
  }
}
