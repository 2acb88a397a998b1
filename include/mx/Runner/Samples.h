//===- Samples.h - A stream of inputs, and its errors -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_SAMPLES_H
#define MX_RUNNER_SAMPLES_H

#include "mx/Runner/Report.h"

namespace mlir::mx {

/// The inputs of successive calls.
struct Samples {
  std::vector<std::vector<Feed>> calls;
  /// As for `Session::bind`.
  SmallVector<std::string> order;

  /// Returns the subfolders `test_data_set_K` of `folder`, in order of K.
  static llvm::Expected<std::vector<std::string>> list(StringRef folder);

  /// Reads a call from each of those, or else one from `folder` itself.
  llvm::Error read(StringRef folder, MLIRContext *context);

  /// Runs the calls from a fresh state, and flushes a model in chunks. Only the
  /// first may set a state. `goesOn` is asked after each.
  llvm::Error play(Session &session, function_ref<bool()> goesOn) const;
};

/// How far an output has been from float32's, over any number of calls.
struct Deviation {
  void add(const mx_tensor &reduced, const mx_tensor &exact);

  /// Returns the Euclidean norm of the differences, over that of the output.
  double getRelative() const {
    return greatest == 0 ? 0 : std::sqrt(errorSquares / exactSquares);
  }

  /// Infinite if the shapes have differed.
  double greatest = 0;
  double errorSquares = 0, exactSquares = 0;
};

/// All that a model has answered to some samples.
class Recording {
public:
  llvm::Error record(Session &session, const Samples &samples);

  /// Plays the same samples to another session, and gives a deviation for each
  /// output. It stops once a difference exceeds `limit`.
  llvm::Expected<SmallVector<Deviation>> compare(Session &session,
                                                 const Samples &samples,
                                                 double limit = INFINITY) const;

private:
  std::vector<Array> outputs;
};

/// Returns an error as JSON, which has no number that is not finite.
inline llvm::json::Value toJsonError(double error) {
  return std::isfinite(error) ? llvm::json::Value(error) : nullptr;
}

/// Like the one in `Report.h`, but for deviations that are known already.
llvm::Error reportComparison(Report &report, Contender reduced, Contender exact,
                             double seconds, ArrayRef<Deviation> deviations);

} // namespace mlir::mx

#endif // MX_RUNNER_SAMPLES_H
