//===- Graphviz.cpp - A picture of a partition ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "Placement.h"

#include "mx/Support/Interface.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::dataflow;

/// Returns a label with one line per string that is not empty.
static std::string quote(ArrayRef<StringRef> lines) {
  std::string label;
  for (StringRef line : lines) {
    if (!line.empty() && !label.empty())
      label += "\\n";
    for (char c :
         llvm::json::isUTF8(line) ? line.str() : llvm::json::fixUTF8(line)) {
      if (c == '"' || c == '\\')
        label += '\\';
      if (c == '&')
        label += "&amp;";
      else
        label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return '"' + label + '"';
}

namespace {

class GraphPrinter {
public:
  GraphPrinter(const Refusals &refusals, raw_ostream &os)
      : refusals(refusals), os(os) {}

  void print(Block &body) {
    auto function = cast<func::FuncOp>(body.getParentOp());
    os << "digraph partition {\n"
       << "node [shape=box, style=filled, fillcolor=white];\n";
    for (BlockArgument input : body.getArguments())
      if (llvm::none_of(input.getUsers(), llvm::IsaPred<UnpackOp>))
        ids[input] = printPort(getArgumentName(function, input.getArgNumber()));
    printNodes(body);

    for (auto [op, id] : operators)
      for (Value operand : op->getOperands())
        printEdge(operand, id);
    for (auto [index, output] : llvm::enumerate(body.back().getOperands()))
      if (!output.getDefiningOp<PackOp>())
        printEdge(output, printPort(getResultName(function, index)));
    os << "}\n";
  }

private:
  int printPort(StringRef label) {
    os << 'n' << nextId << " [shape=ellipse, label=" << quote({label})
       << "];\n";
    return nextId++;
  }

  void printNodes(Block &block) {
    for (Operation &op : block) {
      if (auto subgraph = dyn_cast<SubgraphOp>(op))
        printCluster(*subgraph.getBody(), subgraph.getDevice());
      else if (auto stage = dyn_cast<StageOp>(op))
        printCluster(*stage.getBody(),
                     "chip " + std::to_string(stage.getChip()));
      else if (auto node = dyn_cast<OperatorOp>(op))
        printOperator(node);
    }
  }

  void printCluster(Block &block, StringRef label) {
    os << "subgraph cluster" << nextId++ << " {\nlabel=" << quote(label)
       << ";\n";
    printNodes(block);
    os << "}\n";
  }

  void printOperator(OperatorOp op) {
    os << 'n' << nextId << " [label="
       << quote({op.getKind(), getNodeName(op), refusals.lookup(op)})
       << ", fillcolor=" << (refusals.contains(op) ? "gainsboro" : "palegreen")
       << "];\n";
    for (Value result : op.getResults())
      ids[result] = nextId;
    operators.emplace_back(op, nextId++);
  }

  /// State is drawn as a dashed edge from its writer back to its reader.
  void printEdge(Value value, int target) {
    value = getOrigin(value, /*intoStages=*/true);
    auto unpack = value.getDefiningOp<UnpackOp>();
    if (unpack)
      for (Operation *user : unpack.getState().getUsers())
        if (isa<PackOp>(user))
          value = getOrigin(
              user->getOperand(cast<OpResult>(value).getResultNumber()),
              /*intoStages=*/true);
    if (auto source = ids.find(value); source != ids.end())
      os << 'n' << source->second << " -> n" << target
         << " [label=" << quote({llvm::formatv("{0}", value.getType()).str()})
         << (unpack ? ", style=dashed, constraint=false" : "") << "];\n";
  }

  const Refusals &refusals;
  raw_ostream &os;
  /// The node that defines each value. Weights have none.
  DenseMap<Value, int> ids;
  std::vector<std::pair<Operation *, int>> operators;
  int nextId = 0;
};

} // namespace

void mx::dataflow::printGraph(Block &body, const Refusals &refusals,
                              raw_ostream &os) {
  GraphPrinter(refusals, os).print(body);
}
