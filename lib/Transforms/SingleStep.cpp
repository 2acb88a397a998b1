//===- SingleStep.cpp - Keeps one step of a sequence ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// When only one step of a loop's output is read, as in `y[-1]`, the output
// needs two places: one for that step, and one for all the others.
//
//   for t: y[f(t)] = h                 for t: y[f(t) == i ? 0 : 1] = h
//   transpose(y)[:, i]         =>      transpose(y[0:1])[:, 0]

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::mx;

/// The most rearrangements that are looked through.
static constexpr size_t kMaxPlaces = 32;

namespace {
/// A tensor, and its dimension that counts the steps.
struct Place {
  Value tensor;
  int64_t dim;
};
} // namespace

/// Returns the insertion with which a loop fills one step of `place` at a time.
static tensor::InsertSliceOp getInsertion(Place place) {
  auto loop = place.tensor.getDefiningOp<scf::ForOp>();
  if (!loop)
    return {};
  auto result = cast<OpResult>(place.tensor);
  BlockArgument argument = loop.getTiedLoopRegionIterArg(result);
  auto insert = loop.getTiedLoopYieldedValue(argument)
                    ->get()
                    .getDefiningOp<tensor::InsertSliceOp>();
  bool fills =
      insert && insert->hasOneUse() && insert.getDest() == argument &&
      argument.hasOneUse() && insert.getStaticSizes()[place.dim] == 1 &&
      loop.getTiedLoopInit(result)->get().getDefiningOp<tensor::EmptyOp>();
  return fills ? insert : nullptr;
}

/// Returns the one dimension of `group` that is not of size 1, or else -1.
static int64_t getOnlyDim(ShapedType type, ArrayRef<int64_t> group) {
  auto dims = llvm::filter_to_vector(
      group, [&](int64_t dim) { return type.getDimSize(dim) != 1; });
  return dims.size() == 1 ? dims.front() : -1;
}

/// Returns the dimension of its inputs that the producer of `place` passes on
/// unchanged, or else -1.
static int64_t getSourceDim(Place place) {
  return TypeSwitch<Operation *, int64_t>(place.tensor.getDefiningOp())
      .Case([&](tensor::ConcatOp op) {
        return int64_t(op.getDim()) == place.dim ? -1 : place.dim;
      })
      .Case([&](tensor::CollapseShapeOp op) {
        return getOnlyDim(op.getSrcType(),
                          op.getReassociationIndices()[place.dim]);
      })
      .Case([&](tensor::ExpandShapeOp op) {
        int64_t dim = op.getCorrespondingSourceDim(place.dim);
        ReassociationIndices group = op.getReassociationIndices()[dim];
        return getOnlyDim(op.getResultType(), group) == place.dim ? dim : -1;
      })
      .Case([&](linalg::GenericOp op) -> int64_t {
        SmallVector<AffineMap> maps = op.getIndexingMapsArray();
        if (maps.size() != 2 || !maps[0].isPermutation() ||
            getViewSource(place.tensor) != op.getInputs().front())
          return -1;
        return *maps[0].getResultPosition(maps[1].getResult(place.dim));
      })
      .Default(int64_t(-1));
}

static OperandRange getSources(Operation *op) {
  return op->getOperands().take_front(
      isa<tensor::ConcatOp>(op) ? op->getNumOperands() : 1);
}

/// Lists the tensors that `last` is made of, users first. Fails unless they all
/// come from loops and serve nothing else.
static FailureOr<SmallVector<Place>> trace(Place last) {
  SmallVector<Place> places = {last};
  for (size_t next = 0; next < places.size(); ++next) {
    Place place = places[next];
    if (!place.tensor.hasOneUse() || !place.tensor.getDefiningOp() ||
        places.size() > kMaxPlaces)
      return failure();
    if (getInsertion(place))
      continue;
    int64_t dim = getSourceDim(place);
    if (dim < 0)
      return failure();
    for (Value source : getSources(place.tensor.getDefiningOp()))
      places.push_back({source, dim});
  }
  return places;
}

static RankedTensorType resize(Place place, int64_t size) {
  auto type = cast<RankedTensorType>(place.tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[place.dim] = size;
  return type.clone(shape);
}

static Value buildEmpty(ImplicitLocOpBuilder &b, Value like, int64_t dim,
                        int64_t size) {
  auto type = cast<RankedTensorType>(like.getType());
  SmallVector<Value> sizes;
  for (int64_t other : llvm::seq(type.getRank()))
    if (other != dim && type.isDynamicDim(other))
      sizes.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                                      getSize(b, like, other)));
  return tensor::EmptyOp::create(b, resize({like, dim}, size), sizes);
}

/// Gives the loop's output two places, and returns the one that holds `step`.
static Value shrinkLoop(PatternRewriter &rewriter, Place place, Value step) {
  tensor::InsertSliceOp insert = getInsertion(place);
  auto loop = cast<scf::ForOp>(insert->getParentOp());
  auto result = cast<OpResult>(place.tensor);
  OpOperand *init = loop.getTiedLoopInit(result);
  ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
  b.setInsertionPoint(loop);
  Value pair = buildEmpty(b, init->get(), place.dim, 2);
  rewriter.modifyOpInPlace(loop, [&] {
    init->set(pair);
    insert.getDest().setType(cast<RankedTensorType>(pair.getType()));
    result.setType(pair.getType());
  });

  b.setInsertionPoint(insert);
  SmallVector<OpFoldResult> offsets = insert.getMixedOffsets();
  Value isOther = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ne, step,
      getValueOrCreateConstantIndexOp(b, b.getLoc(), offsets[place.dim]));
  offsets[place.dim] =
      arith::IndexCastUIOp::create(b, b.getIndexType(), isOther).getResult();
  rewriter.setInsertionPoint(insert);
  rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
      insert, insert.getSource(), insert.getDest(), offsets,
      insert.getMixedSizes(), insert.getMixedStrides());

  b.setInsertionPointAfter(loop);
  return buildSlice(b, result, place.dim, b.getIndexAttr(0), b.getIndexAttr(1));
}

/// Builds the producer of `place` again, for sources of one step.
static Value shrinkView(ImplicitLocOpBuilder &b, Place place,
                        ValueRange sources) {
  Operation *op = place.tensor.getDefiningOp();
  b.setInsertionPoint(op);
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    sizes[place.dim] = b.getIndexAttr(1);
    return tensor::ExpandShapeOp::create(b, resize(place, 1), sources.front(),
                                         expand.getReassociationIndices(),
                                         sizes);
  }
  SmallVector<Value> operands(sources);
  if (auto copy = dyn_cast<linalg::GenericOp>(op))
    operands.push_back(buildEmpty(b, copy.getOutputs().front(), place.dim, 1));
  return clone(b, op, resize(place, 1), operands)->getResult(0);
}

/// Moves the scalar arithmetic behind `index` above `place`.
static LogicalResult computeBefore(PatternRewriter &rewriter, Value index,
                                   Operation *place) {
  BackwardSliceOptions options([&](Operation *op) {
    return op->getBlock() == place->getBlock() && !op->isBeforeInBlock(place);
  });
  options.inclusive = options.omitBlockArguments = true;
  SetVector<Operation *> ops;
  if (Operation *producer = index.getDefiningOp())
    (void)getBackwardSlice(producer, &ops, options);
  if (!llvm::all_of(ops, [](Operation *op) {
        return isPure(op) && op->getNumRegions() == 0 &&
               llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
      }))
    return failure();
  for (Operation *op : ops)
    rewriter.moveOpBefore(op, place);
  return success();
}

static LogicalResult keepOneStep(tensor::ExtractSliceOp op, int64_t dim,
                                 PatternRewriter &rewriter) {
  // An output of two steps may be what this left.
  int64_t steps = op.getSourceType().getDimSize(dim);
  if (op.getStaticSizes()[dim] != 1 ||
      (ShapedType::isStatic(steps) && steps <= 2))
    return failure();
  FailureOr<SmallVector<Place>> places = trace({op.getSource(), dim});
  if (failed(places))
    return failure();

  Operation *first = op;
  for (Place place : *places) {
    Operation *producer = place.tensor.getDefiningOp();
    if (producer->getBlock() != op->getBlock())
      return failure();
    first = producer->isBeforeInBlock(first) ? producer : first;
  }
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
  if (auto offset = dyn_cast<Value>(offsets[dim]);
      offset && failed(computeBefore(rewriter, offset, first)))
    return failure();

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  b.setInsertionPoint(first);
  Value step = getValueOrCreateConstantIndexOp(b, b.getLoc(), offsets[dim]);
  DenseMap<Value, Value> shrunk;
  for (Place place : llvm::reverse(*places)) {
    Operation *producer = place.tensor.getDefiningOp();
    shrunk[place.tensor] =
        isa<scf::ForOp>(producer)
            ? shrinkLoop(rewriter, place, step)
            : shrinkView(
                  b, place,
                  llvm::map_to_vector(getSources(producer), [&](Value source) {
                    return shrunk.at(source);
                  }));
  }
  offsets[dim] = b.getIndexAttr(0);
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<tensor::ExtractSliceOp>(
      op, op.getType(), shrunk.at(op.getSource()), offsets, op.getMixedSizes(),
      op.getMixedStrides());
  for (Place place : *places)
    if (!place.tensor.getDefiningOp<scf::ForOp>())
      rewriter.eraseOp(place.tensor.getDefiningOp());
  return success();
}

void mx::populateSingleStepPatterns(RewritePatternSet &patterns) {
  patterns.add(+[](tensor::ExtractSliceOp op, PatternRewriter &rewriter) {
    return success(
        llvm::any_of(llvm::seq(op.getSourceType().getRank()), [&](int64_t dim) {
          return succeeded(keepOneStep(op, dim, rewriter));
        }));
  });
}
