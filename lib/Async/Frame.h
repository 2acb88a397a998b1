//===- Frame.h - The tensors of one frame -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_ASYNC_FRAME_H
#define MX_LIB_ASYNC_FRAME_H

#include "mx/Runtime/Async.h"

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mx::async {

/// A status with its reason. It is false if it is a success.
struct Failure {
  mx_status status = MX_OK;
  std::string message;

  explicit operator bool() const { return status != MX_OK; }
};

/// The stages of a model. One that is not partitioned is its own only stage.
class Stages {
public:
  explicit Stages(const mx_model &model);
  Stages(const Stages &) = delete;

  const mx_model &model;
  std::vector<mx_stage> stages;
  /// The value of each output, as `mx_partition` numbers them.
  std::span<const int64_t> results;
  /// The first value that each stage writes, and then the number of values.
  std::vector<size_t> firstValues;

private:
  std::vector<int64_t> ownNumbers;
};

/// Every tensor that enters or leaves a stage. Its memory is reused by later
/// frames, and only grows.
class Frame {
public:
  explicit Frame(const Stages &stages);

  /// Checks and copies the model's inputs.
  Failure setInputs(std::span<const mx_tensor> inputs);

  /// Runs one stage on the context that the frame's stream has for it.
  Failure run(size_t stage, mx_context *context);

  void getOutputs(std::span<mx_tensor> outputs) const;

private:
  friend class Batch;

  struct Storage {
    std::vector<int64_t> shape;
    std::unique_ptr<void, decltype(&free)> data{nullptr, &free};
    size_t capacity = 0;
  };

  /// Gives a value the type and shape of `tensor`, and returns memory for its
  /// elements, or null.
  void *store(size_t value, const mx_tensor &tensor, size_t bytes);

  /// Copies a result of the only stage into the frame.
  Failure keep(size_t output, const mx_tensor &tensor);

  const Stages &stages;
  /// Whether an input is shorter than a chunk, which ends a sequence.
  bool isLast = false;
  std::vector<mx_tensor> values, arguments, results;
  std::vector<Storage> storage;
  /// The first value of the stage that is running.
  size_t firstResult = 0;
};

} // namespace mx::async

#endif // MX_LIB_ASYNC_FRAME_H
