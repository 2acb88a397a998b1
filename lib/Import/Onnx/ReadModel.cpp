//===- ReadModel.cpp - Resolving names and inlining functions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Protobuf.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;
using onnx::AttributeProto;

/// A name has no more of its calls' names before it than fit in this.
static constexpr size_t kMaxPrefixLength = 256;

/// The inputs, outputs and attributes of all nodes, once functions are inlined.
static constexpr int64_t kMaxOperands = 16 * kMaxNodes;

static StringRef getDomain(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

static StringRef getName(const onnx::NodeProto &node) {
  StringRef name = node.name();
  for (StringRef output : node.output())
    name = name.empty() ? output : name;
  return name;
}

namespace {
/// The main graph, or one call of a function.
struct Frame {
  llvm::StringMap<int64_t> opsets;
  /// The attributes of the call.
  llvm::StringMap<NodeAttribute> attributes;
  std::string prefix;
};

/// The names that one graph or function body defines.
struct Scope {
  const Frame &frame;
  const Scope *parent = nullptr;
  llvm::StringMap<ValueId> ids;
};

class ModelReader {
public:
  ModelReader(const onnx::ModelProto &proto, StringRef path,
              MLIRContext *context)
      : proto(proto), tensors(path, context), b(context) {
    for (const onnx::FunctionProto &function : proto.functions())
      functions[{getDomain(function.domain()), function.name(),
                 function.overload()}] = &function;
  }

  Expected<Model> read();
  Expected<Graph> readCall(const onnx::FunctionProto &function,
                           const GraphNode &call, ValueId &numValues);

private:
  const onnx::FunctionProto *findFunction(const onnx::NodeProto &node) const;
  Error checkOperators() const;
  int64_t countNodes(const NodeProtos &nodes);
  Error define(Scope &scope, StringRef name, ValueId &id);
  Error readGraph(const onnx::GraphProto &source, Scope scope, Graph &graph);
  Error readNodes(const NodeProtos &nodes, Scope &scope, Graph &graph);
  Error readNode(const onnx::NodeProto &source, const Scope &scope,
                 Graph &graph);
  Error inlineCall(const onnx::FunctionProto &function, const GraphNode &call,
                   const Frame &caller, Graph &graph);
  Expected<NodeAttribute> readAttribute(const AttributeProto &source,
                                        const Scope &scope);
  Port readType(StringRef name, const onnx::TypeProto &source);
  Expected<Port> readPort(const onnx::ValueInfoProto &source, bool isInput);
  DictionaryAttr readMetadata();

  const onnx::ModelProto &proto;
  TensorReader tensors;
  Builder b;
  Model model;
  std::map<std::array<StringRef, 3>, const onnx::FunctionProto *> functions;
  SetVector<const onnx::FunctionProto *> activeCalls;
  DenseMap<const NodeProtos *, int64_t> nodeCounts;
  int64_t depth = 0;
  int64_t numOperands = 0;
};
} // namespace

const onnx::FunctionProto *
ModelReader::findFunction(const onnx::NodeProto &node) const {
  // A plugin may take over a function, but ONNX may not take over its name.
  StringRef domain = getDomain(node.domain());
  if (!domain.empty() && lookupOperator(b.getContext(), domain, node.op_type()))
    return nullptr;
  auto found = functions.find({domain, node.op_type(), node.overload()});
  return found == functions.end() ? nullptr : found->second;
}

/// Lists every unsupported operator, with the first node that uses it.
Error ModelReader::checkOperators() const {
  SetVector<const NodeProtos *> bodies;
  bodies.insert(&proto.graph().node());
  llvm::MapVector<std::pair<StringRef, StringRef>, std::pair<StringRef, int>>
      missing;
  for (size_t next = 0; next < bodies.size(); ++next)
    walkNodes(*bodies[next], [&](const onnx::NodeProto &node) {
      StringRef domain = getDomain(node.domain());
      if (const onnx::FunctionProto *function = findFunction(node))
        bodies.insert(&function->node());
      else if (!lookupOperator(b.getContext(), domain, node.op_type()))
        ++missing.try_emplace({domain, node.op_type()}, getName(node), 0)
              .first->second.second;
    });
  if (missing.empty())
    return Error::success();

  std::string message = "the model uses unsupported operators:";
  llvm::raw_string_ostream os(message);
  for (auto [op, uses] : missing) {
    os << "\n  " << op.first << (op.first.empty() ? "" : ".") << op.second
       << ", in node '" << uses.first << "'";
    if (uses.second > 1)
      os << " and " << uses.second - 1 << " more";
  }
  if (llvm::is_contained(
          llvm::make_first_range(llvm::make_first_range(missing)),
          "com.microsoft.nchwc"))
    os << "\nONNX Runtime laid it out for one processor. Use the original, or "
          "save it again at the level ORT_ENABLE_EXTENDED";
  return createStringError(message);
}

/// Counts the nodes that inlining would give, up to just past the limit. It
/// stops short at recursion and deep nesting, which inlining itself refuses.
int64_t ModelReader::countNodes(const NodeProtos &nodes) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (!nodeCounts.try_emplace(&nodes).second || depth > kMaxNesting + 1)
    return nodeCounts[&nodes];
  int64_t count = 0;
  walkNodes(nodes, [&](const onnx::NodeProto &node) {
    const onnx::FunctionProto *function = findFunction(node);
    count += 1 + (function ? countNodes(function->node()) : 0);
  });
  return nodeCounts[&nodes] = std::min(count, kMaxNodes + 1);
}

static Error refuseSize() {
  return createStringError(
      "with its functions inlined, the model has more than " +
      Twine(kMaxNodes) + " nodes or " + Twine(kMaxOperands) + " operands");
}

template <typename Imports>
static Error readOpsets(const Imports &imports, Frame &frame) {
  for (const onnx::OperatorSetIdProto &opset : imports)
    frame.opsets[getDomain(opset.domain())] = opset.version();
  if (int64_t version = frame.opsets.lookup(""); version > kNewestOpset)
    return createStringError("opset " + Twine(version) +
                             " is not supported; the newest is " +
                             Twine(kNewestOpset));
  return Error::success();
}

Error ModelReader::define(Scope &scope, StringRef name, ValueId &id) {
  id = model.numValues++;
  if (!scope.ids.try_emplace(name, id).second)
    return createStringError("the value '" + name + "' is defined twice");
  return Error::success();
}

static std::optional<ValueId> lookup(const Scope &innermost, StringRef name) {
  if (name.empty())
    return kOmitted;
  for (const Scope *scope = &innermost; scope; scope = scope->parent)
    if (auto found = scope->ids.find(name); found != scope->ids.end())
      return found->second;
  return std::nullopt;
}

Error ModelReader::readGraph(const onnx::GraphProto &source, Scope scope,
                             Graph &graph) {
  if (source.sparse_initializer_size())
    return createStringError("the sparse initializer '" +
                             source.sparse_initializer(0).values().name() +
                             "' is not supported");
  numOperands +=
      source.initializer_size() + source.input_size() + source.output_size();
  for (const onnx::TensorProto &tensor : source.initializer()) {
    Expected<StoredTensor> stored = tensors.read(tensor);
    if (!stored)
      return stored.takeError();
    graph.initializers.push_back({b.getStringAttr(tensor.name()), 0, *stored});
    if (Error error =
            define(scope, tensor.name(), graph.initializers.back().id))
      return error;
  }
  // An initializer may be listed as an input too.
  ValueId firstInput = model.numValues;
  bool isMain = &graph == &model.graph;
  for (const onnx::ValueInfoProto &input : source.input()) {
    if (input.name().empty())
      return createStringError("an input of the graph has no name");
    Port port = readType(input.name(), input.type());
    auto stored = scope.ids.find(input.name());
    if (stored != scope.ids.end() && stored->second < firstInput) {
      graph.initializers[stored->second - graph.initializers.front().id].port =
          port;
      continue;
    }
    if (Error error = define(scope, input.name(), graph.inputs.emplace_back()))
      return error;
    if (Error error = isMain ? readPort(input, /*isInput=*/true).takeError()
                             : Error::success())
      return error;
    graph.ports.push_back(port);
  }
  if (Error error = readNodes(source.node(), scope, graph))
    return error;
  for (const onnx::ValueInfoProto &output : source.output()) {
    graph.outputs.push_back(lookup(scope, output.name()).value_or(kOmitted));
    if (graph.outputs.back() == kOmitted)
      return createStringError("nothing computes the output '" + output.name() +
                               "'");
  }
  return schedule(graph);
}

Error ModelReader::readNodes(const NodeProtos &nodes, Scope &scope,
                             Graph &graph) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > kMaxNesting + 1)
    return createStringError("subgraphs and functions are nested more than " +
                             Twine(kMaxNesting) + " deep");
  // Nodes may stand in any order, so all names come first.
  for (const onnx::NodeProto &node : nodes) {
    numOperands +=
        node.input_size() + node.output_size() + node.attribute_size();
    if (++model.numNodes > kMaxNodes || numOperands > kMaxOperands)
      return refuseSize();
    ValueId id;
    for (const std::string &name : node.output())
      if (Error error =
              name.empty() ? Error::success() : define(scope, name, id))
        return error;
  }
  for (const onnx::NodeProto &node : nodes)
    if (Error error = readNode(node, scope, graph))
      return error;
  return Error::success();
}

Error ModelReader::readNode(const onnx::NodeProto &source, const Scope &scope,
                            Graph &graph) {
  GraphNode node;
  node.name = b.getStringAttr(scope.frame.prefix + getName(source));
  auto refuse = [&](const Twine &message) {
    return createStringError(source.op_type() + " node '" +
                             node.name.getValue() + "': " + message);
  };
  for (const std::string &name : source.input()) {
    std::optional<ValueId> id = lookup(scope, name);
    if (!id)
      return refuse("nothing computes its input '" + name + "'");
    node.inputs.push_back(*id);
  }
  for (const std::string &name : source.output())
    node.outputs.push_back(*lookup(scope, name));

  for (const AttributeProto &attribute : source.attribute()) {
    if (!attribute.ref_attr_name().empty()) {
      auto given = scope.frame.attributes.find(attribute.ref_attr_name());
      if (given == scope.frame.attributes.end())
        continue;
      node.attributes.push_back(given->second);
      node.attributes.back().name = b.getStringAttr(attribute.name());
      continue;
    }
    Expected<NodeAttribute> value = readAttribute(attribute, scope);
    if (!value)
      return attribute.has_g() ? value.takeError()
                               : refuse(toString(value.takeError()));
    node.attributes.push_back(std::move(*value));
  }
  if (const onnx::FunctionProto *function = findFunction(source))
    return inlineCall(*function, node, scope.frame, graph);

  StringRef domain = getDomain(source.domain());
  node.op = lookupOperator(b.getContext(), domain, source.op_type());
  node.opset = scope.frame.opsets.lookup(domain);
  if (!node.op)
    return refuse("the operator is not supported");
  if (domain.empty() && node.opset < 1)
    return refuse("the model imports no opset, and may be truncated");
  graph.nodes.push_back(std::move(node));
  return Error::success();
}

Error ModelReader::inlineCall(const onnx::FunctionProto &function,
                              const GraphNode &call, const Frame &caller,
                              Graph &graph) {
  auto refuse = [&](const Twine &message) {
    return createStringError("the function '" + function.name() +
                             "', called by node '" + call.name.getValue() +
                             "', " + message);
  };
  if (!activeCalls.insert(&function))
    return refuse("calls itself");
  if (std::ssize(call.inputs) > function.input_size() ||
      std::ssize(call.outputs) > function.output_size())
    return refuse("has fewer inputs or outputs than the call");
  numOperands += function.input_size() + function.attribute_proto_size();

  Frame frame{caller.opsets};
  frame.prefix = call.name.getValue().take_back(kMaxPrefixLength).str() + "/";
  if (Error error = readOpsets(function.opset_import(), frame))
    return error;
  Scope scope{frame};
  for (const AttributeProto &attribute : function.attribute_proto()) {
    Expected<NodeAttribute> value = readAttribute(attribute, scope);
    if (!value)
      return value.takeError();
    frame.attributes[attribute.name()] = std::move(*value);
  }
  for (const NodeAttribute &attribute : call.attributes) {
    if (!frame.attributes.contains(attribute.name) &&
        !llvm::is_contained(function.attribute(), attribute.name.getValue()))
      return refuse("has no attribute '" + attribute.name.getValue() + "'");
    frame.attributes[attribute.name] = attribute;
  }
  for (auto [index, name] : llvm::enumerate(function.input()))
    scope.ids[name] =
        index < call.inputs.size() ? call.inputs[index] : kOmitted;
  if (Error error = readNodes(function.node(), scope, graph))
    return error;

  const OnnxOperator *identity = lookupOperator(b.getContext(), "", "Identity");
  for (auto [id, name] : llvm::zip(call.outputs, function.output())) {
    if (id == kOmitted)
      continue;
    ValueId result = lookup(scope, name).value_or(kOmitted);
    if (result == kOmitted)
      return refuse("does not compute its output '" + name + "'");
    graph.nodes.push_back({call.name, identity, kNewestOpset, {result}, {id}});
  }
  activeCalls.pop_back();
  return Error::success();
}

Expected<NodeAttribute> ModelReader::readAttribute(const AttributeProto &source,
                                                   const Scope &scope) {
  NodeAttribute attribute{b.getStringAttr(source.name())};
  numOperands +=
      source.ints_size() + source.floats_size() + source.strings_size();
  switch (source.type()) {
  case AttributeProto::INT:
    attribute.value = b.getI64IntegerAttr(source.i());
    break;
  case AttributeProto::FLOAT:
    attribute.value = b.getF32FloatAttr(source.f());
    break;
  case AttributeProto::STRING:
    attribute.value = b.getStringAttr(source.s());
    break;
  case AttributeProto::INTS:
    attribute.value = b.getDenseI64ArrayAttr(llvm::to_vector(source.ints()));
    break;
  case AttributeProto::FLOATS:
    attribute.value = b.getDenseF32ArrayAttr(llvm::to_vector(source.floats()));
    break;
  case AttributeProto::STRINGS:
    attribute.value =
        b.getStrArrayAttr(llvm::to_vector_of<StringRef>(source.strings()));
    break;
  case AttributeProto::TENSOR: {
    Expected<StoredTensor> tensor = tensors.read(source.t());
    if (!tensor)
      return tensor.takeError();
    attribute.value = tensor->value;
    attribute.declared = tensor->declared;
    break;
  }
  case AttributeProto::GRAPH: {
    auto graph = std::make_shared<Graph>();
    if (Error error = readGraph(source.g(), {scope.frame, &scope}, *graph))
      return error;
    attribute.graph = std::move(graph);
    break;
  }
  case AttributeProto::TYPE_PROTO:
    attribute.type = readType(source.name(), source.tp());
    break;
  default:
    break;
  }
  return attribute;
}

/// Returns the type of the tensors in an optional or a sequence, or else
/// `type`.
static const onnx::TypeProto &unwrap(const onnx::TypeProto &type, Port &port) {
  port.isOptional = type.has_optional_type();
  const onnx::TypeProto &inner =
      port.isOptional ? type.optional_type().elem_type() : type;
  port.isSequence = inner.has_sequence_type();
  return port.isSequence ? inner.sequence_type().elem_type() : inner;
}

/// Reads as much of a type as mx has words for.
Port ModelReader::readType(StringRef name, const onnx::TypeProto &source) {
  Port port{b.getStringAttr(name)};
  const onnx::TypeProto::Tensor &type = unwrap(source, port).tensor_type();
  port.declared = llvm::expectedToOptional(
                      getDeclaredType(b.getContext(), type.elem_type()))
                      .value_or(Type());
  if (!type.has_shape())
    return port;
  SmallVector<Attribute> shape;
  for (const onnx::TensorShapeProto::Dimension &dim : type.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.push_back(b.getI64IntegerAttr(dim.dim_value()));
    else if (!dim.dim_param().empty())
      shape.push_back(b.getStringAttr(dim.dim_param()));
    else
      shape.push_back(b.getUnitAttr());
  }
  port.shape = b.getArrayAttr(shape);
  return port;
}

Expected<Port> ModelReader::readPort(const onnx::ValueInfoProto &source,
                                     bool isInput) {
  auto refuse = [&](const Twine &message) {
    return createStringError((isInput ? "input '" : "output '") +
                             source.name() + "': " + message);
  };
  Port port = readType(source.name(), source.type());
  const onnx::TypeProto &type = unwrap(source.type(), port);
  if (port.isSequence || (!type.has_tensor_type() &&
                          type.value_case() != onnx::TypeProto::VALUE_NOT_SET))
    return refuse(
        "only tensors are supported, not sequences, maps or sparse tensors");
  int element = type.tensor_type().elem_type();
  if (!port.declared && (isInput || element != onnx::TensorProto::UNDEFINED))
    return refuse(
        toString(getDeclaredType(b.getContext(), element).takeError()));
  return port;
}

DictionaryAttr ModelReader::readMetadata() {
  NamedAttrList custom, metadata;
  std::map<StringRef, StringRef> entries;
  for (const onnx::StringStringEntryProto &entry : proto.metadata_props())
    if (!entry.key().empty())
      entries[entry.key()] = entry.value();
  for (auto [key, value] : entries)
    custom.append(key, b.getStringAttr(value));
  metadata.append("custom", b.getDictionaryAttr(custom));
  metadata.append("version", b.getI64IntegerAttr(proto.model_version()));
  const std::pair<StringRef, StringRef> texts[] = {
      {"producer_name", proto.producer_name()},
      {"graph_name", proto.graph().name()},
      {"domain", proto.domain()},
      {"description", proto.doc_string()},
      {"graph_description", proto.graph().doc_string()}};
  for (auto [key, text] : texts)
    metadata.append(key, b.getStringAttr(text));
  return b.getDictionaryAttr(metadata);
}

Expected<Model> ModelReader::read() {
  Frame frame;
  if (Error error = checkOperators())
    return error;
  if (countNodes(proto.graph().node()) > kMaxNodes)
    return refuseSize();
  if (Error error = readOpsets(proto.opset_import(), frame))
    return error;
  if (Error error = readGraph(proto.graph(), {frame}, model.graph))
    return error;
  if (model.graph.outputs.empty())
    return createStringError("the graph has no outputs");
  for (const onnx::ValueInfoProto &output : proto.graph().output()) {
    Expected<Port> port = readPort(output, /*isInput=*/false);
    if (!port)
      return port.takeError();
    model.outputs.push_back(*port);
  }
  model.metadata = readMetadata();
  model.irVersion = proto.ir_version();
  return std::move(model);
}

Expected<Graph> ModelReader::readCall(const onnx::FunctionProto &function,
                                      const GraphNode &call,
                                      ValueId &numValues) {
  Graph graph;
  model.numValues = numValues;
  llvm::copy_if(call.outputs, std::back_inserter(graph.outputs),
                [](ValueId id) { return id != kOmitted; });
  if (Error error = inlineCall(function, call, Frame(), graph))
    return error;
  if (Error error = schedule(graph))
    return error;
  numValues = model.numValues;
  return graph;
}

Expected<Graph> importer::readCall(const onnx::FunctionProto &function,
                                   const GraphNode &call, ValueId &numValues) {
  return ModelReader(onnx::ModelProto::default_instance(), /*path=*/"",
                     call.name.getContext())
      .readCall(function, call, numValues);
}

Expected<Model> importer::readModel(llvm::MemoryBufferRef file,
                                    MLIRContext *context) {
  onnx::ModelProto proto;
  if (Error error = parseModel(file, proto))
    return error;
  size_t declared = proto.graph().initializer_size();
  hoistWeights(*proto.mutable_graph());
  Expected<Model> model =
      ModelReader(proto, file.getBufferIdentifier(), context).read();
  if (model)
    model->numDeclaredInitializers = declared;
  return model;
}
