//===- Batch.cpp - Frames that run in one call ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

#include <algorithm>

using namespace mx::async;

static mx_context *createContext(const mx_model &model, int32_t threads) {
  mx_context *context = nullptr;
  mx_create_context(&model, threads, &context);
  return context;
}

Batch::Batch(const mx_model &model, int32_t threads)
    : model(model), context(createContext(model, threads), &mx_destroy_context),
      inputs(model.input_count), outputs(model.output_count),
      shapes(model.input_count), elements(model.input_count) {}

void Batch::clear() {
  frames.clear();
  streams.clear();
}

static std::span<const int64_t> getShape(const mx_tensor &tensor) {
  return {tensor.shape, size_t(tensor.rank)};
}

static size_t getBytes(const mx_tensor &tensor) {
  return mx_count_elements(&tensor) * mx_get_type_bytes(tensor.type);
}

bool Batch::isDefault(const Frame &frame, size_t input) const {
  const mx_tensor *fallback = model.inputs[input].default_value;
  return fallback && frame.values[input].data == fallback->data;
}

bool Batch::add(Frame &frame, mx_context *stream) {
  if (frame.isLast)
    return false;
  for (size_t index = 0; !frames.empty() && index < model.input_count; ++index)
    if (isDefault(frame, index) != isDefault(*frames.front(), index) ||
        !std::ranges::equal(getShape(frame.values[index]),
                            getShape(frames.front()->values[index])))
      return false;
  frames.push_back(&frame);
  streams.push_back(stream);
  return true;
}

bool Batch::run() try {
  for (size_t index = 0; index < model.input_count; ++index) {
    inputs[index] = {};
    if (isDefault(*frames.front(), index))
      continue;
    const mx_tensor &first = frames.front()->values[index];
    shapes[index].assign(1, frames.size());
    std::ranges::copy(getShape(first), std::back_inserter(shapes[index]));
    std::vector<std::byte> &all = elements[index];
    all.clear();
    for (const Frame *frame : frames) {
      auto *data = static_cast<const std::byte *>(frame->values[index].data);
      all.insert(all.end(), data, data + getBytes(first));
    }
    inputs[index] = {first.type, first.rank + 1, shapes[index].data(),
                     all.data()};
  }
  return context && mx_run_streams(context.get(), streams.data(),
                                   streams.size(), inputs.data(), inputs.size(),
                                   outputs.data(), outputs.size()) == MX_OK;
} catch (const std::bad_alloc &) {
  return false;
}

Failure Batch::deliver(size_t position) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    const mx_tensor &all = outputs[index];
    mx_tensor one = {all.type, all.rank - 1, all.shape + 1};
    one.data =
        static_cast<const std::byte *>(all.data) + position * getBytes(one);
    if (Failure cause = frames[position]->keep(index, one))
      return cause;
  }
  return {};
}
