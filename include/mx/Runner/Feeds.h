//===- Feeds.h - Inputs from the command line -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_FEEDS_H
#define MX_RUNNER_FEEDS_H

#include "mlir/IR/MLIRContext.h"
#include "mx/Runner/Array.h"

namespace mlir::mx {

/// The value of one input, and where it came from.
struct Feed {
  std::string path;
  /// The name that the flag or the file gives, or "".
  std::string name;
  /// The K of a file `input_K.pb`.
  std::optional<size_t> position;
  Array value;
};

/// Reads every `input_K.pb` or `input_K.npy` in `folder`, unless that is "",
/// and then each `NAME=FILE` in `flags`.
llvm::Expected<std::vector<Feed>>
readFeeds(StringRef folder, ArrayRef<std::string> flags, MLIRContext *context);

/// Returns the input that `feed` is for, given the model's in order. A file's
/// own name counts if the model knows it, and otherwise its position does.
StringRef getInputName(const Feed &feed, ArrayRef<std::string> inputs);

/// Makes up a value for each required input: seeded random numbers in [-1, 1]
/// or, for types other than float32 and float64, zeros.
llvm::Expected<std::vector<Feed>> inventFeeds(const mx_model &model);

} // namespace mlir::mx

#endif // MX_RUNNER_FEEDS_H
