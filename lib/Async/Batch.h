//===- Batch.h - Frames that run in one call --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_ASYNC_BATCH_H
#define MX_LIB_ASYNC_BATCH_H

#include "Frame.h"

namespace mx::async {

/// Frames of different streams, for a model compiled with `--batch-streams`.
class Batch {
public:
  Batch(const mx_model &model, int32_t threads);

  void clear();

  /// Adds a frame, unless it cannot run with those that are there.
  bool add(Frame &frame, mx_context *stream);

  /// Returns false if the call failed, which leaves every stream as it was.
  bool run();

  /// After `run`, gives the frame that was added at `position` its outputs.
  Failure deliver(size_t position);

private:
  /// Returns whether a frame left an input to its default.
  bool isDefault(const Frame &frame, size_t input) const;

  const mx_model &model;
  /// It has the workspace, so that the streams need none. It may be null.
  std::unique_ptr<mx_context, decltype(&mx_destroy_context)> context;
  std::vector<Frame *> frames;
  std::vector<mx_context *> streams;
  std::vector<mx_tensor> inputs, outputs;
  std::vector<std::vector<int64_t>> shapes;
  std::vector<std::vector<std::byte>> elements;
};

} // namespace mx::async

#endif // MX_LIB_ASYNC_BATCH_H
