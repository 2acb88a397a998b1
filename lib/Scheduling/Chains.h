//===- Chains.h - Cuts long chains of dependent functions -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SCHEDULING_CHAINS_H
#define MX_LIB_SCHEDULING_CHAINS_H

#include "mx/Dialect/Halide/HalideOps.h"

namespace mlir::mx::halide {

/// Where the output takes a function of a function, as in `tanh(cell)`, puts
/// the outer one's argument in a func of its own, and returns that or null.
///
/// Such a chain is longer than a processor looks ahead, so one vector would
/// wait for the last. Computed for a whole tile, the halves overlap.
FuncOp cutChains(KernelOp kernel);

/// Puts all that the output computes in a func of its own, and returns that.
/// The two can then be vectorised along different vars.
FuncOp cutOutput(KernelOp kernel);

} // namespace mlir::mx::halide

#endif // MX_LIB_SCHEDULING_CHAINS_H
