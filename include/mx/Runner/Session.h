//===- Session.h - A compiled model in this process -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_SESSION_H
#define MX_RUNNER_SESSION_H

#include "mx/Runner/Feeds.h"

namespace mlir::mx {

/// Loads a shared library that `mx-compile` wrote, for the life of the process.
llvm::Expected<const mx_model *> loadLibrary(StringRef path);

/// Like `loadLibrary`, for one that is not in a file.
llvm::Expected<const mx_model *> loadLibraryFromMemory(StringRef library);

/// A context of a model, and the arguments that it is called with.
class Session {
public:
  /// `threads` is 0 for the model's own default.
  static llvm::Expected<Session> create(const mx_model &model, int32_t threads);

  /// Binds each feed to its input, or makes it the value of its state. `order`
  /// is the source model's inputs, if they are known. A flag overrides a
  /// folder's file, and a constant's file is not used. The feeds must outlive
  /// the calls. With `keepsState`, those of states are not used.
  llvm::Error bind(ArrayRef<Feed> feeds, ArrayRef<std::string> order = {},
                   bool keepsState = false);

  llvm::Error setSeed(uint64_t seed);

  /// Calls the model `count` times.
  llvm::Error run(int64_t count = 1);

  /// Ends a model's stream of chunks. `hasFrames` makes the inputs its last.
  llvm::Error flush(bool hasFrames);

  const mx_model &getModel() const { return *context->model; }
  mx_context *getContext() const { return context.get(); }
  ArrayRef<mx_tensor> getInputs() const { return inputs; }
  /// Returns the results of the last call.
  ArrayRef<mx_tensor> getOutputs() const { return outputs; }

private:
  explicit Session(mx_context *context);
  llvm::Error check(mx_status status) const;

  std::unique_ptr<mx_context, void (*)(mx_context *)> context;
  std::vector<mx_tensor> inputs, outputs;
};

} // namespace mlir::mx

#endif // MX_RUNNER_SESSION_H
