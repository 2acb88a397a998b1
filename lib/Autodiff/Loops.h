//===- Loops.h - Analysing and rebuilding scf.for ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_AUTODIFF_LOOPS_H
#define MX_LIB_AUTODIFF_LOOPS_H

#include "Arithmetic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::mx::autodiff {

/// Builds the number of iterations of `loop`, as an index.
Value buildTripCount(ImplicitLocOpBuilder &b, scf::ForOp loop);

/// Builds the value that the induction variable has in iteration `number`.
Value buildInductionValue(ImplicitLocOpBuilder &b, scf::ForOp loop,
                          Value number);

/// Moves the body of `loop` to a new loop that also carries `inits`, unchanged
/// for now. The caller replaces and erases the old one.
scf::ForOp widenLoop(scf::ForOp loop, ValueRange inits);

/// Returns the ops in the body of `loop` that have effects or that the carried
/// values in `live` need. Adds to `live` the carried values that they read.
DenseSet<Operation *> findLiveOps(scf::ForOp loop, BitVector &live);

/// Removes the carried values that never change or that nothing needs, and the
/// ops that only they used. Returns the loop that is left.
scf::ForOp pruneLoop(scf::ForOp loop);

/// Finds what stays the same in every iteration of a loop, and builds it before
/// the loop. It outlives any rebuilding of that loop.
class Invariants {
public:
  explicit Invariants(scf::ForOp loop) : body(loop.getBody()) {}

  scf::ForOp getLoop() const { return cast<scf::ForOp>(body->getParentOp()); }

  /// Returns an equal value from outside the loop, or null. Only scalars are
  /// moved.
  OpFoldResult hoist(OpFoldResult value);

  /// Returns a size of `tensor` from outside the loop, or null.
  OpFoldResult hoistSize(Value tensor, int64_t dim);

  /// Returns the sizes of a tensor, or none for a scalar, from outside the
  /// loop.
  FailureOr<SmallVector<OpFoldResult>> hoistSizes(Value value);

  /// A slice that moves by one place per iteration, along a dimension in which
  /// it has size 1, and otherwise stays as it is.
  struct Walk {
    unsigned dim;
    bool descends;
  };
  std::optional<Walk> getWalk(OffsetSizeAndStrideOpInterface op);

  /// Returns the box that such a slice covers in `count` iterations.
  Slice getCovered(OffsetSizeAndStrideOpInterface op, Walk walk, Value count);

  /// Whether the loop's first such slice descends. Tapes follow it, so that one
  /// product can later run over both.
  bool runsBackwards();

private:
  Value hoistValue(Value value);
  OpFoldResult hoistCarriedSize(BlockArgument carried, int64_t dim);
  AffineExpr linearize(OpFoldResult index,
                       SmallVectorImpl<OpFoldResult> &symbols);

  Block *body;
  DenseMap<Value, Value> values;
  DenseMap<std::pair<Value, int64_t>, OpFoldResult> carriedSizes;
};

/// Makes a loop store values of every iteration, in tensors that have time as
/// their first dimension.
class Tapes {
public:
  /// The last iteration comes first in time if `descends`.
  Tapes(scf::ForOp loop, Value count, bool descends)
      : loop(loop), count(count), descends(descends) {}

  /// Returns the tape of `value`, for use after the loop.
  Value record(Value value, ArrayRef<OpFoldResult> sizes);

  /// Returns the tapes of what `carried` is at the start and at the end of each
  /// iteration, as views that `b` builds of one tensor.
  std::pair<Value, Value> recordCarried(ImplicitLocOpBuilder &b,
                                        BlockArgument carried,
                                        ArrayRef<OpFoldResult> sizes);

  /// Replaces the loop with one that writes the tapes.
  scf::ForOp commit();

  /// Reads what a tape holds for `like` at `time`.
  static Value read(ImplicitLocOpBuilder &b, Value tape, Value time, Type like,
                    ArrayRef<OpFoldResult> sizes);

private:
  struct Tape {
    Value value, init;
    SmallVector<OpFoldResult> sizes;
    /// Whether the first place holds the initial value.
    bool isShifted;
    /// Stands for the loop's result until that exists.
    Value standIn;
  };
  Value add(Value value, Value init, ArrayRef<OpFoldResult> sizes,
            bool isShifted);

  scf::ForOp loop;
  Value count;
  bool descends;
  SmallVector<Tape> tapes;
};

} // namespace mlir::mx::autodiff

#endif // MX_LIB_AUTODIFF_LOOPS_H
