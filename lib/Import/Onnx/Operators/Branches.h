//===- Branches.h - Building branches, and joining them ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_BRANCHES_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_BRANCHES_H

#include "Regions.h"

namespace mlir::mx::importer {

/// Imports a branch at the node's insertion point. `side` is 0 if the condition
/// holds.
using BranchFn = function_ref<FailureOr<Values>(size_t side)>;

/// Imports each branch that may be taken, and joins what they give. One that
/// the shapes do not suit becomes a run-time error, which calls it by its name.
FailureOr<Values> buildBranches(Node &node, Expr condition,
                                std::array<StringRef, 2> names, BranchFn body);

/// Returns a condition, or its value if an enclosing branch has settled it.
Expr decide(Node &node, Expr condition);

/// Imports a node whose outputs may differ in rank between branches. `branches`
/// builds those, and in each hands the outputs to its argument. That imports as
/// many of the following nodes as it takes for the ranks to agree again.
using RestFn = function_ref<FailureOr<Values>(const Values &outputs)>;
LogicalResult fork(Node &node,
                   function_ref<FailureOr<Values>(RestFn)> branches);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_BRANCHES_H
