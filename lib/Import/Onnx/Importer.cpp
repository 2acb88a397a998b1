//===- Importer.cpp - Importing graphs, one node at a time ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Control flow imports some nodes more than once, to find ranks and sizes.
/// These bound the work, which nesting could make exponential.
static constexpr int64_t kImportsPerNode = 32;
static constexpr int64_t kSpareImports = 20'000;
static constexpr int64_t kMaxImportDepth = 4 * kMaxNesting;

Importer::Importer(const Model &model, MLIRContext *context)
    : model(model), context(context), values(model.numValues),
      handler(context,
              [this](Diagnostic &diagnostic) {
                if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
                  return failure();
                if (!error)
                  error = {Fault::Refusal};
                if (error->message.empty())
                  error->message = diagnostic.str();
                return success();
              }),
      nodesLeft(kImportsPerNode * model.numNodes + kSpareImports) {}

InFlightDiagnostic Importer::report(Fault fault) {
  if (!error)
    error = {fault};
  return emitError(UnknownLoc::get(context));
}

Values Importer::lookup(ArrayRef<ValueId> ids) const {
  Values found;
  for (ValueId id : ids)
    found.push_back(id == kOmitted ? OnnxValue() : values[id]);
  return found;
}

FailureOr<Values> Importer::importGraph(Block *block, const Graph &graph,
                                        Continuation continuation) {
  OpBuilder b(context);
  b.setInsertionPointToEnd(block);
  nodesLeft -= graph.initializers.size();
  for (const auto &[name, id, tensor, port] : graph.initializers) {
    // A weight that became an argument is bound already.
    if (&graph != &model.graph || !values[id].tensor)
      values[id] = {
          arith::ConstantOp::create(b, NameLoc::get(name), tensor.value),
          tensor.declared};
  }
  return importNodes(block, {graph, 0, graph.nodes.size(), continuation});
}

FailureOr<Values> Importer::importGraph(Block *block, const Graph &graph) {
  return importGraph(block, graph, [&](Block *) -> FailureOr<Values> {
    return lookup(graph.outputs);
  });
}

LogicalResult
Importer::importCall(Node &node,
                     function_ref<llvm::Expected<Graph>(ValueId &)> define) {
  ValueId numValues = values.size();
  llvm::Expected<Graph> graph = define(numValues);
  if (graph.errorIsA<OpenInputError>())
    return node.report(Fault::Unknown) << toString(graph.takeError());
  if (!graph)
    return node.refuse() << toString(graph.takeError());
  values.resize(numValues);
  nodesLeft += 2 * graph->nodes.size();
  llvm::SaveAndRestore named(caller, caller ? caller : &node.source);
  FailureOr<Values> results = importGraph(node.getInsertionBlock(), *graph);
  if (failed(results))
    return failure();
  for (auto [id, value] : llvm::zip_equal(graph->outputs, *results))
    values[id] = value;
  node.hasBoundOutputs = true;
  return success();
}

FailureOr<Values> Importer::importNodes(Block *block, Cursor cursor) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  while (cursor.next < cursor.end) {
    Node node(*this, block, cursor.graph.nodes[cursor.next++], cursor);
    if (--nodesLeft < 0 || depth > kMaxImportDepth)
      return node.report(Fault::Unknown)
             << "too many ranks and sizes depend on control flow";
    if (failed(node.import()))
      return failure();
    if (cursor.results)
      return std::move(*cursor.results);
  }
  return cursor.continuation(block);
}
