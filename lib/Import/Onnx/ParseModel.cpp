//===- ParseModel.cpp - Parsing a model within limits ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Protobuf.h"

#include "mx/Import/Onnx/Import.h"
#include "llvm/ADT/StringSet.h"

#include <google/protobuf/wire_format_lite.h>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

namespace {
/// The messages through which graphs nest.
enum class Message { Model, Function, Graph, Node, Attribute };

/// Measures a model in its wire format, which takes no memory. Protobuf would
/// first allocate every node, and does not say why a parse failed.
struct Census {
  void scan(CodedInputStream &stream, Message message, int64_t depth);

  int64_t nodes = 0;
  int64_t nesting = 0;
};
} // namespace

static std::optional<Message> getNestedMessage(Message parent, int field) {
  static constexpr std::tuple<Message, int, Message> kFields[] = {
      {Message::Model, onnx::ModelProto::kGraphFieldNumber, Message::Graph},
      {Message::Model, onnx::ModelProto::kFunctionsFieldNumber,
       Message::Function},
      {Message::Function, onnx::FunctionProto::kNodeFieldNumber, Message::Node},
      {Message::Graph, onnx::GraphProto::kNodeFieldNumber, Message::Node},
      {Message::Node, onnx::NodeProto::kAttributeFieldNumber,
       Message::Attribute},
      {Message::Attribute, onnx::AttributeProto::kGFieldNumber,
       Message::Graph}};
  for (auto [from, number, to] : kFields)
    if (from == parent && number == field)
      return to;
  return std::nullopt;
}

void Census::scan(CodedInputStream &stream, Message message, int64_t depth) {
  nodes += message == Message::Node;
  nesting = std::max(nesting, depth);
  while (nesting <= kMaxNesting && nodes <= kMaxNodes) {
    uint32_t tag = stream.ReadTag();
    std::optional<Message> nested =
        getNestedMessage(message, WireFormatLite::GetTagFieldNumber(tag));
    if (!nested || WireFormatLite::GetTagWireType(tag) !=
                       WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&stream, tag))
        return;
      continue;
    }
    CodedInputStream::Limit limit = stream.ReadLengthAndPushLimit();
    scan(stream, *nested, depth + (message == Message::Attribute));
    stream.PopLimit(limit);
  }
}

llvm::Error importer::parseModel(llvm::MemoryBufferRef file,
                                 onnx::ModelProto &model) {
  StringRef bytes = file.getBuffer();
  if (bytes.size() > size_t(std::numeric_limits<int>::max()))
    return llvm::createStringError(
        "an ONNX file holds at most 2 GiB; save the weights as external data");
  if (bytes.starts_with("version https://git-lfs"))
    return llvm::createStringError(
        "the file is a Git LFS pointer, not an ONNX model; run `git lfs pull`");
  if (bytes.substr(4).starts_with("ORTM"))
    return llvm::createStringError(
        "the file is in ONNX Runtime's own format, .ort; use the .onnx file "
        "that it was converted from");

  Census census;
  CodedInputStream wire(bytes.bytes_begin(), bytes.size());
  census.scan(wire, Message::Model, 0);
  if (census.nesting > kMaxNesting)
    return llvm::createStringError("subgraphs are nested more than " +
                                   Twine(kMaxNesting) + " deep");
  if (census.nodes > kMaxNodes)
    return llvm::createStringError("the model has more than " +
                                   Twine(kMaxNodes) + " nodes");

  // A subgraph is three messages below its parent, and a type a few more.
  CodedInputStream stream(bytes.bytes_begin(), bytes.size());
  stream.SetRecursionLimit(3 * kMaxNesting + 16);
  if (!model.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage())
    return llvm::createStringError(
        "the file is truncated, or is not an ONNX model");
  if (!model.has_graph())
    return llvm::createStringError(
        "the file has no graph: it is truncated, or is not an ONNX model");
  return llvm::Error::success();
}

void importer::walkNodes(const NodeProtos &nodes,
                         function_ref<void(const onnx::NodeProto &)> visit) {
  for (const onnx::NodeProto &node : nodes) {
    visit(node);
    for (const onnx::AttributeProto &attribute : node.attribute())
      walkNodes(attribute.g().node(), visit);
  }
}

/// Returns every tensor that is stored in a model.
static SmallVector<const onnx::TensorProto *>
getTensors(const onnx::ModelProto &model) {
  SmallVector<const onnx::TensorProto *> tensors(
      llvm::make_pointer_range(model.graph().initializer()));
  auto visit = [&](const onnx::NodeProto &node) {
    for (const onnx::AttributeProto &attribute : node.attribute()) {
      tensors.push_back(&attribute.t());
      llvm::append_range(tensors,
                         llvm::make_pointer_range(attribute.g().initializer()));
    }
  };
  walkNodes(model.graph().node(), visit);
  for (const onnx::FunctionProto &function : model.functions())
    walkNodes(function.node(), visit);
  return tensors;
}

llvm::Expected<OnnxContents> mx::listOnnxContents(llvm::MemoryBufferRef file) {
  onnx::ModelProto model;
  if (llvm::Error error = parseModel(file, model))
    return error;

  hoistWeights(*model.mutable_graph());
  OnnxContents contents;
  llvm::StringSet<> stored;
  for (const onnx::TensorProto &tensor : model.graph().initializer()) {
    stored.insert(tensor.name());
    if (isFloat(tensor))
      contents.weights.push_back(tensor.name());
  }
  for (const onnx::ValueInfoProto &input : model.graph().input())
    (stored.contains(input.name()) ? contents.overridable : contents.inputs)
        .push_back(input.name());
  for (const onnx::TensorProto *tensor : getTensors(model)) {
    if (tensor->data_location() != onnx::TensorProto::EXTERNAL)
      continue;
    llvm::Expected<std::string> path =
        findExternalData(*tensor, file.getBufferIdentifier());
    if (!path)
      return path.takeError();
    contents.externalFiles[getExternalField(*tensor, "location")->str()] =
        *path;
  }
  return contents;
}
