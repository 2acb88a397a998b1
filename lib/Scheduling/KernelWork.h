//===- KernelWork.h - What a kernel does, and along which var ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SCHEDULING_KERNELWORK_H
#define MX_LIB_SCHEDULING_KERNELWORK_H

#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Machine/CostModel.h"

namespace mlir::mx::halide {

/// Returns the extent of an rvar, or `ShapedType::kDynamic`.
int64_t getExtent(Value rvar);

/// What one definition of a func does at one point.
struct StageWork {
  Operation *op;
  SmallVector<Access> accesses;
  int64_t operations = 0;
  double count = 1;

  explicit StageWork(Operation *stage);

  /// Returns whether one index takes both, as a window's position and tap.
  bool slides(Value var, Value rvar) const;

  /// Returns the last rvar of an update along which no access has gaps, or
  /// null.
  Value findDenseRvar() const;
};

/// The loop that every recipe vectorises.
struct Vector {
  /// Null if no var gains from it.
  VarOp var;
  int64_t lanes = 1;
  Tail tail = Tail::RoundUp;
  /// Without `var`, how many partial results each reduction keeps along its
  /// dense rvar, or 0.
  int64_t partials = 0;
};

/// The facts about a kernel's algorithm that the recipes decide from.
struct KernelWork {
  KernelOp kernel;
  const Processor &processor;
  SmallVector<VarOp> vars;
  /// Its last accesses are the stores.
  StageWork output;
  SmallVector<StageWork, 0> reductions;
  /// The most values that one update changes. The others can wait in memory.
  int64_t sums = 1;
  LoopNest nest;
  Vector vector;

  KernelWork(KernelOp kernel, const Processor &processor);

  ArrayRef<Access> getOutputLoads() const;

  /// Returns whether a window slides along `var`.
  bool isWindowed(VarOp var) const;

  /// Returns the size of `var`, or the estimate of an open length or batch.
  int64_t getLikelySize(VarOp var) const;

  /// Returns the size of `var`, or a whole number of vectors that divides it.
  int64_t getWholeSize(VarOp var) const;

  /// Returns the var for threads to share, if the kernel may be large enough:
  /// the outermost, unless that is the vector or a batch.
  VarOp getSharedVar() const;

private:
  int64_t getFactoredLanes() const;
  void chooseVector();
};

} // namespace mlir::mx::halide

#endif // MX_LIB_SCHEDULING_KERNELWORK_H
