//===- Progress.cpp - How far a long job has come -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Progress.h"

#include "llvm/Support/raw_ostream.h"

#include <chrono>
#include <mutex>

using namespace mlir::mx;
using Clock = std::chrono::steady_clock;

static std::mutex mutex;
static std::optional<Clock::time_point> start;
static constexpr llvm::StringLiteral kClearLine = "\033[K";

void Progress::enable() { start = Clock::now(); }

Progress::~Progress() {
  if (isShown)
    llvm::errs() << kClearLine;
}

void Progress::advance() {
  if (!start)
    return;
  std::lock_guard lock(mutex);
  ++done;
  auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - *start);
  if (seconds.count() == 0)
    return;
  isShown = true;
  llvm::errs() << kClearLine << seconds.count() << " s: " << job;
  if (steps)
    llvm::errs() << ", " << 100 * done / steps << '%';
  // A message then overwrites the line.
  llvm::errs() << '\r';
}
