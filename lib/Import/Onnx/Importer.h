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

namespace mlir::mx::importer {

/// Part of a sequence: one tensor, or several stacked along a first axis.
struct Piece {
  Value tensor;
  bool isStack = false;

  bool operator==(const Piece &) const = default;
};

/// A tensor, or a sequence of tensors. Sequences exist only during the import.
struct OnnxValue {
  /// Null for a sequence.
  Value tensor;
  /// The element type as ONNX has it. Null for an omitted input.
  Type declared;
  SmallVector<Piece, 0> pieces;
  /// Stands for what earlier iterations of a loop put before the pieces.
  const void *earlierPieces = nullptr;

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
  /// The branches of an `If` differ in rank.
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

  /// Starts the error that `error` will hold, unless there is one already.
  InFlightDiagnostic report(Fault fault);

  /// A region that may not run opens a scope of its own.
  Facts facts;
  /// The conditions of the enclosing branches, and whether each holds.
  SmallVector<std::pair<Value, bool>> decisions;
  /// The first error. Control flow clears it to try another way.
  std::optional<ImportError> error;

private:
  const Model &model;
  MLIRContext *context;
  std::vector<OnnxValue> values;
  Facts::ScopeTy outermost{facts};
  ScopedDiagnosticHandler handler;
  int64_t nodesLeft;
  int64_t depth = 0;
};

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_IMPORTER_H
