//===- Governor.cpp - Whether workers help, by measurement ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Governor.h"

using namespace mxrt;

/// Threads that meet more rarely than this lose nothing by it.
static constexpr int64_t kCoarseNanoseconds = 50'000;

/// A round counts by its best batch, since the first wakes the workers and
/// fills the caches, and any may be interrupted.
static constexpr int64_t kBatchNanoseconds = 200'000;
static constexpr int64_t kRoundBatches = 3;

static constexpr int64_t kBatchesBeforeFirstTrial = 48;
/// What a change of way costs.
static constexpr int64_t kChangeNanoseconds = 20'000;
/// Each lost trial makes the wait four times as long, until trials cost one
/// part in 512 of the time.
static constexpr int64_t kPatience[] = {8, 32, 128, 512};
static constexpr int kMaxLostTrials = 3;

void Governor::record(int64_t nanoseconds, int64_t forks) {
  ++batch.calls;
  batch.forks += forks;
  batch.time += nanoseconds;
  if (batch.time < kBatchNanoseconds)
    return;
  if (isAlone || batch.time < batch.forks * kCoarseNanoseconds)
    countBatch();
  batch = {};
}

void Governor::countBatch() {
  int64_t mean = batch.time / batch.calls;
  if (batches++ % kRoundBatches == 0 || mean < cost)
    cost = mean;
  stay += batch.time;
  if (batches % kRoundBatches == 0)
    judgeRound(batch.calls * kRoundBatches);
}

void Governor::judgeRound(int64_t calls) {
  // What a round of the other way would lose.
  int64_t loss = calls * (otherCost - cost) + kChangeNanoseconds;
  if (!otherCost) {
    if (batches < kBatchesBeforeFirstTrial)
      return;
    lostTrials = kMaxLostTrials - 1;
  } else if (loss > 0) {
    if (stay < kPatience[lostTrials] * loss)
      return;
  } else if (batches == kRoundBatches) {
    lostTrials += lostTrials < kMaxLostTrials;
  } else {
    // This way has become slow, perhaps only for a moment.
    lostTrials = 0;
  }
  isAlone = !isAlone;
  otherCost = cost;
  batches = stay = 0;
}
