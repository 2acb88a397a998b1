//===- Describe.cpp - What an ONNX file declares --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Import/Onnx/Describe.h"

#include "Model.h"
#include "mx/Import/Onnx/Import.h"

using namespace mlir;
using namespace mlir::mx;
namespace json = llvm::json;

/// JSON holds only UTF-8, and a file may hold any bytes.
static std::string toText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static json::Value toJson(Attribute attribute) {
  if (auto text = dyn_cast_or_null<StringAttr>(attribute))
    return toText(text);
  if (auto number = dyn_cast_or_null<IntegerAttr>(attribute))
    return number.getInt();
  if (auto array = dyn_cast_or_null<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(array, toJson));
  auto dictionary = dyn_cast_or_null<DictionaryAttr>(attribute);
  if (!dictionary)
    return nullptr;
  json::Object object;
  for (NamedAttribute entry : dictionary)
    object[toText(entry.getName())] = toJson(entry.getValue());
  return object;
}

static json::Value describePort(const importer::Port &port) {
  json::Value type = nullptr;
  if (port.declared)
    type = importer::getTypeName(port.declared);
  return json::Array{toJson(port.name), type, toJson(port.shape)};
}

static void findStatistics(const importer::Graph &graph,
                           DenseSet<importer::ValueId> &statistics) {
  constexpr size_t kMeanInput = 3;
  for (const importer::GraphNode &node : llvm::reverse(graph.nodes)) {
    if (node.op->name == "BatchNormalization")
      statistics.insert_range(llvm::drop_begin(
          node.inputs, std::min(kMeanInput, node.inputs.size())));
    if (node.op->name == "Identity" &&
        statistics.contains(node.outputs.front()))
      statistics.insert_range(node.inputs);
    for (const importer::NodeAttribute &attribute : node.attributes)
      if (attribute.graph)
        findStatistics(*attribute.graph, statistics);
  }
}

/// Lists the initializers that are a running mean or variance, and so not
/// trained.
static json::Array listStatistics(const importer::Graph &graph) {
  DenseSet<importer::ValueId> statistics;
  findStatistics(graph, statistics);
  json::Array names;
  for (const importer::Initializer &initializer : graph.initializers)
    if (statistics.contains(initializer.id))
      names.push_back(toJson(initializer.name));
  return names;
}

llvm::Expected<json::Value> mx::describeOnnx(llvm::MemoryBufferRef file,
                                             MLIRContext *context) {
  llvm::Expected<importer::Model> model = importer::readModel(file, context);
  if (!model)
    return model.takeError();
  json::Array overridable;
  for (const importer::Initializer &initializer : model->graph.initializers)
    if (initializer.port)
      overridable.push_back(describePort(*initializer.port));
  json::Array hoisted;
  for (const importer::Initializer &initializer : llvm::drop_begin(
           model->graph.initializers, model->numDeclaredInitializers))
    hoisted.push_back(toJson(initializer.name));
  json::Array optional;
  for (const importer::Port &port : model->graph.ports)
    if (port.isOptional)
      optional.push_back(toJson(port.name));
  return json::Object{
      {"overridable", std::move(overridable)},
      {"optional", std::move(optional)},
      {"hoisted", std::move(hoisted)},
      {"statistics", listStatistics(model->graph)},
      {"inputs",
       json::Array(llvm::map_range(model->graph.ports, describePort))},
      {"outputs", json::Array(llvm::map_range(model->outputs, describePort))},
      {"properties", toJson(model->metadata)}};
}

llvm::Expected<json::Value> mx::listOnnxFiles(llvm::MemoryBufferRef file) {
  llvm::Expected<OnnxContents> contents = listOnnxContents(file);
  if (!contents)
    return contents.takeError();
  json::Object files;
  for (const auto &[location, path] : contents->externalFiles)
    files[toText(location)] = toText(path);
  return files;
}
