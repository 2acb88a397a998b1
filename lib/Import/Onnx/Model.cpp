//===- Model.cpp - Element types, and the order of nodes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

Type importer::getComputeType(Type declared) {
  if (declared.isF16() || declared.isBF16())
    return Float32Type::get(declared.getContext());
  if (declared.isUnsignedInteger())
    return IntegerType::get(declared.getContext(),
                            declared.getIntOrFloatBitWidth());
  return declared;
}

std::string importer::getTypeName(Type declared) {
  if (declared.isInteger(1))
    return "bool";
  const char *kind = declared.isBF16()              ? "bfloat"
                     : declared.isFloat()           ? "float"
                     : declared.isUnsignedInteger() ? "uint"
                                                    : "int";
  return kind + std::to_string(declared.getIntOrFloatBitWidth());
}

bool importer::isWithinLimits(ArrayRef<int64_t> shape) {
  uint64_t count = 1;
  for (int64_t size : shape)
    if (size != 0 && ShapedType::isStatic(size))
      count = llvm::SaturatingMultiply<uint64_t>(count, size);
  return std::ssize(shape) <= kMaxRank && count <= uint64_t(kMaxElements);
}

std::string importer::getLimitsMessage() {
  return ("the shape is too large: a tensor has at most " + Twine(kMaxRank) +
          " dimensions and " + Twine(kMaxElements) + " elements")
      .str();
}

/// Returns the values that a node or its subgraphs use.
static SmallVector<ValueId> getUses(const GraphNode &node) {
  SmallVector<ValueId> uses = llvm::to_vector(node.inputs);
  for (const NodeAttribute &attribute : node.attributes)
    if (attribute.graph)
      llvm::append_range(uses, attribute.graph->captures);
  llvm::erase(uses, kOmitted);
  return uses;
}

/// Sorts by depth-first search, which leaves a sorted graph as it is.
static llvm::Error sortNodes(std::vector<GraphNode> &nodes) {
  DenseMap<ValueId, size_t> producers;
  for (auto [position, node] : llvm::enumerate(nodes))
    for (ValueId id : node.outputs)
      producers[id] = position;

  enum class State { New, Open, Done };
  std::vector<State> states(nodes.size(), State::New);
  std::vector<GraphNode> sorted;
  std::vector<std::pair<size_t, SmallVector<ValueId>>> stack;
  auto open = [&](size_t position) {
    if (states[position] != State::New)
      return;
    states[position] = State::Open;
    stack.emplace_back(position, getUses(nodes[position]));
  };
  for (size_t root : llvm::seq(nodes.size())) {
    for (open(root); !stack.empty();) {
      auto &[position, uses] = stack.back();
      if (uses.empty()) {
        states[position] = State::Done;
        sorted.push_back(std::move(nodes[position]));
        stack.pop_back();
        continue;
      }
      auto producer = producers.find(uses.pop_back_val());
      if (producer == producers.end())
        continue;
      if (states[producer->second] == State::Open)
        return llvm::createStringError("the graph has a cycle through node '" +
                                       nodes[position].name.getValue() + "'");
      open(producer->second);
    }
  }
  nodes = std::move(sorted);
  return llvm::Error::success();
}

llvm::Error importer::schedule(Graph &graph) {
  if (llvm::Error error = sortNodes(graph.nodes))
    return error;

  DenseSet<ValueId> defined(llvm::from_range, graph.inputs);
  for (const Initializer &initializer : graph.initializers)
    defined.insert(initializer.id);
  auto use = [&](ArrayRef<ValueId> ids, size_t position) {
    for (ValueId id : ids) {
      graph.lastUses[id] = position;
      if (defined.insert(id).second)
        graph.captures.push_back(id);
    }
  };
  for (auto [position, node] : llvm::enumerate(graph.nodes)) {
    use(getUses(node), position);
    defined.insert_range(node.outputs);
  }
  use(graph.outputs, graph.nodes.size());
  return llvm::Error::success();
}

/// Finds the first states of recurrent nodes. Returns whether any node of the
/// graph takes weights.
static bool findFirstStates(const Graph &graph, DenseSet<ValueId> &states) {
  constexpr size_t kFirstState = 5, kStateCount = 2;
  bool hasWeights = false;
  for (const GraphNode &node : graph.nodes) {
    StringRef name = node.op->name;
    bool isRecurrent = name.ends_with("LSTM") || name == "GRU" || name == "RNN";
    if (isRecurrent && node.inputs.size() > kFirstState)
      states.insert_range(ArrayRef(node.inputs)
                              .drop_front(kFirstState)
                              .take_front(kStateCount));
    hasWeights |= isRecurrent || name.contains("Conv") ||
                  name.contains("MatMul") || name.contains("Gemm") ||
                  name == "Einsum";
    for (const NodeAttribute &attribute : node.attributes)
      hasWeights |=
          attribute.graph && findFirstStates(*attribute.graph, states);
  }
  return hasWeights;
}

// Listing an initializer as an input offers it, from version 4 of the format
// on. But some exporters still list every one, and weights that may change
// cannot be packed.
SmallVector<const Initializer *>
importer::getOfferedInitializers(const Model &model) {
  if (model.irVersion < 4)
    return {};
  DenseSet<ValueId> states;
  bool isHabit = findFirstStates(model.graph, states) &&
                 llvm::all_of(model.graph.initializers, [](auto &initializer) {
                   return initializer.port.has_value();
                 });
  SmallVector<const Initializer *> offered;
  for (const Initializer &initializer : model.graph.initializers)
    if (initializer.port && (!isHabit || states.contains(initializer.id)))
      offered.push_back(&initializer);
  return offered;
}
