//===- MarginRules.cpp - Ops that add frames at the ends ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChunkBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

/// Returns the delay of `source` once it has `low` more frames in front. Frames
/// behind it wait until its end is certain.
static int64_t getPaddedDelay(const Sequence &source, int64_t low, bool hasTail,
                              ChunkBuilder &chunk) {
  return (hasTail || source.isUniform() ? chunk.getSettledDelay(source)
                                        : source.delay) -
         low;
}

/// Builds the frames of `operand` in `span`, with `scalar` for those before it
/// if `hasHead`, and for those behind it if `hasTail`.
static Value readPadded(Value operand, Span span, bool hasHead, bool hasTail,
                        Value scalar, ChunkBuilder &chunk) {
  const Sequence &source = *chunk.find(operand);
  Value frames = chunk.read(operand, span.first, span.count);
  Interval inside = chunk.buildInside(source, hasTail, span);
  // A history starts as zeros, and only a delay puts anything else before them.
  if (!hasHead || (source.chunk && !source.delay && isAllZero(scalar)))
    inside.begin = {};
  return maskFrames(chunk.getBuilder(), frames, source.axis, inside, scalar);
}

static LogicalResult streamPad(tensor::PadOp op, ChunkBuilder &chunk) {
  Value operand = op.getSource(), padding = op.getConstantPaddingValue();
  const Sequence *source = chunk.find(operand);
  if (!source || chunk.findTimeAxis(op) != source->axis.dim ||
      chunk.lengths.getLine(chunk.lengths.getSize(op, source->axis.dim))
              ->slope != source->line.slope)
    return chunk.refuse() << "its padding grows with the sequence";
  if (!padding)
    return chunk.refuse() << "its padding is not one value";

  unsigned axis = source->axis.dim;
  auto padOthers = [&chunk, op, axis, padding](Value frames) mutable -> Value {
    ImplicitLocOpBuilder &b = chunk.getBuilder();
    auto getAmounts = [&](SmallVector<OpFoldResult> amounts) {
      for (auto [dim, amount] : llvm::enumerate(amounts))
        amount = b.getIndexAttr(dim == axis ? 0 : chunk.getNumber(amount));
      return amounts;
    };
    SmallVector<OpFoldResult> low = getAmounts(op.getMixedLowPad());
    return b.createOrFold<tensor::PadOp>(Type(), frames, low,
                                         getAmounts(op.getMixedHighPad()),
                                         chunk.getFixed(padding));
  };
  if (!op.getPaddedDims()[axis])
    return chunk.define(op, Reading{operand}, [=, &chunk](Span span) mutable {
      return padOthers(chunk.read(operand, span, source->axis.outer));
    });

  int64_t low = chunk.getNumber(op.getMixedLowPad()[axis], source->length);
  bool hasTail = !isZeroInteger(op.getMixedHighPad()[axis]);
  return chunk.define(op, /*outer=*/1,
                      getPaddedDelay(*source, low, hasTail, chunk),
                      source->start, [=, &chunk](Span span) mutable {
                        return padOthers(readPadded(
                            operand, {span.first - low, span.count}, low > 0,
                            hasTail, chunk.getFixed(padding), chunk));
                      });
}

namespace {
/// Frames that a concatenation puts before or behind a sequence.
struct Margin {
  int64_t getSource(int64_t position) const { return first + step * position; }

  Value tensor;
  /// Where it begins: in the result, or after the sequence's end.
  int64_t begin, count;
  bool isTail;
  /// Whether its frames are the sequence's, from `first` in steps of `step`.
  /// Those of a tail count from the end.
  bool isMirror = false;
  int64_t first = 0, step = 0;
};

struct Concatenation {
  LogicalResult readMirror(Margin &margin, linalg::GenericOp op) const;
  Value addMargin(Value frames, const Margin &margin, Span span) const;
  Value build(Span span) const;

  ChunkBuilder &chunk;
  Value operand;
  const Sequence &source;
  int64_t low = 0, high = 0;
  SmallVector<Margin> margins;
};
} // namespace

LogicalResult Concatenation::readMirror(Margin &margin,
                                        linalg::GenericOp op) const {
  auto extract = op.getBody()
                     ->getTerminator()
                     ->getOperand(0)
                     .getDefiningOp<tensor::ExtractOp>();
  if (!extract || extract.getTensor() != operand ||
      !op.getIndexingMapsArray().back().isIdentity())
    return failure();
  unsigned axis = source.axis.dim;
  RankedTensorType type = chunk.getType(margin.tensor);
  for (auto [dim, index] : llvm::enumerate(extract.getIndices())) {
    auto loop = index.getDefiningOp<linalg::IndexOp>();
    if (dim != axis && !(loop && loop.getDim() == dim) &&
        !(isZeroInteger(index) && chunk.getType(operand).getDimSize(dim) == 1 &&
          type.getDimSize(dim) == 1))
      return failure();
  }

  SmallVector<Value> positions;
  for (auto index : op.getOps<linalg::IndexOp>())
    if (index.getDim() == axis)
      positions.push_back(index);
  Lengths &lengths = chunk.lengths;
  auto locate = [&](unsigned probe,
                    int64_t position) -> std::optional<int64_t> {
    std::optional<int64_t> index = lengths.evaluate(extract.getIndices()[axis],
                                                    probe, positions, position);
    if (index && margin.isTail)
      *index -=
          source.line.slope * lengths.getCalls(probe) + source.line.intercept;
    return index;
  };
  margin.isMirror = true;
  margin.first = locate(0, 0).value_or(0);
  margin.step = margin.count > 1 ? locate(0, 1).value_or(0) - margin.first : 0;
  for (unsigned probe : llvm::seq(Lengths::kNumProbes))
    for (int64_t position : llvm::seq(margin.count))
      if (locate(probe, position) != margin.getSource(position))
        return failure();
  return success();
}

/// Returns the most frames that a margin needs at its end of the sequence.
static int64_t getDepth(const Margin &margin) {
  if (!margin.isMirror)
    return 0;
  auto [least, most] =
      std::minmax({margin.first, margin.getSource(margin.count - 1)});
  return margin.isTail ? -least : most + 1;
}

Value Concatenation::addMargin(Value frames, const Margin &margin,
                               Span span) const {
  ImplicitLocOpBuilder &b = chunk.getBuilder();
  int64_t rate = source.getFrames();
  auto getDistance = [&](int64_t first, int64_t most) {
    Value anchor = margin.isTail ? chunk.clock->getLength(source.length)
                                 : buildIndex(b, 0);
    return buildClamp(
        b, arith::SubIOp::create(b, anchor, chunk.buildOrigin(rate, first)),
        -most, most);
  };
  Value begin =
      getDistance(span.first - margin.begin - (margin.isTail ? low : 0),
                  span.count + margin.count);

  Value table, base;
  int64_t size = margin.count;
  if (margin.isMirror) {
    // The window runs from the earliest frame that may be needed to the latest
    // that has arrived.
    int64_t first =
        span.first - low - (margin.isTail ? high + getDepth(margin) : 0);
    size = rate - getPaddedDelay(source, 0, high > 0, chunk) - first;
    table = chunk.read(operand, first, size);
    base = getDistance(first - margin.first, size + 2 * getDepth(margin));
  } else {
    table = chunk.getStatic(margin.tensor);
  }

  unsigned axis = source.axis.dim;
  return buildMap(b, frames, [&](ImplicitLocOpBuilder &inner, ValueRange in) {
    SmallVector<Value> indexes;
    for (int64_t dim : llvm::seq(cast<ShapedType>(frames.getType()).getRank()))
      indexes.push_back(linalg::IndexOp::create(inner, dim));
    Value position = arith::SubIOp::create(inner, indexes[axis], begin);
    Interval inside{buildIndex(inner, 0), buildIndex(inner, margin.count)};
    Value index = position;
    if (base)
      index = arith::AddIOp::create(
          inner, base,
          arith::MulIOp::create(inner, position,
                                buildIndex(inner, margin.step)));
    indexes[axis] = buildClamp(inner, index, 0, size - 1);
    Value element = tensor::ExtractOp::create(inner, table, indexes);
    return arith::SelectOp::create(inner, inside.contains(inner, position),
                                   element, in[0]);
  });
}

Value Concatenation::build(Span span) const {
  ImplicitLocOpBuilder &b = chunk.getBuilder();
  auto isZeros = [](const Margin &margin) {
    return !margin.isMirror && isAllZero(margin.tensor);
  };
  auto hasZeros = [&](bool isTail) {
    return llvm::any_of(margins, [&](const Margin &margin) {
      return margin.isTail == isTail && isZeros(margin);
    });
  };
  Value frames = readPadded(
      operand, {span.first - low, span.count}, hasZeros(false), hasZeros(true),
      arith::ConstantOp::create(b,
                                b.getZeroAttr(getElementTypeOrSelf(operand))),
      chunk);
  for (const Margin &margin : margins)
    if (!isZeros(margin))
      frames = addMargin(frames, margin, span);
  return frames;
}

/// Streams one sequence between margins, which are fixed or mirror its ends.
static LogicalResult streamAlongTime(tensor::ConcatOp op, ChunkBuilder &chunk) {
  auto timed = llvm::filter_to_vector(
      op.getInputs(), [&](Value input) { return chunk.find(input); });
  if (timed.size() != 1)
    return chunk.refuse() << "it puts one sequence after another";
  Concatenation whole{chunk, timed.front(), *chunk.find(timed.front())};
  const Sequence &source = whole.source;

  bool isTail = false;
  int64_t headDepth = 0;
  for (Value input : op.getInputs()) {
    if (input == whole.operand) {
      isTail = true;
      continue;
    }
    int64_t &total = isTail ? whole.high : whole.low;
    Margin margin{input, total, chunk.getType(input).getDimSize(op.getDim()),
                  isTail};
    total += margin.count;
    if (!margin.count)
      continue;
    auto generic = input.getDefiningOp<linalg::GenericOp>();
    if (generic && !chunk.isBound(input)) {
      if (failed(whole.readMirror(margin, generic)))
        return chunk.refuse() << "it pads one end with frames from the other";
      chunk.clock->requireLength(op.getLoc(), cast<Value>(source.length),
                                 getDepth(margin));
      headDepth = std::max(headDepth, isTail ? 0 : getDepth(margin));
    }
    whole.margins.push_back(margin);
  }
  int64_t delay = getPaddedDelay(source, whole.low, whole.high > 0, chunk);
  int64_t start = headDepth ? delay + whole.low + headDepth - 1 : kAlways;
  return chunk.define(op, /*outer=*/1, delay, std::max(start, source.start),
                      [whole](Span span) { return whole.build(span); });
}

static LogicalResult streamConcat(tensor::ConcatOp op, ChunkBuilder &chunk) {
  unsigned dim = op.getDim();
  if (chunk.findTimeAxis(op) == dim)
    return streamAlongTime(op, chunk);
  SmallVector<Reading> readings;
  for (Value input : op.getInputs()) {
    if (!chunk.find(input))
      return chunk.refuse() << "it picks frames from the whole sequence";
    readings.push_back({input});
  }
  return chunk.define(op, readings, [&chunk, readings, dim](Span span) {
    SmallVector<Value> parts;
    for (const Reading &reading : readings)
      parts.push_back(chunk.read(reading, span, chunk.getOuter(readings)));
    return tensor::ConcatOp::create(chunk.getBuilder(), dim, parts);
  });
}

void streaming::registerMarginRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    addRule<tensor::ConcatOp, streamConcat>(context);
    addRule<tensor::PadOp, streamPad>(context);
  });
}
