//===- Probe.cpp - The error of any mix of precisions ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Probe.h"

#include "mx/Calibration/Calibration.h"
#include "mx/Precision/Passes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
using llvm::formatv;

std::string Probe::Group::getTitle() const {
  return nodes.size() == 1
             ? nodes.front()
             : formatv("{0} and {1} more", nodes.front(), nodes.size() - 1);
}

FailureOr<Probe> Probe::compile(Invocation &invocation,
                                llvm::MemoryBufferRef source,
                                CompileOptions options,
                                ArrayRef<Precision> precisions,
                                const Samples &samples) {
  options.lowering.switchedPrecisions = llvm::to_vector_of<std::string>(
      llvm::map_range(precisions, getPrecisionName));
  options.lowering.profile = options.batchStreams = false;
  options.device.clear();
  FailureOr<Trial> trial = Trial::compile(invocation, source, options);
  if (failed(trial))
    return failure();

  Probe probe;
  const mx_model &model = *trial->model;
  for (auto [key, value] : ArrayRef(model.properties, model.property_count)) {
    StringRef node = key, text = value;
    size_t position;
    if (!node.consume_front(kProductsKey) || !node.consume_front(".") ||
        text.consumeInteger(10, position))
      continue;
    probe.groups.resize(std::max(probe.groups.size(), position + 1));
    probe.groups[position].nodes.push_back(node.str());
    probe.groups[position].positions = {position};
    probe.groups[position].own = *parsePrecision(text.ltrim());
  }
  probe.switches.name = kSwitchesName;
  if (failed(invocation.report(Array::allocate(MX_INT8, probe.groups.size())
                                   .moveInto(probe.switches.value))) ||
      failed(invocation.report(
          Session::create(model, /*threads=*/0).moveInto(probe.session))))
    return failure();
  probe.samples = &samples;
  probe.choose(Mix(probe.groups.size(), Precision::F32));
  if (failed(invocation.report(probe.exact.record(*probe.session, samples))))
    return failure();
  return probe;
}

Mix Probe::single(size_t group, Precision precision) const {
  Mix mix(groups.size(), Precision::F32);
  mix[group] = precision;
  return mix;
}

void Probe::choose(const Mix &mix) {
  for (auto [group, precision] : llvm::zip_equal(groups, mix))
    for (size_t position : group.positions)
      switches.value.getBytes()[position] = char(precision);
  // The shape that is bound moves with the probe.
  llvm::cantFail(session->bind(switches));
}

SmallVector<Deviation> Probe::measure(const Mix &mix, double limit) {
  choose(mix);
  return llvm::expectedToOptional(exact.compare(*session, *samples, limit))
      .value_or(SmallVector<Deviation>{{INFINITY, INFINITY, 1}});
}

double mx::getWorst(ArrayRef<Deviation> deviations, bool isRelative) {
  double worst = 0;
  for (const Deviation &deviation : deviations)
    worst = std::max(worst,
                     isRelative ? deviation.getRelative() : deviation.greatest);
  return worst;
}

LogicalResult mx::reportNodeErrors(Report &report, Invocation &invocation,
                                   llvm::MemoryBufferRef model,
                                   const CompileOptions &options,
                                   const Samples &samples) {
  QuietScope quiet(&invocation.context);
  FailureOr<Probe> probe =
      Probe::compile(invocation, model, options, {}, samples);
  if (failed(probe))
    return failure();
  SmallVector<SmallVector<std::string>> rows = {
      {"precision", "greatest error", "relative error", "with only this node"}};
  llvm::json::Array list;
  for (auto [index, group] : llvm::enumerate(probe->groups)) {
    SmallVector<Deviation> deviations =
        probe->measure(probe->single(index, group.own));
    double greatest = getWorst(deviations, /*isRelative=*/false);
    double relative = getWorst(deviations, /*isRelative=*/true);
    StringRef precision = getPrecisionName(group.own);
    rows.push_back({precision.str(), formatv("{0:e2}", greatest),
                    formatv("{0:P3}", relative), group.getTitle()});
    for (StringRef node : group.nodes)
      list.push_back(
          llvm::json::Object{{"name", toJsonText(node)},
                             {"precision", precision},
                             {"max_error", toJsonError(greatest)},
                             {"relative_error", toJsonError(relative)}});
  }
  if (!list.empty()) {
    report.text += '\n';
    report.addTable(rows);
  }
  (*report.json.getObject("comparison"))["nodes"] = std::move(list);
  return success();
}
