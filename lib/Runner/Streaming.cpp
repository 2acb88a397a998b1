//===- Streaming.cpp - Measuring a stream of frames -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Streaming.h"

#include "mx/Dataflow/Simulator.h"
#include "mx/Runtime/AsyncRuntime.h"
#include "mx/Support/Files.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Threading.h"

#include <deque>

using namespace mlir;
using namespace mlir::mx;
using llvm::formatv;
namespace json = llvm::json;
using Clock = std::chrono::steady_clock;
using Rows = SmallVector<SmallVector<std::string>>;

static constexpr size_t kMinFrames = 20, kMaxFrames = 1 << 21;
/// The first frames fill the caches and the queues, and are left out.
static constexpr size_t kWarmUpDivisor = 10;
static constexpr int32_t kDepthPerStage = 8;
static constexpr size_t kMeasuredSpans = 1 << 17, kTracedSpans = 1 << 13;

//===----------------------------------------------------------------------===//
// The partition
//===----------------------------------------------------------------------===//

/// Returns text such as `2 LSTM, MatMul`.
static std::string summarize(const json::Array &kinds) {
  llvm::MapVector<StringRef, int> counts;
  for (const json::Value &kind : kinds)
    ++counts[*kind.getAsString()];
  auto describe = [](const auto &entry) {
    return (entry.second > 1 ? std::to_string(entry.second) + " " : "") +
           entry.first.str();
  };
  return llvm::join(llvm::map_to_vector(counts, describe), ", ");
}

static void addEstimate(Report &report, const json::Object &estimate) {
  report.text +=
      formatv("\nEstimated on the device: {0:f0} frames/s, {1:f2} us "
              "of latency, bound by {2}\n(This is {3}.)\n",
              *estimate.getNumber("fps"), *estimate.getNumber("latency_us"),
              *estimate.getString("bottleneck"), *estimate.getString("note"));
  Rows rows = {{"estimate", "us", "utilisation"}};
  for (const json::Value &value : *estimate.getArray("stages")) {
    const json::Object &stage = *value.getAsObject();
    rows.push_back({stage.getString("name")->str(),
                    formatv("{0:f3}", *stage.getNumber("us")),
                    formatv("{0:P0}", *stage.getNumber("utilisation"))});
  }
  report.addTable(rows);
}

void mlir::mx::reportPartition(Report &report, const mx_model &model) {
  if (!model.partition)
    return;
  json::Value value = llvm::cantFail(json::parse(model.partition->report));
  const json::Object &partition = *value.getAsObject();
  Rows rows = {{partition.getString("device")->str(), "operations",
                "weight bytes", "state bytes", "operators"}};
  for (const json::Value &entry : *partition.getArray("steps")) {
    const json::Object &step = *entry.getAsObject();
    rows.push_back({step.getString("name")->str()});
    for (StringRef key : {"operations", "weight_bytes", "state_bytes"})
      rows.back().push_back(
          step.get(key) ? formatv("{0:N}", *step.getInteger(key)).str() : "");
    const json::Array *kinds = step.getArray("operators");
    rows.back().push_back(kinds ? summarize(*kinds) : "");
  }
  report.text += '\n';
  report.addTable(rows);
  if (const json::Object *estimate = partition.getObject("estimate"))
    addEstimate(report, *estimate);
  report.json["partition"] = std::move(value);
}

//===----------------------------------------------------------------------===//
// Frames
//===----------------------------------------------------------------------===//

namespace {
/// When each frame went in and came out. The two sides may be two threads.
class Timeline {
public:
  explicit Timeline(double seconds) : duration(seconds) {}

  /// Returns false, and records nothing, once there are enough frames.
  bool enter() {
    Clock::time_point now = Clock::now();
    if (entries.size() >= kMinFrames &&
        (entries.size() == kMaxFrames || now - entries.front() > duration))
      return false;
    entries.push_back(now);
    return true;
  }
  void leave() { exits.push_back(Clock::now()); }

  double getRate() const {
    return (exits.size() - 1 - getFirst()) /
           std::chrono::duration<double>(exits.back() - exits[getFirst()])
               .count();
  }

  /// Adds a row to the table, and returns the same as JSON.
  json::Object report(StringRef name, Rows &rows) const {
    rows.push_back({name.str(), formatv("{0:f1}", getRate())});
    json::Object object{{"fps", getRate()}, {"frames", exits.size()}};
    object["in_to_out_us"] =
        describe(rows.back(), [&](size_t frame) { return entries[frame]; });
    object["frame_to_frame_us"] =
        describe(rows.back(), [&](size_t frame) { return exits[frame - 1]; });
    return object;
  }

private:
  size_t getFirst() const { return exits.size() / kWarmUpDivisor; }

  json::Object
  describe(SmallVectorImpl<std::string> &row,
           function_ref<Clock::time_point(size_t)> getStart) const {
    std::vector<double> times;
    for (size_t frame : llvm::seq(getFirst(), exits.size()))
      times.push_back(std::chrono::duration<double, std::micro>(exits[frame] -
                                                                getStart(frame))
                          .count());
    llvm::sort(times);
    double median = times[times.size() / 2],
           slow = times[times.size() * 99 / 100];
    row.push_back(formatv("{0:f2} / {1:f2}", median, slow));
    return json::Object{{"median", median}, {"p99", slow}};
  }

  std::chrono::duration<double> duration;
  std::deque<Clock::time_point> entries, exits;
};
} // namespace

/// Reports each stage's mean time, and the rate that those times predict.
static void reportStages(Report &report, ArrayRef<mx_span> spans,
                         size_t stageCount, double measuredRate) {
  dataflow::PipelineModel model{
      std::vector<dataflow::PipelineModel::Station>(stageCount),
      {int(llvm::hardware_concurrency().compute_thread_count())},
      int(kDepthPerStage * stageCount)};
  std::vector<int64_t> counts(stageCount);
  std::vector<StringRef> names(stageCount);
  for (const mx_span &span : spans.drop_front(spans.size() / kWarmUpDivisor)) {
    model.stations[span.stage].seconds += (span.end - span.begin) * 1e-9;
    names[span.stage] = span.stage_name;
    ++counts[span.stage];
  }
  Rows rows = {{"stage", "us", "utilisation"}};
  json::Array stages;
  for (auto [station, count, name] : llvm::zip(model.stations, counts, names)) {
    station.seconds /= count;
    double share = std::min(1.0, station.seconds * measuredRate);
    rows.push_back({name.str(), formatv("{0:f2}", station.seconds * 1e6),
                    formatv("{0:P0}", share)});
    stages.push_back(json::Object{{"name", toJsonText(name)},
                                  {"us", station.seconds * 1e6},
                                  {"utilisation", share}});
  }
  double predicted = dataflow::simulate(model).framesPerSecond;
  report.text += '\n';
  report.addTable(rows);
  report.text += formatv("These times predict {0:f1} frames/s\n", predicted);
  report.json["stages"] = std::move(stages);
  report.json["predicted_fps"] = predicted;
}

static llvm::Error writeTrace(StringRef path, ArrayRef<mx_span> spans) {
  json::Array events;
  DenseSet<int32_t> named;
  int64_t origin = std::ranges::min(spans, {}, &mx_span::begin).begin;
  for (const mx_span &span : spans) {
    auto add = [&](json::Object event) {
      event["pid"] = 1;
      event["tid"] = span.stage + 1;
      events.push_back(std::move(event));
    };
    if (named.insert(span.stage).second)
      add(json::Object{
          {"ph", "M"},
          {"name", "thread_name"},
          {"args", json::Object{{"name", toJsonText(span.stage_name)}}}});
    add(json::Object{{"ph", "X"},
                     {"name", formatv("frame {0}", span.frame)},
                     {"ts", (span.begin - origin) / 1e3},
                     {"dur", (span.end - span.begin) / 1e3}});
  }
  json::Value trace = json::Object{{"traceEvents", std::move(events)}};
  return writeFiles({{path.str(), formatv("{0}\n", trace).str()}});
}

llvm::Error mlir::mx::reportStreaming(Report &report, Session &session,
                                      int32_t threads, double seconds,
                                      StringRef tracePath) {
  Timeline called(seconds), streamed(seconds);
  for (; called.enter(); called.leave())
    if (llvm::Error error = session.run())
      return error;

  const mx_model &model = session.getModel();
  size_t stageCount =
      std::max<size_t>(model.partition ? model.partition->stage_count : 0, 1);
  std::vector<mx_span> spans;
  try {
    ::mx::AsyncRuntime runtime(&model,
                               {.depth = int32_t(kDepthPerStage * stageCount),
                                .threads = threads,
                                .trace_spans = kMeasuredSpans});
    runtime.connect(
        [&](std::span<mx_tensor> inputs) {
          llvm::copy(session.getInputs(), inputs.begin());
          return streamed.enter();
        },
        [&](std::span<const mx_tensor>) { streamed.leave(); });
    runtime.start();
    runtime.wait();
    spans = runtime.getTrace(kMeasuredSpans);
  } catch (const ::mx::AsyncError &error) {
    return llvm::createStringError(Twine(error.what()));
  }

  Rows rows = {{"measured", "frames/s", "in to out, us (median / p99)",
                "frame to frame, us (median / p99)"}};
  report.json["sync"] = called.report("sync", rows);
  report.json["async"] = streamed.report("async", rows);
  report.text += '\n';
  report.addTable(rows);
  reportStages(report, spans, stageCount, streamed.getRate());
  return tracePath.empty()
             ? llvm::Error::success()
             : writeTrace(tracePath, ArrayRef(spans).take_back(kTracedSpans));
}
