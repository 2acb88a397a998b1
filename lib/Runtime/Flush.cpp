//===- Flush.cpp - The end of a stream of chunks --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

using namespace mxrt;

namespace {
/// A tensor as `runs` runs of frames, each frame of `frameBytes`.
struct Runs {
  Runs(const mx_port &port, int64_t axis)
      : frames(port.shape[axis]), frameBytes(mx_get_type_bytes(port.type)) {
    for (int32_t dim = 0; dim < port.rank; ++dim)
      if (dim != axis)
        (dim < axis ? runs : frameBytes) *= port.shape[dim];
  }

  /// Copies the first `count` frames of each run.
  void copy(void *to, int64_t toFrames, const void *from, int64_t fromFrames,
            int64_t count) const {
    for (size_t run = 0; count > 0 && frameBytes && run < runs; ++run)
      __builtin_memcpy(static_cast<char *>(to) + run * toFrames * frameBytes,
                       static_cast<const char *>(from) +
                           run * fromFrames * frameBytes,
                       count * frameBytes);
  }

  int64_t frames;
  size_t runs = 1, frameBytes;
};

/// Runs the model on padded chunks until each output has given all its frames.
class Ending {
public:
  explicit Ending(Context &context)
      : context(context), model(*context.model),
        clock(context.getProgram().clock) {}

  mx_status run(const mx_tensor *inputs, size_t inputCount, mx_tensor *outputs);

private:
  mx_status allocate();
  mx_status takeInput(size_t index, const mx_tensor &given);
  mx_status sizeOutputs(const mx_tensor *outputs);
  mx_status takeOutputs(const mx_tensor *outputs, int64_t round);
  const int64_t *readClock() const {
    return static_cast<const int64_t *>(context.getState(clock).value.data);
  }

  Context &context;
  const mx_model &model;
  size_t clock;
  /// It holds `chunks`, `words` and then the chunks' elements.
  Scratch memory{context.memory};
  mx_tensor *chunks;
  int64_t *words;
  /// The word of the clock for the next port with a timeline.
  size_t nextWord = ClockLengths;
};
} // namespace

mx_status Ending::allocate() {
  size_t wordBytes = context.getState(clock).value.staticBytes;
  size_t tableBytes = roundToLines(model.input_count * sizeof(mx_tensor));
  size_t bytes = tableBytes + roundToLines(wordBytes), first = bytes;
  auto getChunkBytes = [&](size_t index) {
    return mx_get_input_timeline(&model, index)
               ? roundToLines(context.arguments[index].staticBytes)
               : 0;
  };
  for (size_t index = 0; index < model.input_count; ++index)
    bytes += getChunkBytes(index);
  auto *base = static_cast<char *>(memory.reserve(bytes));
  if (!base || !context.joined.allocate(context))
    return context.fail(MX_OUT_OF_MEMORY, "cannot allocate the last chunk");
  __builtin_memset(base, 0, bytes);
  chunks = reinterpret_cast<mx_tensor *>(base);
  words = reinterpret_cast<int64_t *>(base + tableBytes);
  for (size_t index = 0; index < model.input_count; ++index) {
    const mx_port &port = model.inputs[index];
    chunks[index] = {port.type, port.rank, port.shape, base + first};
    first += getChunkBytes(index);
  }
  if (context.isStateLive[clock])
    __builtin_memcpy(words, readClock(), ClockHasEnded * sizeof(int64_t));
  words[ClockHasEnded] = 1;
  return words[ClockAge] < 0 || words[ClockAge] > INT32_MAX
             ? context.fail(MX_INVALID_ARGUMENT,
                            "the stream's clock is damaged")
             : MX_OK;
}

mx_status Ending::takeInput(size_t index, const mx_tensor &given) {
  const mx_timeline *timeline = mx_get_input_timeline(&model, index);
  if (!timeline) {
    chunks[index] = given;
    return MX_OK;
  }
  mx_port port = model.inputs[index];
  Runs chunk(port, timeline->axis);
  int64_t frames = 0;
  if (given.type != MX_NONE) {
    View &pattern = context.joined.arguments[index];
    pattern.setShape(port.shape);
    pattern.shape[timeline->axis] = MX_DYNAMIC;
    port.shape = pattern.shape;
    if (context.check("input", port, given, pattern.bytes) != MX_OK)
      return context.status;
    frames = given.shape[timeline->axis];
  }
  if (frames > chunk.frames)
    return context.fail(MX_INVALID_ARGUMENT,
                        "input '%.400s' has %lld frames, but a chunk has %lld",
                        port.name, static_cast<long long>(frames),
                        static_cast<long long>(chunk.frames));
  chunk.copy(const_cast<void *>(chunks[index].data), chunk.frames, given.data,
             frames, frames);
  words[nextWord++] = words[ClockAge] * chunk.frames + frames;
  return MX_OK;
}

/// Makes room for the outputs, once the first round has told their lengths.
mx_status Ending::sizeOutputs(const mx_tensor *outputs) {
  for (size_t index = 0; index < model.output_count; ++index) {
    const mx_port &port = model.outputs[index];
    Result &whole = context.joined.results[index];
    whole.setShape(outputs[index].shape);
    if (const mx_timeline *timeline = mx_get_output_timeline(&model, index)) {
      int64_t left = readClock()[nextWord++];
      whole.shape[timeline->axis] = left > 0 ? left : 0;
    }
    // With room for the longest end at once, an arena is left with no holes.
    int64_t rounds = readClock()[ClockRounds],
            most = context.getProgram().flushCalls;
    whole.data = reserveFor(context, port, whole.back, whole.staticBytes,
                            rounds > most ? rounds : most);
    if (!whole.data)
      return context.status;
  }
  return MX_OK;
}

mx_status Ending::takeOutputs(const mx_tensor *outputs, int64_t round) {
  if (round == 0 && sizeOutputs(outputs) != MX_OK)
    return context.status;
  for (size_t index = 0; index < model.output_count; ++index) {
    Result &whole = context.joined.results[index];
    const mx_timeline *timeline = mx_get_output_timeline(&model, index);
    if (!timeline) {
      __builtin_memcpy(whole.back.data, outputs[index].data,
                       context.results[index].bytes);
      continue;
    }
    Runs chunk(model.outputs[index], timeline->axis);
    int64_t length = whole.shape[timeline->axis], first = round * chunk.frames;
    if (int64_t left = length - first; left > 0)
      chunk.copy(static_cast<char *>(whole.back.data) +
                     first * chunk.frameBytes,
                 length, outputs[index].data, chunk.frames,
                 left < chunk.frames ? left : chunk.frames);
  }
  return MX_OK;
}

mx_status Ending::run(const mx_tensor *inputs, size_t inputCount,
                      mx_tensor *outputs) {
  if (allocate() != MX_OK)
    return context.status;
  for (size_t index = 0; index < model.input_count; ++index)
    if (takeInput(index, index < inputCount ? inputs[index] : mx_tensor{}) !=
        MX_OK)
      return context.status;
  mx_tensor ended = {MX_INT64, 1, model.states[clock].shape, words};
  if (setState(&context, clock, &ended) != MX_OK)
    return context.status;

  // The model ignores what the later rounds find in the chunks.
  for (int64_t round = 0, rounds = 1; round < rounds; ++round) {
    if (mxrt::run(&context, chunks, model.input_count, outputs,
                  model.output_count, /*allocate=*/nullptr,
                  /*user=*/nullptr) != MX_OK ||
        takeOutputs(outputs, round) != MX_OK)
      return context.status;
    rounds = round ? rounds : readClock()[ClockRounds];
  }
  for (size_t index = 0; index < model.output_count; ++index) {
    Result &whole = context.joined.results[index];
    whole.flip();
    outputs[index].shape = whole.shape;
    outputs[index].data = whole.data;
  }
  return MX_OK;
}

mx_status mxrt::flush(mx_context *handle, const mx_tensor *inputs,
                      size_t inputCount, mx_tensor *outputs,
                      size_t outputCount) {
  Context &context = *static_cast<Context *>(handle);
  const mx_model &model = *context.model;
  if (!model.timelines)
    return context.fail(MX_INVALID_ARGUMENT,
                        "only a model compiled with --stream can be flushed");
  inputCount = inputs ? inputCount : 0;
  if (context.checkCounts(inputCount > model.input_count ? inputCount
                                                         : model.input_count,
                          outputs ? outputCount : 0) != MX_OK)
    return context.status;

  Scratch saved(context.memory);
  size_t bytes = saveState(handle, nullptr, 0);
  if (!saved.reserve(bytes))
    return context.fail(MX_OUT_OF_MEMORY,
                        "cannot allocate a copy of the state");
  saveState(handle, saved.data, bytes);
  mx_status status = Ending(context).run(inputs, inputCount, outputs);
  if (status == MX_OK)
    resetState(handle);
  else
    restoreState(handle, saved.data, bytes);
  return status;
}
