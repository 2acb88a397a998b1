//===- HoistWeights.cpp - Weights that are not initializers ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Some exporters keep weights in Constant nodes or in subgraphs, among
// exponents, bounds and scales. What a tensor is used for tells the two apart.
//
//===----------------------------------------------------------------------===//

#include "Protobuf.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

/// The inputs at which a layer takes weights, as bits.
static unsigned getWeightInputs(StringRef op) {
  return llvm::StringSwitch<unsigned>(op)
      .Cases({"Conv", "ConvTranspose", "PRelu"}, 0b110)
      .Cases({"MatMul", "Gemm", "Einsum"}, 0b111)
      .Cases({"LSTM", "GRU", "RNN"}, 0b10001110)
      .EndsWith("Normalization", 0b11110)
      .Case("Gather", 0b1)
      .Default(0);
}

/// The inputs whose elements an operator only passes on, as bits.
static unsigned getMovedInputs(StringRef op) {
  return llvm::StringSwitch<unsigned>(op)
      .Cases({"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
              "Transpose", "Slice", "Split"},
             0b1)
      .Case("Concat", ~0U)
      .Default(0);
}

bool importer::isFloat(const onnx::TensorProto &tensor) {
  return llvm::is_contained<int>(
      {onnx::TensorProto::FLOAT, onnx::TensorProto::DOUBLE,
       onnx::TensorProto::FLOAT16, onnx::TensorProto::BFLOAT16},
      tensor.data_type());
}

static const onnx::TensorProto *getConstant(const onnx::NodeProto &node) {
  bool isTensor = node.op_type() == "Constant" && node.domain().empty() &&
                  node.input_size() == 0 && node.output_size() == 1 &&
                  node.attribute_size() == 1 &&
                  node.attribute(0).name() == "value";
  return isTensor ? &node.attribute(0).t() : nullptr;
}

namespace {
class Hoister {
public:
  explicit Hoister(onnx::GraphProto &main) : main(main) {
    survey(main);
    // Exporters that use initializers keep only fixed numbers in other places.
    bool hasInitializers = llvm::any_of(main.initializer(), isFloat);
    walkNodes(main.node(), [&](const onnx::NodeProto &node) {
      markInputs(node, getWeightInputs(node.op_type()), layerWeights);
      if (!hasInitializers &&
          llvm::is_contained({"Add", "Sub", "Mul"}, node.op_type()))
        markInputs(node, ~0U, operands);
    });
  }

  void hoist(onnx::GraphProto &graph) {
    if (&graph != &main)
      moveIf(*graph.mutable_initializer(), [&](onnx::TensorProto &tensor) {
        return take(tensor.name(), tensor);
      });
    moveIf(*graph.mutable_node(), [&](onnx::NodeProto &node) {
      for (onnx::AttributeProto &attribute : *node.mutable_attribute())
        if (attribute.has_g())
          hoist(*attribute.mutable_g());
      return getConstant(node) &&
             take(node.output(0), *node.mutable_attribute(0)->mutable_t());
    });
  }

private:
  void survey(const onnx::GraphProto &graph) {
    for (const onnx::TensorProto &tensor : graph.initializer())
      ++definitions[tensor.name()];
    for (const onnx::ValueInfoProto &input : graph.input())
      ++definitions[input.name()];
    for (const onnx::NodeProto &node : graph.node()) {
      for (const std::string &name : node.output()) {
        ++definitions[name];
        producers[name].push_back(&node);
      }
      for (const onnx::AttributeProto &attribute : node.attribute())
        survey(attribute.g());
    }
  }

  /// Adds to `names` the chosen inputs, and all that their elements come from.
  void markInputs(const onnx::NodeProto &user, unsigned chosen,
                  llvm::StringSet<> &names) {
    SmallVector<std::pair<const onnx::NodeProto *, unsigned>> work = {
        {&user, chosen}};
    while (!work.empty()) {
      auto [node, bits] = work.pop_back_val();
      for (auto [index, name] : llvm::enumerate(node->input()))
        if (bits >> std::min<size_t>(index, 31) & 1 && !name.empty() &&
            names.insert(name).second)
          for (const onnx::NodeProto *producer : producers.lookup(name))
            work.emplace_back(producer, getMovedInputs(producer->op_type()));
    }
  }

  /// Moves a tensor to the main graph if it is a weight.
  bool take(std::string name, onnx::TensorProto &tensor) {
    bool hasMany =
        llvm::any_of(tensor.dims(), [](int64_t size) { return size > 1; });
    if (!isFloat(tensor) || definitions.lookup(name) != 1 ||
        !(layerWeights.contains(name) || (hasMany && operands.contains(name))))
      return false;
    tensor.set_name(std::move(name));
    main.add_initializer()->Swap(&tensor);
    return true;
  }

  /// Removes the elements that `move`, which may change them, has taken.
  static void moveIf(auto &elements, auto move) {
    int kept = 0;
    for (int index : llvm::seq(elements.size()))
      if (!move(elements[index]))
        elements.SwapElements(kept++, index);
    elements.DeleteSubrange(kept, elements.size() - kept);
  }

  onnx::GraphProto &main;
  llvm::StringMap<int> definitions;
  llvm::StringMap<SmallVector<const onnx::NodeProto *, 1>> producers;
  /// What reaches a layer as its weights, and what reaches a sum or a product.
  llvm::StringSet<> layerWeights, operands;
};
} // namespace

void importer::hoistWeights(onnx::GraphProto &graph) {
  Hoister(graph).hoist(graph);
}
