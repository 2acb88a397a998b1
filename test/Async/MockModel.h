//===- MockModel.h - A model of three stages, without the compiler -*- C++
//-*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TEST_ASYNC_MOCKMODEL_H
#define MX_TEST_ASYNC_MOCKMODEL_H

#include "mx/Runtime/Model.h"

namespace mock {

/// An input on which the second stage fails.
inline constexpr int64_t kPoison = -2;
inline constexpr int kStages = 3;

/// Each stage hashes its input into its state and outputs that, so a result
/// depends on every earlier frame and on their order.
struct Reference {
  static int64_t mix(int64_t &state, int64_t input) {
    return state = (uint64_t(state) * 1000003 + input + 1) >> 1;
  }
  int64_t operator()(int64_t value) {
    for (int64_t &state : states)
      value = mix(state, value);
    return value;
  }
  int64_t states[kStages] = {};
};

struct Context : mx_context {
  int64_t state = 0;
};

inline mx_status run(mx_context *context, const mx_tensor *inputs, size_t,
                     mx_tensor *outputs, size_t, mx_allocator allocate,
                     void *user) {
  int64_t input = *static_cast<const int64_t *>(inputs->data);
  if (input == kPoison + 1)
    return MX_MODEL_ERROR;
  int64_t &state = static_cast<Context *>(context)->state;
  *outputs = *inputs;
  *static_cast<int64_t *>(allocate(user, 0, outputs, sizeof input)) =
      input == kPoison ? kPoison + 1 : Reference::mix(state, input);
  return MX_OK;
}

inline constexpr mx_functions kFunctions = {
    [](const mx_model *model, int32_t, mx_context **context) {
      *context = new Context{{model}};
      return MX_OK;
    },
    [](mx_context *context) { delete static_cast<Context *>(context); },
    [](const mx_context *) { return "poisoned"; }, run};

constexpr mx_model makeModel(const mx_port *port,
                             const mx_partition *partition) {
  return {.version = MX_INTERFACE_VERSION,
          .functions = &kFunctions,
          .name = "mock",
          .inputs = port,
          .input_count = 1,
          .outputs = port,
          .output_count = 1,
          .partition = partition};
}

inline constexpr mx_port kPort = {"x", MX_INT64};
inline constexpr mx_model kStage = makeModel(&kPort, nullptr);
inline constexpr int64_t kValues[] = {0, 1, 2, 3};
inline constexpr mx_stage kChain[] = {{"a", &kStage, &kValues[0]},
                                      {"b", &kStage, &kValues[1]},
                                      {"c", &kStage, &kValues[2]}};
inline constexpr mx_partition kPartition = {"{}", /*max_streams=*/8, kChain,
                                            kStages, &kValues[3]};
inline constexpr mx_model kModel = makeModel(&kPort, &kPartition);

} // namespace mock

#endif // MX_TEST_ASYNC_MOCKMODEL_H
