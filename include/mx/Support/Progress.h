//===- Progress.h - How far a long job has come -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_PROGRESS_H
#define MX_SUPPORT_PROGRESS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::mx {

/// Counts the steps of a job, from any thread. Once `enable` has been called
/// and a second has passed, a line of standard error shows it until it ends.
class Progress {
public:
  /// `steps` is 0 if their number is unknown.
  explicit Progress(StringLiteral job, size_t steps = 0)
      : job(job), steps(steps) {}
  Progress(const Progress &) = delete;
  ~Progress();
  void advance();

  static void enable();

private:
  StringLiteral job;
  size_t steps, done = 0;
  bool isShown = false;
};

} // namespace mlir::mx

#endif // MX_SUPPORT_PROGRESS_H
