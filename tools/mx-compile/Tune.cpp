//===- Tune.cpp - Chooses schedules by timing them ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tune.h"

#include "mx/Calibration/Trial.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>

using namespace mlir;
using namespace mlir::mx;
using Clock = std::chrono::steady_clock;

/// A candidate must save this share of the time in three rounds out of four.
static constexpr double kClearGain = 0.02;
static constexpr int kRounds = 21;
static constexpr double kRoundSeconds = 0.004;

static double getSecondsSince(Clock::time_point begin) {
  return std::chrono::duration<double>(Clock::now() - begin).count();
}

namespace {
struct Knob {
  StringRef flag;
  unsigned LoweringOptions::*member;
  SmallVector<unsigned> values;
};

/// The model as one set of options compiles it, ready to be called.
struct Schedule : Trial {
  std::vector<Feed> feeds;
  std::optional<Session> session;

  llvm::Error open();
  llvm::Error time(int64_t calls, double &seconds);
};
} // namespace

llvm::Error Schedule::open() {
  for (const mx_port &port : ArrayRef(model->inputs, model->input_count))
    if (!port.default_value &&
        llvm::is_contained(ArrayRef(port.shape, port.rank), MX_DYNAMIC))
      return llvm::createStringError("input '%s' needs a --shape", port.name);
  if (llvm::Error error = inventFeeds(*model).moveInto(feeds))
    return error;
  if (llvm::Error error =
          Session::create(*model, /*threads=*/0).moveInto(session))
    return error;
  return session->bind(feeds);
}

llvm::Error Schedule::time(int64_t calls, double &seconds) {
  // The first call allocates, or refills the cache after the other trial's.
  if (llvm::Error error = session->run())
    return error;
  Clock::time_point begin = Clock::now();
  llvm::Error error = session->run(calls);
  seconds = getSecondsSince(begin);
  return error;
}

static FailureOr<Schedule> compileTrial(Invocation &invocation,
                                        llvm::MemoryBufferRef model,
                                        CompileOptions options) {
  options.lowering.profile = false;
  FailureOr<Trial> trial = Trial::compile(invocation, model, options);
  if (failed(trial))
    return failure();
  return Schedule{std::move(*trial)};
}

/// Returns the ratios of `candidate`'s time to `best`'s, in ascending order.
/// The two take turns, so that both meet the same load on the machine.
static llvm::Expected<SmallVector<double>> compare(Schedule &candidate,
                                                   Schedule &best) {
  SmallVector<double> ratios;
  for (int64_t calls = 1; ratios.size() < kRounds;) {
    double before, after;
    if (llvm::Error error = best.time(calls, before))
      return error;
    if (llvm::Error error = candidate.time(calls, after))
      return error;
    if (ratios.empty() && std::min(before, after) < kRoundSeconds)
      calls *= 2;
    else
      ratios.push_back(after / before);
  }
  llvm::sort(ratios);
  return ratios;
}

FailureOr<std::string> mx::tune(Invocation &invocation,
                                llvm::MemoryBufferRef model, double seconds) {
  CompileOptions &options = invocation.options;
  if (options.lowering.backend != Backend::Halide || !options.device.empty())
    return invocation.emitError()
           << "--tune cannot go with --backend=loops or --device";
  auto check = [&](llvm::Error error) -> LogicalResult {
    if (error)
      return invocation.emitError() << "--tune cannot run the model: "
                                    << llvm::toString(std::move(error));
    return success();
  };
  QuietScope quiet(&invocation.context);

  Clock::time_point begin = Clock::now();
  FailureOr<Schedule> best = compileTrial(invocation, model, options);
  if (failed(best) || failed(check(best->open())))
    return failure();

  const Knob knobs[] = {
      {"chunk-rows", &LoweringOptions::chunkRows, {0, 32, 256}},
      {"tile-rows", &LoweringOptions::tileRows, {4, 6, 3, 2}}};
  std::string flags;
  int trials = 1;
  for (const Knob &knob : knobs) {
    bool isGiven =
        llvm::cl::getRegisteredOptions()[knob.flag]->getNumOccurrences();
    for (unsigned value : isGiven ? ArrayRef<unsigned>() : knob.values) {
      auto say = [&](const Twine &outcome) {
        llvm::errs() << "--" << knob.flag << '=' << value << ": " << outcome
                     << '\n';
      };
      // One more trial would take as long as the mean of those so far.
      if (getSecondsSince(begin) / trials * (trials + 1) > seconds) {
        say("no time left");
        continue;
      }
      ++trials;
      CompileOptions changed = options;
      changed.lowering.*knob.member = value;
      FailureOr<Schedule> candidate = compileTrial(invocation, model, changed);
      if (failed(candidate))
        return failure();
      if (candidate->code->getBuffer() == best->code->getBuffer()) {
        say("the same code");
        continue;
      }
      SmallVector<double> ratios;
      if (failed(check(candidate->open())) ||
          failed(check(compare(*candidate, *best).moveInto(ratios))))
        return failure();
      bool wins = ratios[kRounds * 3 / 4] < 1 - kClearGain;
      say(llvm::formatv("{0:f2} of the time{1}", ratios[kRounds / 2],
                        wins ? ", kept" : ""));
      if (wins) {
        best = std::move(candidate);
        options = std::move(changed);
      }
    }
    flags +=
        llvm::formatv("--{0}={1}\n", knob.flag, options.lowering.*knob.member);
  }
  return flags;
}
