//===- Report.cpp - What mx-run prints ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Report.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
namespace json = llvm::json;

/// How many of an output's elements are shown.
static constexpr size_t kShownElements = 6;

void Report::addTable(ArrayRef<SmallVector<std::string>> rows) {
  SmallVector<size_t> widths;
  for (const auto &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  }
  for (const auto &row : rows) {
    std::string line;
    for (auto [width, cell] : llvm::zip(widths, row))
      line += cell + std::string(width - cell.size() + 2, ' ');
    text += StringRef(line).rtrim(' ').str() + '\n';
  }
}

json::Value mx::toJsonText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static std::vector<Port> convertPorts(ArrayRef<mx_port> ports) {
  std::vector<Port> converted;
  for (const mx_port &port : ports) {
    converted.push_back(
        {port.name, port.type, {port.shape, port.shape + port.rank}});
    if (port.default_value)
      converted.back().defaultValue.emplace();
  }
  return converted;
}

ModelInterface mx::getPorts(const mx_model &model) {
  ModelInterface interface{convertPorts({model.inputs, model.input_count}),
                           convertPorts({model.outputs, model.output_count}),
                           convertPorts({model.states, model.state_count})};
  for (auto [index, port] :
       llvm::enumerate(llvm::concat<Port>(interface.inputs, interface.outputs)))
    if (const mx_timeline *timeline = mx_get_input_timeline(&model, index))
      port.timeline = *timeline;
  return interface;
}

static json::Object describe(StringRef name, mx_type type,
                             ArrayRef<int64_t> shape) {
  return json::Object{{"name", toJsonText(name)},
                      {"type", mx_get_type_name(type)},
                      {"shape", json::Array(shape)}};
}

void mx::reportInterface(Report &report, const ModelInterface &interface,
                         ArrayRef<std::string> weights) {
  SmallVector<SmallVector<std::string>> rows;
  auto add = [&](const std::string &role, ArrayRef<Port> ports) {
    json::Array list;
    for (const Port &port : ports) {
      rows.push_back({role, port.name, formatType(port.type, port.shape),
                      port.defaultValue ? "optional" : formatTimeline(port)});
      json::Object object = describe(port.name, port.type, port.shape);
      if (port.defaultValue)
        object["optional"] = true;
      if (port.timeline) {
        object["time_axis"] = port.timeline->axis;
        object["delay"] = port.timeline->delay;
      }
      list.push_back(std::move(object));
    }
    report.json[role + "s"] = std::move(list);
  };
  add("input", interface.inputs);
  add("output", interface.outputs);
  add("state", interface.states);
  report.addTable(rows);

  json::Array names;
  for (const std::string &name : weights) {
    report.text += "weight  " + name + '\n';
    names.push_back(json::Object{{"name", toJsonText(name)}});
  }
  report.json["weights"] = std::move(names);
}

static std::string formatElements(const mx_tensor &tensor) {
  std::string text;
  llvm::raw_string_ostream os(text);
  size_t count = mx_count_elements(&tensor);
  bool isReal = StringRef(mx_get_type_name(tensor.type)).contains("float");
  for (size_t index : llvm::seq(std::min(count, kShownElements)))
    os << llvm::format(isReal ? "%g " : "%.15g ", getElement(tensor, index));
  return count > kShownElements ? text + "..." : text;
}

void mx::reportOutputs(Report &report, const Session &session) {
  SmallVector<SmallVector<std::string>> rows;
  json::Array list;
  for (auto [index, output] : llvm::enumerate(session.getOutputs())) {
    const char *name = session.getModel().outputs[index].name;
    rows.push_back({name, formatType(output.type, getShape(output)),
                    formatElements(output)});
    list.push_back(describe(name, output.type, getShape(output)));
  }
  report.addTable(rows);
  report.json["outputs"] = std::move(list);
}
