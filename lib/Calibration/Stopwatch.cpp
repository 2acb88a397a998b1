//===- Stopwatch.cpp - The time of each product ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stopwatch.h"

#include <chrono>

using namespace mlir;
using namespace mlir::mx;
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

/// There are at least this many turns, and more while there is time.
static constexpr int kMinTurns = 3, kMaxTurns = 25;
static constexpr Microseconds kTurnTime{4e3}, kTimePerModel{5e5};
/// No form of a product has this many times the operations of another.
static constexpr int64_t kMaxFlopsRatio = 8;

/// Returns the group whose node comes first in a kernel's label. A kernel that
/// sums begins with its product, and may end by preparing the next.
static std::optional<size_t> findOwner(StringRef label,
                                       ArrayRef<Probe::Group> groups) {
  std::string list = (", " + label.rsplit(" [").first + ", ").str();
  std::optional<size_t> owner;
  size_t first = std::string::npos;
  for (auto [index, group] : llvm::enumerate(groups))
    for (const std::string &node : group.nodes)
      if (size_t place = list.find(", " + node + ", "); place < first) {
        first = place;
        owner = index;
      }
  return owner;
}

static ArrayRef<mx_kernel_profile> getKernels(const Session &session) {
  const mx_kernel_profile *kernels;
  size_t count = mx_get_profile(session.getContext(), &kernels);
  return {kernels, count};
}

/// Returns the operations of each group's own kernels.
static SmallVector<int64_t> countFlops(const Session &session,
                                       ArrayRef<Probe::Group> groups) {
  SmallVector<int64_t> flops(groups.size());
  for (const mx_kernel_profile &kernel : getKernels(session))
    if (auto owner =
            kernel.calls ? findOwner(kernel.label, groups) : std::nullopt)
      flops[*owner] += kernel.flops;
  return flops;
}

/// Returns the other group whose kernel does the most work for `guest`.
static std::optional<size_t>
findHost(const Session &session, ArrayRef<Probe::Group> groups, size_t guest) {
  std::optional<size_t> host;
  int64_t most = 0;
  for (const mx_kernel_profile &kernel : getKernels(session))
    if (kernel.flops > most && findOwner(kernel.label, groups[guest]))
      if (auto owner = findOwner(kernel.label, groups); owner != guest) {
        host = owner;
        most = kernel.flops;
      }
  return host;
}

llvm::Error mx::joinFused(SmallVectorImpl<Probe::Group> &groups,
                          ArrayRef<const mx_model *> models,
                          const Samples &samples) {
  std::vector<Session> sessions;
  SmallVector<int64_t> usual(groups.size());
  for (const mx_model *model : models) {
    llvm::Expected<Session> session = Session::create(*model, /*threads=*/0);
    if (!session)
      return session.takeError();
    if (llvm::Error error = samples.play(*session, [] { return true; }))
      return error;
    for (auto [most, own] : llvm::zip(usual, countFlops(*session, groups)))
      most = std::max(most, own);
    sessions.push_back(std::move(*session));
  }
  for (const Session &session : sessions) {
    for (auto [guest, own] : llvm::enumerate(countFlops(session, groups))) {
      if (own * kMaxFlopsRatio > usual[guest])
        continue;
      if (std::optional<size_t> host = findHost(session, groups, guest)) {
        Probe::Group moved = std::exchange(groups[guest], {});
        groups[*host].nodes.append(moved.nodes);
        groups[*host].positions.append(moved.positions);
      }
    }
  }
  llvm::erase_if(groups, [](auto &group) { return group.nodes.empty(); });
  return llvm::Error::success();
}

namespace {
class Stopwatch {
public:
  Stopwatch(Session session, ArrayRef<Probe::Group> groups)
      : times{.groups = SmallVector<double>(groups.size(), INFINITY)},
        session(std::move(session)), groups(groups) {}

  /// Plays the first `count` samples, `repeats` times.
  llvm::Error takeTurn(const Samples &samples, size_t count, size_t repeats) {
    SmallVector<double> before = read();
    size_t calls = 0;
    Clock::time_point begin = Clock::now();
    for (size_t end = count; end <= count * repeats; end += count)
      if (llvm::Error error =
              samples.play(session, [&] { return ++calls < end; }))
        return error;
    times.total = std::min(times.total,
                           Microseconds(Clock::now() - begin).count() / calls);
    for (auto [best, old, now] : llvm::zip(times.groups, before, read()))
      best = std::min(best, (now - old) / calls);
    return llvm::Error::success();
  }

  Times times;

private:
  SmallVector<double> read() {
    SmallVector<double> sums(groups.size());
    for (const mx_kernel_profile &kernel : getKernels(session)) {
      if (!kernel.calls)
        continue;
      auto [owner, isNew] = owners.try_emplace(kernel.label);
      if (isNew)
        owner->second = findOwner(kernel.label, groups);
      if (owner->second)
        sums[*owner->second] += double(kernel.nanoseconds) / 1e3;
    }
    return sums;
  }

  Session session;
  ArrayRef<Probe::Group> groups;
  DenseMap<const char *, std::optional<size_t>> owners;
};
} // namespace

llvm::Expected<SmallVector<Times>>
mx::timeInTurns(ArrayRef<const mx_model *> models, const Samples &samples,
                ArrayRef<Probe::Group> groups) {
  std::vector<Stopwatch> watches;
  double slowest = 0;
  for (const mx_model *model : models) {
    llvm::Expected<Session> session = Session::create(*model, /*threads=*/0);
    if (!session)
      return session.takeError();
    // The first call allocates, and touches the weights.
    Stopwatch &watch = watches.emplace_back(std::move(*session), groups);
    if (llvm::Error error = watch.takeTurn(samples, /*count=*/1, /*repeats=*/2))
      return error;
    slowest = std::max(slowest, watch.times.total);
  }
  size_t calls = size_t(kTurnTime.count() / slowest) + 1;
  size_t count = std::min(calls, samples.calls.size());
  for (Stopwatch &watch : watches) {
    watch.times.total = INFINITY;
    llvm::fill(watch.times.groups, INFINITY);
  }

  Clock::time_point begin = Clock::now();
  for (int turn = 0; turn < kMinTurns ||
                     (turn < kMaxTurns &&
                      Clock::now() - begin < kTimePerModel * models.size());
       ++turn)
    for (Stopwatch &watch : watches)
      if (llvm::Error error = watch.takeTurn(samples, count, calls / count))
        return error;
  return llvm::map_to_vector(watches, std::mem_fn(&Stopwatch::times));
}
