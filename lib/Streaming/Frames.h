//===- Frames.h - Tensors along their time axis -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_FRAMES_H
#define MX_LIB_STREAMING_FRAMES_H

#include "Lengths.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::mx::streaming {

/// The dimension of a tensor that time runs along. A reshape may have merged
/// others into it, and then it holds `outer` runs of frames, one after another.
struct TimeAxis {
  unsigned dim;
  int64_t outer = 1;
};

/// Some consecutive frames. In call `k`, frame 0 is `k` chunks into the whole.
struct Span {
  int64_t first, count;

  int64_t getEnd() const { return first + count; }
};

/// The positions from `begin` to just before `end`. Null is no bound.
struct Interval {
  Value begin, end;

  /// Returns null if there is no bound at all.
  Value contains(ImplicitLocOpBuilder &b, Value position) const;
};

Value buildIndex(ImplicitLocOpBuilder &b, int64_t value);
Value buildClamp(ImplicitLocOpBuilder &b, Value index, int64_t low,
                 int64_t high);
Value buildCast(ImplicitLocOpBuilder &b, Value tensor, Type type);

/// Returns the type of `tensor`, with `count` frames.
RankedTensorType withFrames(Value tensor, TimeAxis axis, int64_t count);

/// Builds the frames of `tensor` in `span`, which counts from its first.
Value sliceFrames(ImplicitLocOpBuilder &b, Value tensor, TimeAxis axis,
                  Span span);

/// Builds the frames of `early`, and then those of `late`.
Value joinFrames(ImplicitLocOpBuilder &b, Value early, Value late,
                 TimeAxis axis);

/// Builds the number of the frame that the body of a linalg op is at, if `loop`
/// runs along `count` frames.
Value buildPosition(ImplicitLocOpBuilder &b, TimeAxis loop, int64_t count);

/// Builds where `position` of `span` reads the frames that `reading` needs for
/// that span.
Value buildLocalIndex(ImplicitLocOpBuilder &b, const Reading &reading,
                      Span span, Value position);

/// Builds `tensor` with `scalar` in place of the frames outside `kept`.
Value maskFrames(ImplicitLocOpBuilder &b, Value tensor, TimeAxis axis,
                 Interval kept, Value scalar);

/// Returns whether a scalar or a tensor is known to have no bit set.
bool isAllZero(Value value);

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_FRAMES_H
