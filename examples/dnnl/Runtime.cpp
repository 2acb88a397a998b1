//===- Runtime.cpp - The table that runs programs on oneDNN ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Leader.h"
#include "Primitives.h"
#include "mx/Runtime/Device.h"

#include <cstdio>

using namespace mx_dnnl;

// oneDNN takes its number of threads from OpenMP.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int threads);
// NOLINTEND(readability-identifier-naming)

/// Fills a dense tensor from one that has `strides` along its dimensions, and
/// returns its end.
static float *broadcast(float *to, const float *from,
                        std::span<const int64_t> shape,
                        const int64_t *strides) {
  if (shape.empty())
    *to++ = *from;
  for (int64_t index = 0; !shape.empty() && index < shape[0]; ++index)
    to = broadcast(to, from + index * *strides, shape.subspan(1), strides + 1);
  return to;
}

namespace {

/// Sets the threads that oneDNN uses on this one's behalf, for a scope.
class ThreadCount {
public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount &) = delete;
  ~ThreadCount() { omp_set_num_threads(previous); }

private:
  int previous = omp_get_max_threads();
};

/// One stage of one stream.
class Instance {
public:
  explicit Instance(const Header &header)
      : instructions(reinterpret_cast<const Instruction *>(&header + 1),
                     header.instructionCount),
        results(reinterpret_cast<const ValueId *>(instructions.data() +
                                                  instructions.size()),
                header.resultCount),
        weights(reinterpret_cast<const float *>(
            reinterpret_cast<const char *>(&header) + header.weightsOffset)),
        steps(instructions.size()) {
    size_t count = header.inputCount;
    for (const Instruction &instruction : instructions)
      count += instruction.getResultCount();
    values.resize(count);
    storage.resize(count);
  }

  Instance(const Instance &) = delete;
  ~Instance() { forgetDeadLeader(); }

  bool run(const mx_device_call &call) {
    ValueId next = 0;
    for (const mx_tensor &input : std::span(call.inputs, call.input_count)) {
      values[next].shape.assign(input.shape, input.shape + input.rank);
      values[next++].data =
          static_cast<float *>(const_cast<void *>(input.data));
    }
    withThreads(call.threads, [&] {
      for (size_t index = 0; index < steps.size(); ++index) {
        execute(instructions[index], steps[index], next);
        next += instructions[index].getResultCount();
      }
    });
    for (size_t index = 0; index < results.size(); ++index) {
      const Tensor &result = values[results[index]];
      void *data = call.allocate(&call, index, result.shape.data());
      if (!data)
        return false;
      std::copy_n(result.data, countElements(result.shape),
                  static_cast<float *>(data));
    }
    return true;
  }

private:
  /// What an instruction keeps from one call to the next.
  struct Step {
    Primitive primitive;
    /// The sizes that the primitive was prepared for.
    Shape prepared;
    /// The first state of a recurrence that is given none.
    Tensor zeros;
    std::vector<float> zeroStorage;
  };

  void forgetDeadLeader() {
    if (leader && !leader->isAlive())
      std::ignore = leader.release();
  }

  void withThreads(int threads, auto work) {
    auto job = [&] {
      ThreadCount count(threads);
      work();
    };
    if (threads == 1)
      return job();
    forgetDeadLeader();
    if (!leader)
      leader = std::make_unique<Leader>();
    leader->run(job);
  }

  int64_t evaluate(const Size &size) const {
    if (size.value == kNone)
      return size.constant;
    const Tensor &source = values[size.value];
    if (size.count == 0)
      return *reinterpret_cast<const int64_t *>(source.data);
    return countElements(
        std::span(source.shape).subspan(size.first, size.count));
  }

  void allocate(ValueId id) {
    int64_t count = 1;
    for (int64_t size : values[id].shape)
      if (size < 0 || __builtin_mul_overflow(count, size, &count))
        throw std::bad_alloc();
    storage[id].resize(count);
    values[id].data = storage[id].data();
  }

  void execute(const Instruction &instruction, Step &step, ValueId id) {
    Tensor &result = values[id];
    Call call{instruction, {}, &result};
    std::ranges::transform(instruction.operands, call.operands, [&](ValueId v) {
      return v == kNone ? nullptr : &values[v];
    });
    result.shape.clear();
    for (const Size &size : std::span(instruction.shape, instruction.rank))
      result.shape.push_back(evaluate(size));

    switch (instruction.opcode) {
    case Opcode::Constant:
      result.data = const_cast<float *>(weights + instruction.offset);
      return;
    case Opcode::Reshape:
      if (countElements(result.shape) != countElements(call.operands[0]->shape))
        throw std::invalid_argument("a reshape changes the number of elements");
      result.data = call.operands[0]->data;
      return;
    case Opcode::Broadcast:
      return initialize(call, id);
    case Opcode::Product:
      initialize(call, id);
      launch(call, step, prepareProduct);
      // oneDNN's own Relu would turn a NaN into 0.
      if (instruction.activation == Activation::Relu)
        for (float &element : storage[id])
          element = element < 0 ? 0 : element;
      return;
    case Opcode::Convolution:
      initialize(call, id);
      return launch(call, step, prepareConvolution);
    default:
      return recur(call, step, id);
    }
  }

  void initialize(const Call &call, ValueId id) {
    const Tensor &source = *call.operands[2];
    int64_t strides[kMaxRank] = {}, stride = 1;
    for (size_t dim = source.shape.size(); dim-- > 0;
         stride *= source.shape[dim]) {
      int32_t loop = call.instruction.loops[2][dim];
      if (loop == kNone)
        continue;
      if (source.shape[dim] != values[id].shape[loop])
        throw std::invalid_argument("the sizes of a broadcast do not agree");
      strides[loop] += stride;
    }
    allocate(id);
    broadcast(values[id].data, source.data, values[id].shape, strides);
  }

  void recur(Call &call, Step &step, ValueId id) {
    const Shape &input = call.operands[0]->shape,
                &gates = call.operands[1]->shape;
    int64_t length = input.size() == 3 ? input[0] : 1;
    step.zeros.shape = {input[input.size() - 2], gates[1]};
    values[id].shape = {length, step.zeros.shape[0], gates[1]};
    allocate(id);
    step.zeroStorage.resize(countElements(step.zeros.shape));
    step.zeros.data = step.zeroStorage.data();
    for (int index : {1, 2}) {
      const Tensor *&state = call.operands[3 + index];
      state = state ? state : &step.zeros;
      if (state->shape != step.zeros.shape || input.back() != gates[2])
        throw std::invalid_argument("the sizes of a recurrence do not agree");
      // With no steps, this is the last state too.
      values[id + index].shape = state->shape;
      allocate(id + index);
      std::copy_n(state->data, storage[id + index].size(),
                  values[id + index].data);
    }
    launch(call, step, prepareRecurrence);
  }

  void launch(const Call &call, Step &step, decltype(&prepareProduct) prepare) {
    if (countElements(call.results->shape) == 0)
      return;
    sizes = call.results->shape;
    for (const Tensor *operand : std::span(call.operands, 2))
      sizes.insert(sizes.end(), operand->shape.begin(), operand->shape.end());
    if (sizes != step.prepared) {
      step.prepared.clear();
      prepare(step.primitive, call, stream);
      step.prepared = sizes;
    }
    step.primitive.run(stream);
  }

  std::span<const Instruction> instructions;
  std::span<const ValueId> results;
  const float *weights;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::vector<Step> steps;
  std::vector<Tensor> values;
  std::vector<std::vector<float>> storage;
  Shape sizes;
  std::unique_ptr<Leader> leader;
};

} // namespace

/// No exception may leave a function of the table.
static mx_status guard(char *error, auto work) {
  try {
    return work();
  } catch (const std::exception &exception) {
    std::snprintf(error, MX_DEVICE_ERROR_BYTES, "%s", exception.what());
    return MX_MODEL_ERROR;
  }
}

static mx_status load(const void *program, size_t, void **instance,
                      char *error) {
  return guard(error, [&] {
    *instance = new Instance(*static_cast<const Header *>(program));
    return MX_OK;
  });
}

static mx_status run(void *instance, const mx_device_call *call, char *error) {
  return guard(error, [&] {
    return static_cast<Instance *>(instance)->run(*call) ? MX_OK
                                                         : MX_OUT_OF_MEMORY;
  });
}

static void unload(void *instance) { delete static_cast<Instance *>(instance); }

extern "C" const mx_device mx_dnnl_device = {MX_DEVICE_VERSION, load, run,
                                             unload};
