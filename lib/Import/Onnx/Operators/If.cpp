//===- If.cpp - If, and the optionals that it tests -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Branches.h"

using namespace mlir;
using namespace mlir::mx::importer;

static constexpr StringLiteral kBranchNames[] = {"then_branch", "else_branch"};

static LogicalResult importIf(Node &node) {
  for (StringRef name : kBranchNames) {
    const Graph *graph = node.getGraph(name);
    if (graph && (!graph->inputs.empty() ||
                  graph->outputs.size() != node.getNumOutputs()))
      node.refuse() << name << " must have no inputs and "
                    << node.getNumOutputs() << " outputs";
  }
  Expr condition = node.getScalar(node.getInput(0));
  if (Expr simpler = toIndex(condition);
      simpler.getType() == condition.getType())
    condition = simpler;
  if (node.hasFailed())
    return failure();

  return fork(node, [&](RestFn rest) {
    auto importBranch = [&](size_t side) {
      const Graph &graph = *node.getGraph(kBranchNames[side]);
      return node.importer.importGraph(
          node.getInsertionBlock(), graph, [&](Block *block) {
            OpBuilder::InsertionGuard guard(node);
            node.setInsertionPointToEnd(block);
            return rest(node.importer.lookup(graph.outputs));
          });
    };
    return buildBranches(node, decide(node, condition),
                         {"its then_branch", "its else_branch"}, importBranch);
  });
}

static Value getFlagTensor(Node &node, bool flag) {
  return fromElements(node, {}, Expr(flag), node.getI1Type());
}

static LogicalResult importOptional(Node &node) {
  std::optional<Port> type = node.getPort("type");
  bool isPresent = node.getNumInputs() > 0;
  OnnxValue value;
  if (isPresent) {
    value = node.getOnnxInputs().front();
  } else if (!type || !type->declared) {
    return node.refuse() << "it needs an input, or a 'type' of numbers";
  } else {
    value.declared = type->declared;
    if (!type->isSequence)
      value.tensor = fill(node, Shape(type->shape ? type->shape.size() : 0, 0),
                          0, getComputeType(type->declared));
  }
  value.presence = getFlagTensor(node, isPresent);
  return node.setOnnxOutputs({value});
}

static LogicalResult importOptionalHasElement(Node &node) {
  return node.setOutputs(node.getNumInputs()
                             ? getPresence(node, node.getOnnxInputs().front())
                             : getFlagTensor(node, false));
}

static LogicalResult importOptionalGetElement(Node &node) {
  OnnxValue value = node.getOnnxInputs().front();
  if (Value presence = std::exchange(value.presence, {}))
    node.require(node.getScalar(presence), "the optional has no value");
  return node.setOnnxOutputs({value});
}

void mx::importer::addIfOperators(OperatorTable &table) {
  table.add("If", "B", importIf);
  table.add("Optional", "?V", importOptional,
            "An output of the model must have a value");
  table.add("OptionalGetElement", "V", importOptionalGetElement);
  table.add("OptionalHasElement", "?V", importOptionalHasElement);
}
