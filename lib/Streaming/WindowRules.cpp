//===- WindowRules.cpp - Ops that read a window of frames -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChunkBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Views.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

//===----------------------------------------------------------------------===//
// Linalg
//===----------------------------------------------------------------------===//

namespace {
/// A linalg op, one of whose parallel loops runs along time.
struct TimedGeneric {
  LogicalResult readOperands();
  LogicalResult readExtracts(Line range);
  Value readOperand(OpOperand &operand, Span span) const;
  linalg::GenericOp build(Span span) const;

  linalg::GenericOp op;
  ChunkBuilder &chunk;
  unsigned loop;
  int64_t frames = 0, outer = 1;
  DenseMap<OpOperand *, Reading> operands{};
  /// The elements of sequences that the body reads by itself.
  SmallVector<std::pair<tensor::ExtractOp, Reading>> extracts{};
  SmallVector<Reading> readings{};
  SmallVector<Value> positions{};
  /// Whether the body looks elements up in a tensor with no time axis.
  bool hasTable = false;
};
} // namespace

LogicalResult TimedGeneric::readOperands() {
  SmallVector<int64_t> shapes;
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()))
      llvm::append_range(shapes, chunk.getType(operand).getShape());
  SmallVector<int64_t> sizes(op.getShapesToLoopsMap().compose(shapes));
  for (OpOperand &operand : op->getOpOperands()) {
    const Sequence *source = chunk.find(operand.get());
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      bool isTime = source && source->axis.dim == dim;
      Reading reading{operand.get()};
      if (isTime != index.isFunctionOfDim(loop) ||
          (isTime && failed(readWindow(index, loop, sizes, reading.stride,
                                       reading.reach))))
        return chunk.refuse() << "each frame of its result reads frames from "
                                 "all over the sequence";
      if (isTime)
        readings.push_back(operands[&operand] = reading);
    }
  }
  return success();
}

LogicalResult TimedGeneric::readExtracts(Line range) {
  op.walk([&](linalg::IndexOp index) {
    if (index.getDim() == loop)
      positions.push_back(index);
  });
  WalkResult result = op.walk([&](tensor::ExtractOp extract) -> WalkResult {
    const Sequence *source = chunk.find(extract.getTensor());
    hasTable |= !source;
    if (!source)
      return success();
    FailureOr<Reading> reading = chunk.fitIndex(
        extract.getTensor(), extract.getIndices()[source->axis.dim], positions,
        range);
    if (failed(reading))
      return failure();
    extracts.emplace_back(extract, readings.emplace_back(*reading));
    return success();
  });
  return failure(result.wasInterrupted());
}

Value TimedGeneric::readOperand(OpOperand &operand, Span span) const {
  const Sequence *source = chunk.find(operand.get());
  if (!source)
    return chunk.getStatic(operand.get());
  const Reading &reading = operands.at(&operand);
  Value value = chunk.read(reading, span, outer);
  Type element = getElementTypeOrSelf(value);
  if (!hasTable || !element.isInteger() || source->isUniform())
    return value;
  // What lies outside the sequence has not been checked, and is no index.
  ImplicitLocOpBuilder &b = chunk.getBuilder();
  int64_t count =
      cast<ShapedType>(value.getType()).getDimSize(source->axis.dim);
  Interval inside = chunk.buildInside(
      *source, /*hasEnd=*/true, {reading.locate(span.first), count / outer});
  return maskFrames(b, value, source->axis, inside,
                    arith::ConstantOp::create(b, b.getZeroAttr(element)));
}

linalg::GenericOp TimedGeneric::build(Span span) const {
  ImplicitLocOpBuilder &b = chunk.getBuilder();
  SmallVector<Value> values, windows;
  for (OpOperand &operand : op->getOpOperands())
    values.push_back(readOperand(operand, span));
  for (const auto &[extract, reading] : extracts)
    windows.push_back(chunk.read(reading, span, outer));
  Value origin = arith::AddIOp::create(
      b,
      arith::MulIOp::create(b, chunk.clock->getCalls(), buildIndex(b, frames)),
      buildIndex(b, span.first));

  IRMapping mapping;
  auto copy =
      cast<linalg::GenericOp>(b.clone(*op.operator Operation *(), mapping));
  copy->setOperands(values);
  for (auto [result, init] :
       llvm::zip_equal(copy.getResults(), copy.getDpsInits()))
    result.setType(init.getType());

  {
    OpBuilder::InsertionGuard guard(b);
    for (Value position : positions) {
      Value local = mapping.lookup(position);
      b.setInsertionPointAfterValue(local);
      auto sum = arith::AddIOp::create(b, local, origin);
      Value index = arith::MaxSIOp::create(b, sum, buildIndex(b, 0));
      local.replaceAllUsesExcept(index, sum);
    }
    for (auto [access, window] : llvm::zip_equal(extracts, windows)) {
      auto [original, reading] = access;
      auto extract =
          cast<tensor::ExtractOp>(mapping.lookup(original.getOperation()));
      b.setInsertionPoint(extract);
      extract.getIndicesMutable()[chunk.find(reading.source)->axis.dim].set(
          buildLocalIndex(b, reading, span, linalg::IndexOp::create(b, loop)));
      extract.getTensorMutable().set(window);
    }
  }
  chunk.adopt(copy);
  if (outer > 1 && !origin.use_empty())
    chunk.refuse() << "it counts along an axis that was merged with time";
  return copy;
}

/// Returns whether `value` is a flag that does nothing but fail the call.
static bool onlyFails(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isa<cf::AssertOp>(user) ||
           (isa<tensor::ExtractOp, arith::CmpIOp>(user) &&
            onlyFails(user->getResult(0)));
  });
}

/// Streams the greatest of some flags, one for each element of a sequence. The
/// frames outside the sequence raise none.
static LogicalResult streamCheck(linalg::GenericOp op, ChunkBuilder &chunk) {
  ImplicitLocOpBuilder &b = chunk.getBuilder();
  Value checked = op.getInputs().front();
  const Sequence &source = *chunk.find(checked);
  Span span{-chunk.getTiming(checked)->delay, source.getFrames()};
  Interval inside = chunk.buildInside(source, /*hasEnd=*/true, span);
  Value operands[] = {chunk.read(checked, span, source.axis.outer),
                      chunk.getStatic(op.getOutputs().front())};
  auto copy = cast<linalg::GenericOp>(b.clone(*op));
  copy->setOperands(operands);
  chunk.adopt(copy);
  chunk.bind(op.getResult(0), copy.getResult(0));

  OpBuilder::InsertionGuard guard(b);
  Operation *yield = copy.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  Value counts = inside.contains(b, buildPosition(b, source.axis, span.count));
  yield->setOperand(0, arith::SelectOp::create(b, counts, yield->getOperand(0),
                                               copy.getBody()->getArgument(1)));
  return success();
}

static LogicalResult streamUntimed(linalg::GenericOp op, ChunkBuilder &chunk) {
  // The rule for a concatenation reads its margins.
  if (op.getInputs().empty() &&
      llvm::all_of(op->getUsers(), llvm::IsaPred<tensor::ConcatOp>))
    return success();
  if (op->getNumOperands() == 2 && chunk.find(op->getOperand(0)) &&
      op.getIndexingMapsArray().front().isIdentity() &&
      !op.hasIndexSemantics() && onlyFails(op.getResult(0)) &&
      op.getBody()
          ->getTerminator()
          ->getOperand(0)
          .getDefiningOp<arith::MaxSIOp>())
    return streamCheck(op, chunk);
  return chunk.refuse() << (op.getNumReductionLoops()
                                ? "it reduces over time"
                                : "it picks frames from the whole sequence");
}

static LogicalResult streamGeneric(linalg::GenericOp op, ChunkBuilder &chunk) {
  const Sequence *init =
      op->getNumResults() ? chunk.find(op.getOutputs().front()) : nullptr;
  if (!init)
    return streamUntimed(op, chunk);
  auto loop =
      dyn_cast<AffineDimExpr>(op.getIndexingMapMatchingResult(op->getResult(0))
                                  .getResult(init->axis.dim));
  if (!loop)
    return chunk.refuse() << "it scatters over time";

  TimedGeneric timed{op, chunk, loop.getPosition()};
  if (failed(timed.readOperands()) || failed(timed.readExtracts(init->line)))
    return failure();
  timed.outer = chunk.getOuter(timed.readings);
  timed.frames = init->line.slope / timed.outer;
  // What is made from the frames' numbers alone is made once for each.
  bool isMadeUp = !timed.positions.empty() &&
                  llvm::all_of(timed.readings, [&](const Reading &reading) {
                    return chunk.find(reading.source)->isUniform();
                  });
  for (OpResult result : op->getResults())
    if (failed(chunk.define(
            result, timed.readings,
            [timed, result](Span span) {
              return timed.build(span).getResult(result.getResultNumber());
            },
            isMadeUp ? 0 : kAlways)))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static LogicalResult streamEmpty(tensor::EmptyOp op, ChunkBuilder &chunk) {
  Value result = op;
  return chunk.define(result, {}, [&chunk, result](Span span) {
    return tensor::EmptyOp::create(
        chunk.getBuilder(), chunk.getType(result, span.count), ValueRange());
  });
}

static LogicalResult streamCast(tensor::CastOp op, ChunkBuilder &chunk) {
  if (!chunk.find(op.getSource()))
    return chunk.refuse() << "its operand's rank is not known";
  Reading reading{op.getSource()};
  return chunk.define(op, reading, [&chunk, reading](Span span) {
    return chunk.read(reading, span, chunk.getOuter(reading));
  });
}

namespace {
/// The offsets, sizes and strides of a slice of a chunk.
struct ChunkSlice {
  ChunkSlice(OffsetSizeAndStrideOpInterface op, ChunkBuilder &chunk,
             unsigned axis, int64_t count, int64_t stride) {
    Builder b(op);
    for (auto [dim, offset, size, step] : llvm::enumerate(
             op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
      bool isTime = dim == axis;
      offsets.push_back(isTime               ? b.getIndexAttr(0)
                        : isa<Value>(offset) ? getAsOpFoldResult(chunk.getFixed(
                                                   cast<Value>(offset)))
                                             : offset);
      sizes.push_back(b.getIndexAttr(isTime ? count : chunk.getNumber(size)));
      strides.push_back(
          b.getIndexAttr(isTime ? stride : chunk.getNumber(step)));
    }
  }

  SmallVector<OpFoldResult> offsets, sizes, strides;
};
} // namespace

static LogicalResult streamSlice(tensor::ExtractSliceOp op,
                                 ChunkBuilder &chunk) {
  const Sequence *source = chunk.find(op.getSource());
  if (!source)
    return chunk.refuse() << "it takes a row of a table for each frame";
  unsigned axis = source->axis.dim;
  OpFoldResult length = op.getMixedSizes()[axis];
  if (std::optional<Line> line = chunk.lengths.getLine(length);
      !line || !line->slope)
    return chunk.refuse() << "it picks frames from the whole sequence";
  Reading reading{op.getSource(), chunk.getNumber(op.getMixedStrides()[axis])};
  reading.offset = chunk.getNumber(op.getMixedOffsets()[axis], length);
  if (reading.stride < 1)
    return chunk.refuse() << "it runs backwards in time";
  // A crop of merged runs would take only from the last.
  if (source->axis.outer > 1 && chunk.lengths.getLine(length) != source->line)
    return chunk.refuse() << "it cuts an axis that was merged with time";
  return chunk.define(
      op, reading, [&chunk, op, reading, axis](Span span) mutable {
        int64_t outer = chunk.getOuter(reading), count = outer * span.count;
        ChunkSlice slice(op, chunk, axis, count, reading.stride);
        return tensor::ExtractSliceOp::create(
            chunk.getBuilder(), chunk.getType(op, count),
            chunk.read(reading, span, outer), slice.offsets, slice.sizes,
            slice.strides);
      });
}

static LogicalResult streamInsert(tensor::InsertSliceOp op,
                                  ChunkBuilder &chunk) {
  const Sequence *source = chunk.find(op.getSource());
  const Sequence *whole = chunk.find(op.getDest());
  if (!source || !whole || source->line != whole->line)
    return chunk.refuse() << "it writes to particular frames";
  std::array readings{Reading{op.getSource()}, Reading{op.getDest()}};
  return chunk.define(op, readings, [&chunk, op, readings, whole](Span span) {
    int64_t outer = chunk.getOuter(readings);
    ChunkSlice slice(op, chunk, whole->axis.dim, outer * span.count, 1);
    Value part = chunk.read(readings[0], span, outer);
    return tensor::InsertSliceOp::create(
        chunk.getBuilder(), part, chunk.read(readings[1], span, outer),
        slice.offsets, slice.sizes, slice.strides);
  });
}

/// Returns the products of the sizes before and after the time axis of
/// `tensor`, among the dimensions that a reshape joins with it.
static std::pair<int64_t, int64_t>
splitGroup(Value tensor, ArrayRef<ReassociationIndices> groups,
           ChunkBuilder &chunk) {
  int64_t axis = *chunk.findTimeAxis(tensor), before = 1, after = 1;
  RankedTensorType type = chunk.getType(tensor, 1);
  for (const ReassociationIndices &group : groups)
    if (llvm::is_contained(group, axis))
      for (int64_t dim : group)
        (dim < axis ? before : after) *= type.getDimSize(dim);
  return {before, after};
}

static LogicalResult streamCollapse(tensor::CollapseShapeOp op,
                                    ChunkBuilder &chunk) {
  const Sequence *source = chunk.find(op.getSrc());
  std::optional<unsigned> dim = chunk.findTimeAxis(op);
  if (!source || !dim)
    return chunk.refuse() << "it has no elements";
  auto groups = op.getReassociationIndices();
  auto [before, after] = splitGroup(op.getSrc(), groups, chunk);
  Reading reading{.source = op.getSrc(), .divisor = after};
  TimeAxis axis{*dim, before * source->axis.outer};
  return chunk.define(
      op, reading,
      [&chunk, reading, groups, axis, source](Span span) {
        ImplicitLocOpBuilder &b = chunk.getBuilder();
        Value joined = tensor::CollapseShapeOp::create(
            b, chunk.read(reading, span, source->axis.outer), groups);
        return sliceFrames(
            b, joined, axis,
            {llvm::mod(span.first, reading.divisor), span.count});
      },
      // The other dimensions now vary along the axis.
      source->isUniform() && before * after > 1 ? 0 : kAlways, axis.outer);
}

static LogicalResult streamExpand(tensor::ExpandShapeOp op,
                                  ChunkBuilder &chunk) {
  const Sequence *source = chunk.find(op.getSrc());
  if (!source || !chunk.findTimeAxis(op))
    return chunk.refuse() << "it has no elements";
  auto groups = op.getReassociationIndices();
  Value result = op;
  auto [before, after] = splitGroup(result, groups, chunk);
  int64_t runs = source->isUniform() ? before : source->axis.outer;
  if (runs % before)
    return chunk.refuse() << "it cuts the whole sequence into equal parts";
  Reading reading{.source = op.getSrc(), .stride = after, .reach = after - 1};
  int64_t outer = runs / before;
  return chunk.define(
      result, reading,
      [&chunk, reading, groups, result, runs, outer](Span span) {
        return tensor::ExpandShapeOp::create(
            chunk.getBuilder(), chunk.getType(result, outer * span.count),
            chunk.read(reading, span, runs), groups);
      },
      kAlways, outer);
}

void streaming::registerWindowRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    addRule<linalg::GenericOp, streamGeneric>(context);
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    addRule<tensor::CastOp, streamCast>(context);
    addRule<tensor::CollapseShapeOp, streamCollapse>(context);
    addRule<tensor::EmptyOp, streamEmpty>(context);
    addRule<tensor::ExpandShapeOp, streamExpand>(context);
    addRule<tensor::ExtractSliceOp, streamSlice>(context);
    addRule<tensor::InsertSliceOp, streamInsert>(context);
  });
}
