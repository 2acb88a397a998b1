//===- Convolution.h - The roles of a window's loops ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TRANSFORMS_CONVOLUTION_H
#define MX_LIB_TRANSFORMS_CONVOLUTION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::mx {

/// A contraction that slides a filter of static shape over an image.
struct Convolution {
  OpOperand *image, *filter;
  /// The loops over the groups, and then over the channels that each gives.
  SmallVector<unsigned> outputs;
  /// The loop over the channels that are summed.
  std::optional<unsigned> inputs;
  /// How many channels a group gives.
  int64_t channels = 1;
  /// At how many places the filter is used. An open size is taken to be long.
  double positions = 1;

  static std::optional<Convolution> match(linalg::GenericOp op);
};

/// Returns the result of `map` that is `loop` alone.
std::optional<unsigned> findDim(AffineMap map, unsigned loop);

/// Marks a loop over strips.
inline constexpr StringLiteral kStripsAttr = "mx.strips";

/// Returns the ops that no loop repeats but one over strips, in program order.
SmallVector<Operation *> getOpsOutsideLoops(func::FuncOp function);

/// Returns whether `function` keeps a state between calls. A random generator's
/// does not count.
bool hasResidentState(func::FuncOp function);

/// Returns whether `function` seems to give back a state beside its outputs.
/// Its open lengths are then short.
bool returnsState(func::FuncOp function);

} // namespace mlir::mx

#endif // MX_LIB_TRANSFORMS_CONVOLUTION_H
