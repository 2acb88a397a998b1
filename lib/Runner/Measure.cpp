//===- Measure.cpp - The time of a call and of its kernels ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Samples.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <cmath>

using namespace mlir;
using namespace mlir::mx;
using llvm::formatv;
namespace json = llvm::json;

/// Calls are timed in groups at least this long, so that the clock's own cost
/// does not count.
static constexpr double kSampleMicroseconds = 20;
static constexpr size_t kMinSamples = 5;
/// Two models take turns, so that a change in the machine's speed hits both.
static constexpr int kTurns = 3;

namespace {
struct Timings {
  /// The mean time of a call in each group, in ascending order.
  std::vector<double> microseconds;
  int64_t calls = 0;
  double totalMicroseconds = 0;

  double getQuantile(double share) const {
    return microseconds[size_t(share * double(microseconds.size() - 1) + 0.5)];
  }
};
} // namespace

static llvm::Expected<Timings> measure(Session &session, double seconds) {
  using Clock = std::chrono::steady_clock;
  Timings samples;
  int64_t group = 1;
  while (samples.totalMicroseconds < seconds * 1e6 ||
         samples.microseconds.size() < kMinSamples) {
    Clock::time_point begin = Clock::now();
    if (llvm::Error error = session.run(group))
      return error;
    std::chrono::duration<double, std::micro> elapsed = Clock::now() - begin;
    samples.calls += group;
    samples.totalMicroseconds += elapsed.count();
    if (elapsed.count() < kSampleMicroseconds)
      group *= 2;
    else
      samples.microseconds.push_back(elapsed.count() / double(group));
  }
  llvm::sort(samples.microseconds);
  return samples;
}

llvm::Error mx::reportBenchmark(Report &report, Session &session,
                                double seconds) {
  llvm::Expected<Timings> samples = measure(session, seconds);
  if (!samples)
    return samples.takeError();
  double median = samples->getQuantile(0.5), least = samples->getQuantile(0),
         slow = samples->getQuantile(0.99);
  size_t workspace = mx_get_workspace_bytes(session.getContext());
  report.text += formatv("\n{0:f3} us per call (median of {1:N} calls; least "
                         "{2:f3}, 99th percentile {3:f3})\n"
                         "{4:N} bytes of workspace\n",
                         median, samples->calls, least, slow, workspace);
  report.json["median_us"] = median;
  report.json["min_us"] = least;
  report.json["p99_us"] = slow;
  report.json["calls"] = samples->calls;
  report.json["workspace_bytes"] = workspace;
  return llvm::Error::success();
}

static json::Array reportErrors(Report &report, const mx_model &model,
                                ArrayRef<Deviation> deviations) {
  SmallVector<SmallVector<std::string>> rows = {
      {"against f32", "greatest error", "relative error"}};
  json::Array list;
  for (auto [index, deviation] : llvm::enumerate(deviations)) {
    const char *name = model.outputs[index].name;
    double greatest = deviation.greatest, relative = deviation.getRelative();
    rows.push_back(
        {name, formatv("{0:e2}", greatest), formatv("{0:P3}", relative)});
    list.push_back(json::Object{{"name", toJsonText(name)},
                                {"max_error", toJsonError(greatest)},
                                {"relative_error", toJsonError(relative)}});
  }
  report.text += '\n';
  report.addTable(rows);
  return list;
}

llvm::Error mx::reportComparison(Report &report, Contender reduced,
                                 Contender exact, double seconds) {
  SmallVector<Deviation> deviations;
  for (auto [got, wanted] :
       llvm::zip(reduced.session.getOutputs(), exact.session.getOutputs()))
    deviations.emplace_back().add(got, wanted);
  return reportComparison(report, reduced, exact, seconds, deviations);
}

llvm::Error mx::reportComparison(Report &report, Contender reduced,
                                 Contender exact, double seconds,
                                 ArrayRef<Deviation> deviations) {
  json::Array errors =
      reportErrors(report, exact.session.getModel(), deviations);
  std::array<double, kTurns> reducedTimes, exactTimes;
  for (int turn : llvm::seq(kTurns)) {
    for (auto [session, times] : {std::pair(&reduced.session, &reducedTimes),
                                  {&exact.session, &exactTimes}}) {
      llvm::Expected<Timings> samples = measure(*session, seconds / kTurns);
      if (!samples)
        return samples.takeError();
      (*times)[turn] = samples->getQuantile(0.5);
    }
  }
  llvm::sort(reducedTimes);
  llvm::sort(exactTimes);
  double time = reducedTimes[kTurns / 2], exactTime = exactTimes[kTurns / 2];
  report.text += formatv(
      "\n{0:f3} us per call, against {1:f3} in f32: {2:f2} times as fast\n"
      "{3:N} bytes of library, against {4:N} in f32: {5:P0} of the size\n",
      time, exactTime, exactTime / time, reduced.bytes, exact.bytes,
      double(reduced.bytes) / double(exact.bytes));
  report.json["comparison"] = json::Object{{"outputs", std::move(errors)},
                                           {"median_us", time},
                                           {"f32_median_us", exactTime},
                                           {"bytes", reduced.bytes},
                                           {"f32_bytes", exact.bytes}};
  return llvm::Error::success();
}

static std::vector<mx_kernel_profile> readProfile(const Session &session) {
  const mx_kernel_profile *kernels;
  size_t count = mx_get_profile(session.getContext(), &kernels);
  return {kernels, kernels + count};
}

llvm::Error mx::reportProfile(Report &report, Session &session,
                              double seconds) {
  std::vector<mx_kernel_profile> before = readProfile(session);
  llvm::Expected<Timings> samples = measure(session, seconds);
  if (!samples)
    return samples.takeError();
  std::vector<mx_kernel_profile> kernels = readProfile(session);
  for (auto [kernel, earlier] : llvm::zip(kernels, before)) {
    kernel.calls -= earlier.calls;
    kernel.nanoseconds -= earlier.nanoseconds;
    kernel.flops -= earlier.flops;
  }
  llvm::erase_if(kernels, [](const auto &kernel) { return !kernel.calls; });
  if (kernels.empty())
    return llvm::createStringError(
        "no kernel was timed: a library needs mx-compile --profile");
  llvm::sort(kernels, [](const auto &a, const auto &b) {
    return a.nanoseconds > b.nanoseconds;
  });

  SmallVector<SmallVector<std::string>> rows = {
      {"        us", " share", "    runs", "GFLOP/s", "kernel"}};
  json::Array list;
  double calls = samples->calls, total = samples->totalMicroseconds / calls;
  for (const mx_kernel_profile &kernel : kernels) {
    double time = double(kernel.nanoseconds) / 1e3 / calls;
    double runs = double(kernel.calls) / calls;
    double speed =
        double(kernel.flops) / std::max<double>(kernel.nanoseconds, 1);
    rows.push_back(
        {formatv("{0,10:f3}", time), formatv("{0,6:P1}", time / total),
         formatv("{0,8:f0}", runs), formatv("{0,7:f1}", speed), kernel.label});
    list.push_back(json::Object{{"name", toJsonText(kernel.label)},
                                {"us", time},
                                {"runs", runs},
                                {"gflops", speed}});
  }
  rows.push_back({formatv("{0,10:f3}", total), "", "", "",
                  "the whole call, with host code and timers"});
  report.text += '\n';
  report.addTable(rows);
  report.json["kernels"] = std::move(list);
  return llvm::Error::success();
}
