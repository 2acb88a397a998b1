//===- Batch.cpp - Many streams in one call -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

using namespace mxrt;

/// The most streams that run together. More would gain nothing on the weights,
/// and would push the workspace out of the cache.
static constexpr size_t kMaxGroup = 96;

namespace {
/// A call of `mx_run_streams`. It runs groups of neighbouring streams whose
/// states have like shapes. Each stream's next state waits in its back buffers
/// until all have succeeded.
class Batch {
public:
  Batch(Context &context, mx_context *const *streams, size_t count,
        const mx_tensor *inputs, size_t inputCount)
      : context(context), model(*context.model), tables(context.batch),
        streams(streams), count(count), inputs(inputs), inputCount(inputCount) {
  }

  mx_status run(mx_tensor *outputs);

private:
  Context &getStream(size_t index) const {
    return *static_cast<Context *>(streams[index]);
  }
  bool isGiven(size_t input) const {
    return input < inputCount && inputs[input].type != MX_NONE;
  }

  mx_status checkStreams();
  mx_status bindInput(size_t index);
  mx_status prepare(size_t stream);
  bool isLike(const Context &one, const Context &other) const;
  mx_status gather(size_t members);
  mx_status scatter(size_t members);
  mx_status runGroup(size_t members);
  mx_status blame(size_t stream, const Context &source);
  static void *placeOutput(void *user, size_t index, const mx_tensor *output,
                           size_t bytes);

  Context &context;
  const mx_model &model;
  Tables &tables;
  mx_context *const *streams;
  size_t count;
  const mx_tensor *inputs;
  size_t inputCount;
  /// The first stream of the group.
  size_t first = 0;
  /// A copy of each default for each stream of a group.
  Scratch defaults{context.memory};
  /// The output that was not of one shape for all streams, or null.
  const char *unevenOutput = nullptr;
};
} // namespace

mx_status Batch::checkStreams() {
  size_t listed = 0;
  while (listed < count && streams[listed] &&
         streams[listed]->model == &model && !getStream(listed).isListed)
    getStream(listed++).isListed = true;
  for (size_t index = 0; index < listed; ++index)
    getStream(index).isListed = false;
  if (listed == count)
    return MX_OK;
  return context.fail(MX_INVALID_ARGUMENT, "stream %zu %s", listed,
                      streams[listed] && streams[listed]->model == &model
                          ? "is listed twice"
                          : "is not a context of this model");
}

/// Gives an argument the shape and the size of one stream's input.
mx_status Batch::bindInput(size_t index) {
  const mx_port &port = model.inputs[index];
  if (!isGiven(index) && !port.default_value)
    return context.fail(MX_INVALID_ARGUMENT, "input '%.400s' is missing",
                        port.name);
  View &view = tables.arguments[index];
  mx_tensor one = isGiven(index) ? inputs[index] : *port.default_value;
  if (isGiven(index)) {
    if (one.rank != port.rank + 1 || !one.shape ||
        one.shape[0] != int64_t(count))
      return context.fail(MX_INVALID_ARGUMENT,
                          "input '%.400s' needs a new first dimension of %zu, "
                          "for the streams, before the %d of its own",
                          port.name, count, port.rank);
    --one.rank;
    ++one.shape;
    one.data = count ? one.data : &context;
  }
  if (context.check("one stream's input", port, one, view.bytes) != MX_OK)
    return context.status;
  view.setShape(one.shape);
  return MX_OK;
}

/// Puts the number of a stream before the reason that `source` has.
mx_status Batch::blame(size_t stream, const Context &source) {
  char reason[sizeof(source.message)];
  __builtin_memcpy(reason, source.message, sizeof(reason));
  return context.fail(source.status, "stream %zu: %s", stream,
                      source.error == source.message ? reason : source.error);
}

mx_status Batch::prepare(size_t stream) {
  Context &owner = getStream(stream);
  for (size_t index = 0; index < model.state_count; ++index)
    if (!owner.isStateLive[index] &&
        initializeState(owner, index, tables.arguments) != MX_OK)
      return blame(stream, owner);
  return MX_OK;
}

static bool haveOneShape(const int64_t *one, const int64_t *other,
                         int32_t rank) {
  for (int32_t dim = 0; dim < rank; ++dim)
    if (one[dim] != other[dim])
      return false;
  return true;
}

bool Batch::isLike(const Context &one, const Context &other) const {
  for (size_t index = 0; index < model.state_count; ++index) {
    State a = one.getState(index), b = other.getState(index);
    if ((!a.value.staticBytes &&
         !haveOneShape(a.value.shape, b.value.shape, a.port.rank)) ||
        (context.getProgram().givenCount && a.isLive != b.isLive))
      return false;
  }
  return true;
}

mx_status Batch::gather(size_t members) {
  size_t defaultBytes = 0;
  for (size_t index = 0; index < model.input_count; ++index)
    if (!isGiven(index))
      defaultBytes += roundToLines(members * tables.arguments[index].bytes);
  auto *next = static_cast<char *>(defaultBytes ? defaults.reserve(defaultBytes)
                                                : nullptr);
  if (defaultBytes && !next)
    return context.fail(MX_OUT_OF_MEMORY, "cannot allocate the defaults");
  for (size_t index = 0; index < model.input_count; ++index) {
    View &view = tables.arguments[index];
    if (isGiven(index)) {
      view.data = view.bytes ? static_cast<const char *>(inputs[index].data) +
                                   first * view.bytes
                             : static_cast<const void *>(&context);
      continue;
    }
    view.data = next;
    for (size_t member = 0; member < members; ++member)
      __builtin_memcpy(next + member * view.bytes,
                       model.inputs[index].default_value->data, view.bytes);
    next += roundToLines(members * view.bytes);
  }

  for (size_t index = 0; index < model.state_count; ++index) {
    State leader = getStream(first).getState(index);
    View &view = tables.arguments[model.input_count + index];
    view.bytes = leader.value.bytes;
    view.setShape(leader.value.shape);
    auto *all = static_cast<char *>(reserveFor(
        context, leader.port, tables.results[model.output_count + index].front,
        view.bytes, members));
    if (!all)
      return context.status;
    view.data = all;
    for (size_t member = 0; member < members; ++member)
      __builtin_memcpy(all + member * view.bytes,
                       getStream(first + member).getState(index).value.data,
                       view.bytes);
  }
  return MX_OK;
}

mx_status Batch::scatter(size_t members) {
  for (size_t index = 0; index < model.state_count; ++index) {
    const Result &all = tables.results[model.output_count + index];
    for (size_t member = 0; member < members; ++member) {
      State state = getStream(first + member).getState(index);
      void *data = reserveFor(context, state.port, state.next.back, all.bytes);
      if (!data)
        return context.status;
      __builtin_memcpy(data,
                       static_cast<const char *>(all.data) + member * all.bytes,
                       all.bytes);
      state.next.bytes = all.bytes;
      state.next.setShape(all.shape);
    }
  }
  return MX_OK;
}

/// Gives a group its part of an output, whose shape the first group decides.
void *Batch::placeOutput(void *user, size_t index, const mx_tensor *output,
                         size_t bytes) {
  Batch &self = *static_cast<Batch *>(user);
  const mx_port &port = self.model.outputs[index];
  Result &whole = self.context.joined.results[index];
  if (self.first == 0) {
    whole.setShape(output->shape);
    whole.data = reserveFor(self.context, port, whole.back, bytes, self.count);
  }
  if (haveOneShape(whole.shape, output->shape, port.rank))
    return whole.data
               ? static_cast<char *>(whole.back.data) + self.first * bytes
               : nullptr;
  self.unevenOutput = port.name;
  return nullptr;
}

mx_status Batch::runGroup(size_t members) {
  if (gather(members) != MX_OK)
    return context.status;
  uint64_t size = members;
  for (size_t index = 0; index < model.input_count; ++index)
    size = size * 31 + tables.arguments[index].bytes;

  Tables own = context;
  static_cast<Tables &>(context) = tables;
  bindPresences(context, inputs, inputCount, getStream(first).isStateLive);
  context.streamCount = members;
  context.allocator = placeOutput;
  context.user = this;
  mx_status status = context.invoke(size);
  context.streamCount = 1;
  static_cast<Tables &>(context) = own;

  if (unevenOutput)
    return context.fail(MX_INVALID_ARGUMENT,
                        "output '%.400s' has another shape than for stream 0",
                        unevenOutput);
  return status == MX_OK ? scatter(members) : status;
}

mx_status Batch::run(mx_tensor *outputs) {
  if (checkStreams() != MX_OK)
    return context.status;
  if (!tables.allocate(context) || !context.joined.allocate(context))
    return context.fail(MX_OUT_OF_MEMORY, "cannot allocate a batch");
  for (size_t index = 0; index < model.input_count; ++index)
    if (bindInput(index) != MX_OK)
      return context.status;
  for (size_t stream = 0; stream < count; ++stream)
    if (prepare(stream) != MX_OK)
      return context.status;

  size_t groups = (count + kMaxGroup - 1) / kMaxGroup;
  size_t most = count ? (count + groups - 1) / groups : 0;
  while (first < count) {
    size_t members = 1;
    while (members < most && first + members < count &&
           isLike(getStream(first), getStream(first + members)))
      ++members;
    if (runGroup(members) == MX_OK)
      first += members;
    else if (members == 1)
      return blame(first, context);
    else
      most = 1; // One at a time, the stream that fails will show.
  }

  for (size_t stream = 0; stream < count; ++stream)
    for (size_t index = 0; index < model.state_count; ++index)
      getStream(stream).getState(index).commit();
  for (size_t index = 0; index < model.output_count; ++index) {
    Result &whole = context.joined.results[index];
    whole.flip();
    whole.shape[-1] = count;
    if (const mx_port &port = model.outputs[index]; !count)
      for (int32_t dim = 0; dim < port.rank; ++dim)
        whole.shape[dim] = port.shape[dim] < 0 ? 0 : port.shape[dim];
    outputs[index] = {model.outputs[index].type, model.outputs[index].rank + 1,
                      whole.shape - 1, whole.data};
  }
  return MX_OK;
}

mx_status mxrt::runStreams(mx_context *handle, mx_context *const *streams,
                           size_t streamCount, const mx_tensor *inputs,
                           size_t inputCount, mx_tensor *outputs,
                           size_t outputCount) {
  Context &context = *static_cast<Context *>(handle);
  if (!context.model->batches_streams)
    return context.fail(MX_INVALID_ARGUMENT,
                        "the model was not compiled with --batch-streams");
  if (!streams && streamCount)
    return context.fail(MX_INVALID_ARGUMENT, "the list of streams is null");
  inputCount = inputs ? inputCount : 0;
  if (context.checkCounts(inputCount, outputs ? outputCount : 0) != MX_OK)
    return context.status;
  return Batch(context, streams, streamCount, inputs, inputCount).run(outputs);
}
