//===- Search.cpp - Choosing each precision -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One model that can switch its precisions gives the error of every mix, and a
// profile of one model for each precision gives the gains. So the number of
// compilations does not grow with the number of products.
//
//===----------------------------------------------------------------------===//

#include "Stopwatch.h"

#include "mx/Calibration/Calibration.h"
#include "mx/Driver/Compiler.h"
#include "mx/Machine/Processor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::mx;
using llvm::formatv;

/// A precision must save this share of its product's time, and of the call's.
static constexpr double kMinOwnGain = 0.05, kMinGain = 0.002;
/// A share of time that is too small to tell from noise.
static constexpr double kNoise = 0.02;
/// How many mixes are compiled before float32 is taken.
static constexpr int kMaxAttempts = 5;

namespace {
/// Giving one group a precision.
struct Move {
  size_t group;
  Precision precision;
  /// The microseconds that it saves, and the error that it causes alone.
  double gain, error;
};

class Search {
public:
  Search(Invocation &invocation, llvm::MemoryBufferRef source)
      : invocation(invocation), source(source), options(invocation.options),
        limit(options.maxError) {
    // Each stream of a batch has the same results as one alone.
    options.batchStreams = false;
    options.system.reset();
    options.fileName.clear();
    options.lowering.profile = true;
  }

  FailureOr<PrecisionChoice> run() {
    if (failed(check(prepare())) || failed(record()) || failed(findMoves()))
      return failure();
    pickMoves();
    if (failed(verify()))
      return failure();
    invocation.options.nodePrecisions = spell();
    invocation.options.choosesPrecisions = false;
    return PrecisionChoice{describe(), listFlags()};
  }

private:
  LogicalResult check(llvm::Error error) const {
    return invocation.report(std::move(error));
  }

  static void say(const Twine &step) {
    llvm::errs() << "--precision auto: " << step << '\n';
  }

  llvm::Error prepare() {
    if (options.lowering.backend != Backend::Halide || !options.device.empty())
      return llvm::createStringError(
          "--precision auto cannot go with --backend=loops or --device");
    Processor host, target;
    if (llvm::Error error = Processor::lookup("host").moveInto(host))
      return error;
    bool isList = StringRef(options.lowering.target).contains(',');
    if (!isList)
      if (llvm::Error error =
              Processor::lookup(options.lowering.target).moveInto(target))
        return error;
    if (target.triple != host.triple ||
        !llvm::all_of(target.features, [&](const std::string &feature) {
          return llvm::sys::getHostCPUFeatures().lookup(feature);
        }))
      return llvm::createStringError(
          "--precision auto times the model, so it needs one target that this "
          "machine runs, and not '" +
          options.lowering.target +
          "'. Choose on such a machine, and pass the flags that it saves");
    // Without its instruction, bfloat16 is only a coarser float16.
    offered = {Precision::F16, Precision::Int8};
    if (llvm::is_contained(target.features, "avx512bf16"))
      offered.push_back(Precision::BF16);

    if (!isMlirModel(source)) {
      llvm::Expected<OnnxContents> contents = listOnnxContents(source);
      if (!contents)
        return contents.takeError();
      samples.order = contents->inputs;
      samples.order.append(contents->overridable);
    }
    return samples.read(options.calibration, &invocation.context);
  }

  FailureOr<const mx_model *> compile(Precision precision,
                                      std::vector<std::string> nodes = {}) {
    CompileOptions changed = options;
    changed.lowering.precision = precision;
    changed.nodePrecisions = std::move(nodes);
    FailureOr<Trial> trial = Trial::compile(invocation, source, changed);
    return failed(trial) ? FailureOr<const mx_model *>() : trial->model;
  }

  LogicalResult record() {
    say(formatv("running {0} samples in f32", samples.calls.size()));
    exactModel = compile(Precision::F32).value_or(nullptr);
    std::optional<Session> session;
    return success(
        exactModel &&
        succeeded(check(Session::create(*exactModel, 0).moveInto(session))) &&
        succeeded(check(exact.record(*session, samples))));
  }

  double measure(const Mix &mix) {
    bool isRelative = options.isErrorRelative;
    return getWorst(probe.measure(mix, isRelative ? INFINITY : limit),
                    isRelative);
  }

  /// Times each precision in a model that has it throughout.
  LogicalResult findMoves() {
    say("finding the products");
    FailureOr<Probe> compiled =
        Probe::compile(invocation, source, options, offered, samples);
    if (failed(compiled))
      return failure();
    probe = std::move(*compiled);
    if (probe.groups.empty())
      return success();

    SmallVector<const mx_model *> models = {exactModel};
    for (Precision precision : offered) {
      say("timing " + getPrecisionName(precision));
      if (!models.emplace_back(compile(precision).value_or(nullptr)))
        return failure();
    }
    SmallVector<Times> times;
    if (failed(check(joinFused(probe.groups, models, samples))) ||
        failed(
            check(timeInTurns(models, samples, probe.groups).moveInto(times))))
      return failure();
    exactTimes = times.front();
    for (auto [group, before] : llvm::enumerate(exactTimes.groups)) {
      if (group % 10 == 0)
        say(formatv("measuring errors, from product {0} of {1}", group + 1,
                    probe.groups.size()));
      for (auto [precision, after] :
           llvm::zip(offered, llvm::drop_begin(times)))
        if (double gain = before - after.groups[group];
            gain > std::max(kMinOwnGain * before, kMinGain * exactTimes.total))
          moves.push_back({group, precision, gain,
                           measure(probe.single(group, precision))});
    }
    return success();
  }

  /// Takes first the moves that gain the most for their error. Errors are
  /// mostly independent, so it is their squares that add up.
  void pickMoves() {
    llvm::sort(moves, [](const Move &a, const Move &b) {
      return std::pair(a.error * a.error / a.gain, b.gain) <
             std::pair(b.error * b.error / b.gain, a.gain);
    });
    picked.resize(probe.groups.size());
    double bound = 0;
    for (const Move &move : moves) {
      const Move *old = picked[move.group];
      if (!(move.error <= limit) || (old && old->gain >= move.gain))
        continue;
      picked[move.group] = &move;
      // Where even the sum of the errors is within the limit, nothing need run.
      double next = bound + move.error;
      if (next <= limit || (next = measure(getMix())) <= limit)
        bound = next;
      else
        picked[move.group] = old;
    }
  }

  Mix getMix() const {
    return llvm::map_to_vector(picked, [](const Move *move) {
      return move ? move->precision : Precision::F32;
    });
  }

  std::vector<std::string> spell() const {
    std::vector<std::string> entries;
    for (auto [group, move] : llvm::zip_equal(probe.groups, picked))
      for (const std::string &node : group.nodes)
        if (move)
          entries.push_back(node + "=" +
                            getPrecisionName(move->precision).str());
    return entries;
  }

  /// Gives the group with the greatest error its best move of a smaller one.
  void retreat() {
    const Move *&worst =
        *llvm::max_element(picked, [](const Move *a, const Move *b) {
          return (a ? a->error : -1) < (b ? b->error : -1);
        });
    const Move *old = std::exchange(worst, nullptr);
    for (const Move &move : moves)
      if (move.group == old->group && move.error < old->error &&
          (!worst || move.gain > worst->gain))
        worst = &move;
  }

  /// Takes back the moves that lose time in the mix. Returns whether any did.
  bool dropLosers(const Times &before, const Times &after) {
    bool isChanged = false;
    for (auto [move, old, now] :
         llvm::zip_equal(picked, before.groups, after.groups))
      if (move && now > old * (1 + kNoise)) {
        move = nullptr;
        isChanged = true;
      }
    return isChanged;
  }

  /// Compiles the mix as it will be shipped. Its sums may round otherwise than
  /// the probe's, and its products share the caches with others.
  LogicalResult verify() {
    SmallVector<const Move *> proven(picked.size());
    for (int attempt = 0; attempt < kMaxAttempts && !spell().empty();
         ++attempt) {
      say("checking the mix");
      const mx_model *model =
          compile(Precision::F32, spell()).value_or(nullptr);
      std::optional<Session> session;
      if (!model || failed(check(Session::create(*model, 0).moveInto(session))))
        return failure();
      auto deviations =
          llvm::expectedToOptional(exact.compare(*session, samples));
      double worst = deviations ? getWorst(*deviations, options.isErrorRelative)
                                : INFINITY;
      if (!(worst <= limit)) {
        retreat();
        continue;
      }
      SmallVector<Times> times;
      if (failed(check(timeInTurns({exactModel, model}, samples, probe.groups)
                           .moveInto(times))))
        return failure();
      if (double ratio = times[0].total / times[1].total;
          ratio > std::max(speed, 1 + kNoise)) {
        proven = picked;
        speed = ratio;
        error = worst;
      }
      if (!dropLosers(times[0], times[1]))
        break;
    }
    picked = proven;
    return success();
  }

  std::string formatError(double value) const {
    return options.isErrorRelative ? formatv("{0:P3}", value).str()
                                   : formatv("{0:e2}", value).str();
  }

  /// Says why a group stays in float32.
  std::string excuse(size_t group) const {
    double least = NAN;
    for (const Move &move : moves)
      if (move.group == group)
        least = std::fmin(least, move.error);
    return std::isnan(least)
               ? "none is faster"
               : "another costs " + formatError(least) + " or more";
  }

  std::string describe() const {
    SmallVector<SmallVector<std::string>> rows = {
        {"precision", "error", "gain", "us in f32", "product"}};
    for (auto [index, group, move] : llvm::enumerate(probe.groups, picked)) {
      double time = exactTimes.groups[index];
      rows.push_back(
          {getPrecisionName(move ? move->precision : Precision::F32).str(),
           move ? formatError(move->error) : "0",
           formatv("{0:f2}x", move ? time / (time - move->gain) : 1.0),
           formatv("{0:f2}", time),
           group.getTitle() + (move ? "" : " (" + excuse(index) + ")")});
    }
    Report report;
    if (!probe.groups.empty())
      report.addTable(rows);
    if (!spell().empty())
      return report.text +
             formatv("In all {0:f2} times as fast as float32, with an error of "
                     "{1} where {2} is allowed\n",
                     speed, formatError(error), formatError(limit))
                 .str();
    if (!moves.empty() && llvm::none_of(moves, [&](const Move &move) {
          return move.error <= limit;
        }))
      return report.text + "Only float32 keeps the error within " +
             formatError(limit) + "\n";
    return report.text +
           "Only float32 is left: nothing within the error is faster\n";
  }

  std::string listFlags() const {
    std::string flags = "--precision=f32\n";
    auto add = [&](const Twine &flag) {
      for (char c : flag.str())
        flags += (StringRef(" \t\r\n\"'\\").contains(c) ? "\\" : "") +
                 std::string(1, c);
      flags += '\n';
    };
    for (const std::string &entry : spell())
      add("--node-precision=" + entry);
    for (const std::string &node : options.keptNodes)
      add("--keep-f32=" + node);
    return flags;
  }

  Invocation &invocation;
  llvm::MemoryBufferRef source;
  CompileOptions options;
  double limit;
  SmallVector<Precision> offered;
  Samples samples;
  const mx_model *exactModel = nullptr;
  Recording exact;
  Times exactTimes;
  Probe probe;
  std::vector<Move> moves;
  /// Each group's move, or null.
  SmallVector<const Move *> picked;
  /// Those of the whole mix.
  double error = 0, speed = 1;
};
} // namespace

FailureOr<PrecisionChoice> mx::choosePrecisions(Invocation &invocation,
                                                llvm::MemoryBufferRef model) {
  QuietScope quiet(&invocation.context);
  return Search(invocation, model).run();
}
