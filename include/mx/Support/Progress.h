//===- Progress.h - How far a long job has come -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_PROGRESS_H
#define MX_SUPPORT_PROGRESS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <atomic>

namespace mlir::mx {

/// Counts the steps of a job, from any thread. One job is current at a time.
class Progress {
public:
  Progress(StringLiteral job, size_t steps);
  ~Progress();
  void advance();

  /// Returns a few words on the current job, or "" if there is none.
  static std::string describe();

private:
  StringLiteral job;
  size_t steps;
  std::atomic<size_t> done = 0;
};

} // namespace mlir::mx

#endif // MX_SUPPORT_PROGRESS_H
