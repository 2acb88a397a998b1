//===- Governor.h - Whether workers help, by measurement --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_GOVERNOR_H
#define MX_LIB_RUNTIME_GOVERNOR_H

#include <stdint.h>

namespace mxrt {

/// Chooses whether calls of one size run with the workers or alone.
///
/// The compiler cannot know what it costs threads to meet: five times as much
/// across chiplets as within one, and a system call if a pause has let a worker
/// sleep. So calls are timed in rounds. The faster way is kept, and the other
/// is tried again as often as costs a small share of the time.
///
/// A zeroed governor is valid, and starts with the workers.
class Governor {
public:
  bool prefersAlone() const { return isAlone; }

  /// Takes the time of a call that ran as preferred, and how often it forked.
  void record(int64_t nanoseconds, int64_t forks);

private:
  void countBatch();
  void judgeRound(int64_t calls);

  bool isAlone;
  struct {
    int64_t calls, forks, time;
  } batch;
  /// The batches and the time since the way changed.
  int64_t batches, stay;
  /// The mean time of a call in this round's best batch, and in the other way's
  /// last round, which is 0 before there was one.
  int64_t cost, otherCost;
  /// How many trials in a row have lost.
  int lostTrials;
};

} // namespace mxrt

#endif // MX_LIB_RUNTIME_GOVERNOR_H
