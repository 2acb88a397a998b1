//===- Mutator.cpp - Mutations that keep a model well formed --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Nearly every change of raw bytes stops in protobuf or at an unknown name.
// These change what the operators see: wiring, sizes, types and attributes.

#include "Protobuf.h"
#include "mx/Import/Onnx/Import.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace mlir;
using onnx::AttributeProto;
using onnx::TensorProto;

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

static std::vector<std::string> listOperators() {
  DialectRegistry registry;
  mx::registerOnnxOperators(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  std::string table;
  llvm::raw_string_ostream os(table);
  mx::printOnnxOperators(&context, os);
  std::vector<std::string> names;
  for (StringRef line : llvm::split(table, '\n'))
    if (line.consume_front("| `"))
      names.push_back(line.split('`').first.str());
  return names;
}

namespace {
class Mutator {
public:
  Mutator(onnx::ModelProto &model, std::minstd_rand &random)
      : model(model), random(random) {
    collect(*model.mutable_graph());
  }

  /// Applies one mutation, if the model has a part for it.
  void mutate();

private:
  void collect(onnx::GraphProto &graph);
  void appendNode(onnx::GraphProto &graph);
  void changeTensor(TensorProto &tensor);
  void changeAttribute(AttributeProto &attribute);
  void changeInput(onnx::TypeProto::Tensor &type);

  /// Applies `change` to one of `items`.
  template <typename Item, typename Change>
  void changeOne(std::vector<Item *> &items, Change change) {
    if (!items.empty())
      change(*items[below(items.size())]);
  }

  size_t below(size_t count) { return random() % count; }
  std::string drawName() { return names[below(names.size())]; }
  int drawType() { return 1 + below(TensorProto::BFLOAT16); }
  int64_t drawInteger();
  float drawFloat();
  void drawOperator(onnx::NodeProto &node);

  onnx::ModelProto &model;
  std::minstd_rand &random;
  std::vector<std::string> names = {""};
  std::vector<onnx::GraphProto *> graphs;
  std::vector<onnx::NodeProto *> nodes;
  std::vector<AttributeProto *> attributes;
  std::vector<TensorProto *> tensors;
  std::vector<onnx::TypeProto::Tensor *> inputs;
};
} // namespace

void Mutator::collect(onnx::GraphProto &graph) {
  graphs.push_back(&graph);
  for (onnx::ValueInfoProto &input : *graph.mutable_input()) {
    names.push_back(input.name());
    inputs.push_back(input.mutable_type()->mutable_tensor_type());
  }
  for (TensorProto &tensor : *graph.mutable_initializer()) {
    names.push_back(tensor.name());
    tensors.push_back(&tensor);
  }
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    nodes.push_back(&node);
    llvm::append_range(names, node.output());
    for (AttributeProto &attribute : *node.mutable_attribute()) {
      attributes.push_back(&attribute);
      if (attribute.has_t())
        tensors.push_back(attribute.mutable_t());
      if (attribute.has_g())
        collect(*attribute.mutable_g());
    }
  }
}

int64_t Mutator::drawInteger() {
  static constexpr int64_t kLarge[] = {17,        65537,         INT32_MAX,
                                       1LL << 31, 1LL << 32,     1LL << 62,
                                       INT64_MAX, INT64_MIN + 1, INT64_MIN};
  return below(4) ? int64_t(below(9)) - 3 : kLarge[below(std::size(kLarge))];
}

float Mutator::drawFloat() {
  static constexpr float kOdd[] = {0.5, 1e-30, 1e30, INFINITY, -INFINITY, NAN};
  return below(2) ? drawInteger() : kOdd[below(std::size(kOdd))];
}

void Mutator::drawOperator(onnx::NodeProto &node) {
  static const std::vector<std::string> kOperators = listOperators();
  StringRef name = kOperators[below(kOperators.size())];
  auto [domain, type] =
      name.contains('.') ? name.rsplit('.') : std::pair(StringRef(), name);
  node.set_domain(domain.str());
  node.set_op_type(type.str());
}

void Mutator::appendNode(onnx::GraphProto &graph) {
  onnx::NodeProto &node = *graph.add_node();
  if (!nodes.empty() && below(2)) {
    onnx::NodeProto twin = *nodes[below(nodes.size())];
    node = std::move(twin);
    node.clear_output();
    if (node.input_size())
      node.set_input(0, drawName());
  } else {
    drawOperator(node);
    for (size_t count = 1 + below(3); count; --count)
      node.add_input(drawName());
  }
  node.add_output(std::to_string(random()));
  if (graph.output_size()) {
    onnx::ValueInfoProto &output =
        *graph.mutable_output(below(graph.output_size()));
    output.Clear();
    output.set_name(node.output(0));
  }
}

/// Changes an element, or makes the tensor a small one of another shape.
void Mutator::changeTensor(TensorProto &tensor) {
  std::string &bytes = *tensor.mutable_raw_data();
  bool isFloat = tensor.data_type() == TensorProto::FLOAT;
  size_t width = isFloat ? sizeof(float) : sizeof(int64_t);
  auto draw = [&](size_t position) {
    int64_t bits =
        isFloat ? std::bit_cast<int32_t>(drawFloat()) : drawInteger();
    std::memcpy(&bytes[position * width], &bits, width);
  };
  if (bytes.size() >= width && below(3))
    return draw(below(bytes.size() / width));

  tensor.set_data_type(isFloat ? TensorProto::FLOAT : TensorProto::INT64);
  tensor.clear_dims();
  size_t count = 1;
  for (size_t rank = below(4); rank; --rank) {
    tensor.add_dims(below(5));
    count *= *tensor.dims().rbegin();
  }
  bytes.resize(count * width);
  llvm::for_each(llvm::seq(count), draw);
}

void Mutator::changeAttribute(AttributeProto &attribute) {
  attribute.set_i(drawInteger());
  attribute.set_f(drawFloat());
  if (attribute.floats_size())
    attribute.set_floats(below(attribute.floats_size()), drawFloat());
  if (attribute.ints().empty() || below(8) == 0)
    attribute.add_ints(drawInteger());
  else if (below(8) == 0)
    attribute.mutable_ints()->RemoveLast();
  else
    attribute.set_ints(below(attribute.ints_size()), drawInteger());
}

/// A negative size is a dynamic one.
void Mutator::changeInput(onnx::TypeProto::Tensor &type) {
  auto &dims = *type.mutable_shape()->mutable_dim();
  if (below(8) == 0)
    type.set_elem_type(drawType());
  else if (dims.empty() || below(8) == 0)
    dims.Add()->set_dim_value(drawInteger());
  else if (below(8) == 0)
    dims.RemoveLast();
  else
    dims[below(dims.size())].set_dim_value(drawInteger());
}

void Mutator::mutate() {
  switch (below(12)) {
  case 0:
    return changeOne(nodes, [&](auto &node) { drawOperator(node); });
  case 1:
    return changeOne(nodes, [&](onnx::NodeProto &node) {
      int index = below(node.input_size() + 1);
      *(index < node.input_size() ? node.mutable_input(index)
                                  : node.add_input()) = drawName();
    });
  case 2:
    return changeOne(graphs, [&](auto &graph) { appendNode(graph); });
  case 3:
    for (onnx::OperatorSetIdProto &opset : *model.mutable_opset_import())
      opset.set_version(1 + below(mx::importer::kNewestOpset));
    return;
  case 4:
  case 5:
  case 6:
    return changeOne(tensors, [&](auto &tensor) { changeTensor(tensor); });
  case 7:
  case 8:
    return changeOne(attributes, [&](auto &one) { changeAttribute(one); });
  default:
    return changeOne(inputs, [&](auto &type) { changeInput(type); });
  }
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  onnx::ModelProto model;
  if (random() % 8 && model.ParseFromArray(data, size)) {
    for (int count = 1 + random() % 3; count; --count)
      Mutator(model, random).mutate();
    if (model.ByteSizeLong() <= maxSize &&
        model.SerializeToArray(data, maxSize))
      return model.GetCachedSize();
  }
  return LLVMFuzzerMutate(data, size, maxSize);
}
