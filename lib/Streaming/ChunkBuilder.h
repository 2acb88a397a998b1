//===- ChunkBuilder.h - Builds the function for one chunk -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_STREAMING_CHUNKBUILDER_H
#define MX_LIB_STREAMING_CHUNKBUILDER_H

#include "Clock.h"
#include "Frames.h"
#include "mx/Streaming/Rules.h"

#include <deque>

namespace mlir::mx::streaming {

/// The delay of a tensor that is the same at all times, and so always known.
inline constexpr int64_t kAlways = INT64_MIN;

/// A tensor of the whole model that has a time axis.
struct Sequence {
  using BuildFn = std::function<Value(Span)>;

  bool isUniform() const { return delay == kAlways; }
  /// Returns the frames of one call.
  int64_t getFrames() const { return line.slope / axis.outer; }

  TimeAxis axis;
  /// Its length in the whole model.
  OpFoldResult length;
  Line line;
  /// As in `Timing`. Padding in front can make it negative.
  int64_t delay;
  /// Where the first frames mirror later ones: no frame is known before the
  /// first would be with this delay. Otherwise it is `kAlways`.
  int64_t start;
  /// Either this call's frames, or what builds the frames that a reader asks
  /// for. A sequence that runs ahead of its calls has no chunks.
  Value chunk;
  BuildFn build;
  /// The values that have been given to its readers.
  SmallVector<std::pair<Span, Value>> reads;
};

/// Each value of the whole model is one of these in the new function:
///
/// - a size, which is a constant there, or else only the clock knows;
/// - a sequence;
/// - final: it follows from the last step of a loop over time, so each call
///   gives it for the frames so far, and no sequence may depend on it;
/// - fixed, and computed as it was.
class ChunkBuilder final : public Streamer {
public:
  ChunkBuilder(func::FuncOp whole, Lengths &lengths);

  /// Returns the new function, which is in no module.
  OwningOpRef<func::FuncOp> build();

  ImplicitLocOpBuilder &getBuilder() override { return b; }
  std::optional<Timing> getTiming(Value operand) override;
  Value getFixed(Value operand) override;
  Value read(Value operand, int64_t first, int64_t count) override;
  LogicalResult define(Value result, Value chunk, int64_t delay) override;

  /// Streams the ops of `block` where the builder stands. No sequence that they
  /// define is less than `leastDelay` late.
  LogicalResult streamBlock(Block &block, int64_t leastDelay = kAlways);

  /// Begins an error at the builder's location, which fails the pass.
  InFlightDiagnostic refuse();

  //===--------------------------------------------------------------------===//
  // Sizes and fixed values
  //===--------------------------------------------------------------------===//

  /// Returns the time axis of a tensor, without `outer`, if it has one.
  std::optional<unsigned> findTimeAxis(Value tensor);

  /// Returns a number that must not follow the length. See `Clock::assume`.
  int64_t getNumber(OpFoldResult number, OpFoldResult excuse = {});

  /// Returns the static type of `tensor`, with `size` along its time axis.
  RankedTensorType getType(Value tensor, int64_t size = 0);

  /// Like `getFixed`, with a static type.
  Value getStatic(Value operand);

  /// Gives a value of the whole model that has no time axis its counterpart.
  void bind(Value whole, Value value);
  bool isBound(Value whole) const { return fixed.contains(whole); }

  /// Records the last value of a loop over `steps`, which is `delay` late.
  void bindFinal(Value whole, Value value, Value steps, int64_t delay);

  //===--------------------------------------------------------------------===//
  // Sequences
  //===--------------------------------------------------------------------===//

  /// Returns null for a value that is no sequence.
  const Sequence *find(Value value) const { return sequences.lookup(value); }

  /// Returns the frames of a sequence in `span`, in `outer` runs.
  Value read(Value operand, Span span, int64_t outer);
  Value read(const Reading &reading, Span span, int64_t outer);

  /// Defines a result, given when it is known and how to build any span.
  LogicalResult define(Value result, int64_t outer, int64_t delay,
                       int64_t start, Sequence::BuildFn build);

  /// The same, for a result that is known as soon as `readings` allow, and at
  /// least `least` late. Only a reshape gives an `outer` of its own.
  LogicalResult define(Value result, ArrayRef<Reading> readings,
                       Sequence::BuildFn build, int64_t least = kAlways,
                       std::optional<int64_t> outer = {});

  /// Returns how `index` picks frames of `source`, as `variables` run over
  /// `range`. Refuses an index that does not keep step.
  FailureOr<Reading> fitIndex(Value source, Value index, ValueRange variables,
                              Line range);

  /// Finishes a copy of an op with regions: drops what is dead in it, and
  /// replaces the fixed values that it still takes from the whole model.
  void adopt(Operation *copy);

  int64_t getLeastDelay() const { return leastDelay; }

  /// Returns the `outer` that all of `readings` have.
  int64_t getOuter(ArrayRef<Reading> readings);

  /// Returns the least delay of something that reads through `reading`.
  int64_t getDelay(const Reading &reading) const;

  /// Returns the least delay at which a call has only frames that belong to a
  /// sequence, however soon the stream ends. A crop at the end raises it.
  int64_t getSettledDelay(const Sequence &sequence) const;

  /// Builds the index in the whole sequence of the frame `first`, as the clock
  /// counts them.
  Value buildOrigin(int64_t frames, int64_t first);

  /// Builds the positions in `span` that are inside a sequence. `length` is
  /// the clock's, or null if only the start is a bound.
  Interval buildInside(int64_t frames, Value length, Span span);
  Interval buildInside(const Sequence &sequence, bool hasEnd, Span span);

  /// Adds a resident state, which starts as zeros, and returns its value.
  BlockArgument addState(RankedTensorType type, const Twine &kind);
  void setState(BlockArgument state, Value next);

  Lengths &lengths;
  std::optional<Clock> clock;

private:
  LogicalResult streamOp(Operation *op);
  LogicalResult streamCheck(Operation *op);
  void addInputs();
  Value addOutput(OpOperand &output, Value &tail);
  LogicalResult keepHistory(Sequence &sequence);
  Value buildTail(OpFoldResult length, int64_t frames, int64_t delay);
  void finish(ArrayRef<Value> outputs);

  func::FuncOp whole;
  OwningOpRef<func::FuncOp> function;
  ImplicitLocOpBuilder b;
  IRMapping fixed;
  DenseSet<Value> finals;
  DenseMap<Value, Sequence *> sequences;
  std::deque<Sequence> storage;
  int64_t leastDelay = kAlways;
  bool hasFailed = false;

  /// The calls that the end of the stream takes, and the most that it can.
  Value rounds;
  int64_t mostRounds = 1;
  SmallVector<NamedAttrList> argumentAttributes, resultAttributes;
  llvm::MapVector<BlockArgument, Value> states;
};

/// Attaches `Rule` to an op as its `StreamableOp` interface.
template <typename OpT, LogicalResult (*Rule)(OpT, ChunkBuilder &)>
struct RuleModel : StreamableOp::ExternalModel<RuleModel<OpT, Rule>, OpT> {
  LogicalResult stream(Operation *op, Streamer &streamer) const {
    return Rule(cast<OpT>(op), static_cast<ChunkBuilder &>(streamer));
  }
};

template <typename OpT, LogicalResult (*Rule)(OpT, ChunkBuilder &)>
void addRule(MLIRContext *context) {
  OpT::template attachInterface<RuleModel<OpT, Rule>>(*context);
}

void registerLoopRules(DialectRegistry &registry);
void registerMarginRules(DialectRegistry &registry);
void registerWindowRules(DialectRegistry &registry);

} // namespace mlir::mx::streaming

#endif // MX_LIB_STREAMING_CHUNKBUILDER_H
