//===- Importer.h - Importing graphs, one node at a time --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_IMPORTER_H
#define MX_LIB_IMPORT_ONNX_IMPORTER_H

#include "Expr.h"
#include "Model.h"
#include "llvm/ADT/ScopedHashTable.h"
#include "llvm/ADT/SetVector.h"

#include <deque>
#include <map>

namespace mlir::mx::importer {

/// Part of a sequence: one tensor, or several stacked along a first axis.
struct Piece {
  /// Null for what earlier passes of a loop added, which is out of reach.
  Value tensor;
  /// How many of a stack's rows are in use. Null for one tensor.
  OpFoldResult height;
  /// For each dimension of a stack in which its tensors may differ, a list of
  /// their sizes. The stack then has room for the largest.
  std::map<int64_t, Value> lengths;
  /// Where a piece without a tensor records that something needed it.
  bool *isMissed = nullptr;

  bool isStack() const { return bool(height); }
  bool operator==(const Piece &) const = default;
};

using Pieces = SmallVector<Piece, 0>;

/// A tensor, or a sequence of tensors. Sequences exist only during the import.
struct OnnxValue {
  /// Null for a sequence.
  Value tensor;
  /// The element type as ONNX has it. Null for an omitted input.
  Type declared;
  Pieces pieces;
  /// For an optional, a tensor of one boolean. Unless that holds, the rest only
  /// stands in for a value.
  Value presence;
  /// Whether it is an output of the model, whose rank alone may vary.
  bool isOutput = false;
  /// If that rank does vary, a tensor that holds it. The further sizes are 1.
  Value rank;

  bool isSequence() const { return declared && !tensor; }
};

using Values = SmallVector<OnnxValue, 2>;

/// Imports whatever follows some nodes at the end of a block, and returns the
/// values that outlive it.
using Continuation = function_ref<FailureOr<Values>(Block *)>;

/// The nodes of a graph that remain to be imported, and what follows them. A
/// node may take some of them over, as `If` does for branches it cannot join.
struct Cursor {
  const Graph &graph;
  size_t next, end;
  Continuation continuation;
  /// Set by a node that has run the continuation itself.
  std::optional<Values> results;
};

/// What the checks that have been built imply about an integer. One that has an
/// entry is not negative.
struct Fact {
  /// A constant, or a value that stands for all that equal it.
  OpFoldResult equal;
  /// An exclusive upper bound.
  OpFoldResult bound;
};
using Facts = llvm::ScopedHashTable<Value, Fact>;

enum class Fault {
  /// The model is invalid, or uses something that mx does not support.
  Refusal,
  /// The shapes do not suit a node. In a branch, that is a run-time error.
  Mismatch,
  /// A rank depends on something that is only known at run time.
  Unknown,
  /// Two branches differ in rank.
  Divergence
};

struct ImportError {
  Fault fault;
  std::string message;
};

class Importer {
public:
  Importer(const Model &model, MLIRContext *context);

  OnnxValue &operator[](ValueId id) { return values[id]; }
  Values lookup(ArrayRef<ValueId> ids) const;

  /// Imports a graph at the end of `block`, then whatever follows it.
  FailureOr<Values> importGraph(Block *block, const Graph &graph,
                                Continuation continuation);
  /// Imports a graph whose inputs are bound, and returns its outputs.
  FailureOr<Values> importGraph(Block *block, const Graph &graph);
  FailureOr<Values> importNodes(Block *block, Cursor cursor);

  /// Imports the nodes that `define` gives in place of `node`. It numbers their
  /// values from its argument on, and moves that past them.
  LogicalResult
  importCall(Node &node, function_ref<llvm::Expected<Graph>(ValueId &)> define);

  /// Starts the error that `error` will hold, unless there is one already.
  InFlightDiagnostic report(Fault fault);

  /// A region that may not run opens a scope of its own.
  Facts facts;
  /// The conditions of the enclosing branches, and whether each holds.
  SmallVector<std::pair<Value, bool>> decisions;
  /// The first error. Control flow clears it to try another way.
  std::optional<ImportError> error;
  /// A node may be imported many times, and warns once.
  SetVector<StringAttr> warnings;
  /// The node whose definition as a function is being imported, if any. The
  /// nodes of that go by its name.
  const GraphNode *caller = nullptr;
  /// The number of the pass of each enclosing loop.
  SmallVector<Value> passes;
  /// Gives the argument that holds the state of the random operators.
  std::function<Value()> getGenerator;

private:
  const Model &model;
  MLIRContext *context;
  std::deque<OnnxValue> values;
  Facts::ScopeTy outermost{facts};
  ScopedDiagnosticHandler handler;
  int64_t nodesLeft;
  int64_t depth = 0;
};

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_IMPORTER_H
