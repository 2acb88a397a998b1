// RUN: clang++ -std=c++20 -O1 -I%S/../../lib/Runtime %s \
// RUN:   %S/../../lib/Runtime/Governor.cpp -o %t && %t

// The times are made up: nothing here reads a clock.

#include "Governor.h"
#include "Inputs/expect.h"

#include <algorithm>
#include <initializer_list>
#include <random>

using mxrt::Governor;

namespace {
/// What a call takes, in nanoseconds.
struct Costs {
  int64_t together, alone;
  int64_t forks = together / 2'000 + 1;
};
} // namespace

/// Runs a million calls, and returns their time over that of the faster way.
/// The first call after a change is cold, and about every 2 ms one is
/// interrupted.
static double measureWaste(Governor &governor, Costs costs) {
  std::minstd_rand random(1);
  double spent = 0, ideal = 0;
  bool wasAlone = governor.prefersAlone();
  for (int call = 0; call < 1'000'000; ++call) {
    bool isAlone = governor.prefersAlone();
    int64_t time = isAlone ? costs.alone : costs.together;
    time += isAlone != wasAlone ? 20'000 : 0;
    wasAlone = isAlone;
    spent += double(time);
    ideal += double(std::min(costs.together, costs.alone));
    time += int64_t(random() % 2'000'000) < time ? 100'000 : 0;
    governor.record(time, isAlone ? 0 : costs.forks);
  }
  return spent / ideal;
}

int main() {
  // It follows the faster way, as that changes.
  for (int64_t alone : {3'000, 200'000, 20'000'000}) {
    Governor governor = {};
    for (int64_t percent : {55, 300, 55, 110, 90, 100, 45})
      EXPECT(measureWaste(governor, {alone * percent / 100, alone}) < 1.03);
  }

  // Threads that rarely meet are never tried alone.
  Governor governor = {};
  EXPECT(measureWaste(governor, {500'000, 1'000'000, /*forks=*/2}) == 1);
}
