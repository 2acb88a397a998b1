//===- Clock.h - Where a call stands in its stream --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_CLOCK_H
#define MX_LIB_STREAMING_CLOCK_H

#include "Lengths.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::mx::streaming {

/// Builds the scalar code around the clock, a state whose words `Program.h`
/// lists. Once the stream has ended, that code repeats the arithmetic and the
/// checks that the whole model does on its sizes:
///
///   %lengths = scf.if %hasEnded {
///     the sizes and their checks, from the inputs' true lengths
///   } else {
///     the sizes at a probe that lies beyond this call
///   }
///
/// A long stream counts as one of the first probe's length, which changes
/// nothing near its end, and keeps every size in range.
class Clock {
public:
  /// Reads `state` where `b` stands.
  Clock(ImplicitLocOpBuilder &b, Lengths &lengths, Value state);

  /// Returns the calls before this one.
  Value getCalls() const { return calls; }

  /// The same, for comparing with what `getLength` gives.
  Value getAge() const { return age; }

  /// Returns what `size` is for the stream, or more if that has not ended.
  Value getLength(OpFoldResult size);

  /// Makes the end of the stream fail unless `condition` holds.
  void require(Location loc, Value condition, StringRef message);

  /// The same, for a condition on the last pass of `loop`.
  void require(Location loc, Value condition, StringRef message,
               scf::ForOp loop);

  /// Makes the end of the stream fail if `size` is less than `least`.
  void requireLength(Location loc, Value size, int64_t least);

  /// Makes the end of the stream fail unless `scalar` is what it is at the
  /// probes, or `excuse`, which may be null, is 0.
  void assume(Location loc, Value scalar, Value excuse = {});

  /// Returns the next state. `tails` has the frames that each output has left,
  /// and `rounds` the calls that they take.
  Value advance(ImplicitLocOpBuilder &b, Value rounds, ValueRange tails);

private:
  /// Copies the arithmetic of a size into the branch for the end.
  Value repeat(Value size);

  Lengths &lengths;
  Value calls, age, hasEnded;
  SmallVector<Value> words;
  scf::IfOp branch;
  ImplicitLocOpBuilder ending;
  IRMapping repeated;
  SetVector<Value> exported;
  DenseSet<std::pair<Value, Value>> assumed;
};

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_CLOCK_H
