//===- Footprint.h - The memory that host code touches ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DIALECT_HOST_FOOTPRINT_H
#define MX_LIB_DIALECT_HOST_FOOTPRINT_H

#include "mlir/IR/Operation.h"

namespace mlir::mx::host {

/// Where an address or a view may lead.
struct Origins {
  /// Allocations, inputs, outputs and constants.
  SmallVector<Value> buffers;
  /// Those of them that it may point into the middle of.
  SmallVector<Value> shifted;
  bool isKnown = true;

  explicit Origins(Value address);
};

/// The buffers that some ops read and write.
struct Footprint {
  DenseSet<Value> read, written;
  /// False if they may touch anything.
  bool isKnown = true;
  bool hasChecks = false;
  bool hasOutputs = false;

  explicit Footprint(Operation *op);

  bool conflictsWith(const Footprint &other) const;
  void add(const Footprint &other);
};

} // namespace mlir::mx::host

#endif // MX_LIB_DIALECT_HOST_FOOTPRINT_H
