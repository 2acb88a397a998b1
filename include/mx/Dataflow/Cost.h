//===- Cost.h - Counting work and bytes -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_COST_H
#define MX_DATAFLOW_COST_H

#include "mlir/IR/SymbolTable.h"

namespace mlir::mx::dataflow {

// A dynamic size or trip count counts as 1, since a device streams frames of a
// batch of 1. Counts saturate, at a value that leaves room to multiply them.

int64_t addCosts(int64_t a, int64_t b);

/// Returns the bytes of a tensor or a scalar.
int64_t countBytes(Type type);

/// What running an op takes, its regions and callees included.
struct Cost {
  int64_t operations = 0;
  /// The constants that are defined inside it.
  int64_t weightBytes = 0;
};

class CostCounter {
public:
  Cost count(Operation *op);

private:
  SymbolTableCollection symbols;
  DenseMap<Operation *, Cost> callees;
};

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_COST_H
