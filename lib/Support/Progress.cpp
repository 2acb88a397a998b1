//===- Progress.cpp - How far a long job has come -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Progress.h"

#include "llvm/Support/FormatVariadic.h"

#include <mutex>

using namespace mlir::mx;

static std::mutex mutex;
static Progress *current;

Progress::Progress(StringLiteral job, size_t steps) : job(job), steps(steps) {
  std::lock_guard lock(mutex);
  if (!current)
    current = this;
}

Progress::~Progress() {
  std::lock_guard lock(mutex);
  if (current == this)
    current = nullptr;
}

void Progress::advance() { ++done; }

std::string Progress::describe() {
  std::lock_guard lock(mutex);
  if (!current)
    return "";
  return llvm::formatv("{0}, {1}%", current->job,
                       100 * current->done / current->steps);
}
