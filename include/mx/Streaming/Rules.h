//===- Rules.h - What a rule for --stream works with ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_STREAMING_RULES_H
#define MX_STREAMING_RULES_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::mx {

/// How a tensor with a time axis arrives. Call `k` computes its frames from
/// `k * frames - delay` to just before `(k + 1) * frames - delay`. Those that
/// lie outside the whole sequence hold anything at all.
struct Timing {
  unsigned axis;
  int64_t frames;
  int64_t delay;
};

/// Builds the function for one chunk. Its methods take values of the function
/// on whole sequences, and give values of the new one.
class Streamer {
public:
  virtual ~Streamer() = default;

  /// A rule finds it at the right place, with its op's location.
  virtual ImplicitLocOpBuilder &getBuilder() = 0;

  /// Returns how an operand arrives, if it has a time axis.
  virtual std::optional<Timing> getTiming(Value operand) = 0;

  /// Returns an operand that has no time axis.
  virtual Value getFixed(Value operand) = 0;

  /// Returns `count` frames of an operand, from `k * frames + first` on. They
  /// may lie in the past, which is then kept, but not beyond this call's.
  virtual Value read(Value operand, int64_t first, int64_t count) = 0;

  /// Gives a result this call's frames, which are `delay` late.
  virtual LogicalResult define(Value result, Value chunk, int64_t delay) = 0;
};

} // namespace mlir::mx

#include "mx/Streaming/Interfaces.h.inc"

#endif // MX_STREAMING_RULES_H
