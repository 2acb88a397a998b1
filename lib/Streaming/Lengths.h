//===- Lengths.h - Sizes, as functions of the length ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_LENGTHS_H
#define MX_LIB_STREAMING_LENGTHS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::mx::streaming {

struct TimedInput {
  BlockArgument argument;
  unsigned axis;
  int64_t chunk;
};

/// A size of `slope * calls + intercept` after a whole number of calls.
struct Line {
  int64_t slope, intercept;

  bool operator==(const Line &) const = default;
};

/// Index `i` of a result reads an operand from
/// `(i * stride + phase) / divisor + offset`, to `reach` more.
struct Reading {
  Value source;
  int64_t stride = 1, divisor = 1, phase = 0, offset = 0, reach = 0;

  int64_t locate(int64_t index) const {
    return llvm::divideFloorSigned(index * stride + phase, divisor) + offset;
  }
  bool isPointwise() const {
    return stride == 1 && divisor == 1 && !offset && !reach;
  }
};

/// Tells how a function's sizes follow the lengths of its inputs. They come
/// wrapped in `min`, `max` and `select`, so they are not analysed but
/// evaluated, at a few long lengths. Any other open size of an input is 1.
class Lengths {
public:
  static constexpr unsigned kNumProbes = 3;
  using Bindings = DenseMap<Value, Attribute>;

  explicit Lengths(ArrayRef<TimedInput> inputs);

  ArrayRef<TimedInput> getInputs() const { return inputs; }

  /// Returns the calls of a probe. The first is the shortest, and is longer
  /// than any delay.
  int64_t getCalls(unsigned probe) const { return calls[probe]; }

  /// Returns a size of `tensor`, traced as far back as its producers allow.
  /// This may add ops to the function.
  OpFoldResult getSize(Value tensor, int64_t dim);

  /// Returns the position of the input whose length `size` queries, if any.
  std::optional<size_t> findInput(Value size) const;

  /// Returns a scalar at one probe, or null if it depends on data.
  Attribute evaluate(Value scalar, unsigned probe);

  /// The same, given some scalars that it depends on, such as a loop's index.
  std::optional<int64_t> evaluate(Value scalar, unsigned probe,
                                  ValueRange variables, int64_t at);

  /// Returns whether a scalar follows from sizes and constants alone.
  bool isSize(Value scalar);

  /// Returns the value that a scalar has at every probe, or null.
  TypedAttr getConstant(Value scalar);

  /// Returns nothing unless `size` is a straight line through the probes.
  std::optional<Line> getLine(OpFoldResult size);

  /// Returns how `index` follows `variables`, which all run over `range`, if it
  /// does so at the ratio of `sourceFrames` to the slope of `range`.
  std::optional<Reading> fitIndex(Value index, ValueRange variables, Line range,
                                  int64_t sourceFrames);

  /// Returns whether `holds` does at both ends of `range`, at every probe.
  bool holdsAlong(Line range,
                  function_ref<bool(unsigned probe, int64_t at)> holds) const;

  /// Returns the least factor of the chunks that makes the first uneven
  /// division of a length even, or 1 if there is none.
  int64_t findMissingFactor(func::FuncOp function);

private:
  Attribute compute(Value scalar, unsigned probe,
                    function_ref<Attribute(Value)> getOperand);

  SmallVector<TimedInput> inputs;
  std::array<int64_t, kNumProbes> calls;
  std::array<Bindings, kNumProbes> known;
  DenseMap<std::pair<Value, int64_t>, OpFoldResult> sizes;
};

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_LENGTHS_H
