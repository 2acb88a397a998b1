//===- PackWeights.cpp - Weights in the order of use ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ConstantOps.h"
#include "Convolution.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// The vectors of narrower results would be mostly padding.
static constexpr int64_t kMinLanes = 4;

namespace {

/// Which inputs to pack, and along which loop.
struct Packing {
  unsigned loop;
  SmallVector<OpOperand *> weights;
  int64_t lanes;
};

class Packer {
public:
  Packer(const Processor &processor, func::FuncOp function)
      : processor(processor), constants(function) {}

  void plan(linalg::GenericOp contraction) {
    if (constants.contains(contraction) || !isContraction(contraction))
      return;
    op = contraction;
    sizes = getStaticLoopSizes(op);
    if (llvm::all_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
          return !isReduction(loop) || sizes[loop] == 1;
        }))
      return;
    if (std::optional<Packing> packing = choose();
        packing && !llvm::is_contained(sizes, 0)) {
      int64_t &blocks = paddedBlocks[identify(*packing)];
      blocks = std::max(blocks, getPaddedBlocks(*packing));
      planned.emplace_back(op, std::move(*packing));
    }
  }

  /// Ops that share weights pad them alike, so that one copy is stored.
  void run() {
    for (auto &[contraction, packing] : planned) {
      op = contraction;
      apply(packing, paddedBlocks.at(identify(packing)));
    }
  }

private:
  /// The weights or their constant value, and how many indexes and lanes the
  /// packed dimension has.
  using Identity = std::tuple<void *, int64_t, int64_t>;

  Identity identify(const Packing &packing) {
    return {getAsOpFoldResult(packing.weights.front()->get()).getOpaqueValue(),
            getStaticLoopSizes(op)[packing.loop], packing.lanes};
  }

  AffineExpr getLoop(unsigned loop) {
    return getAffineDimExpr(loop, op.getContext());
  }

  bool isReduction(unsigned loop) {
    return op.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;
  }

  /// Describes the op as it is. Its reductions are loops of size 1.
  LoopNest describe() {
    LoopNest nest{sizes};
    double length = 1;
    for (auto [loop, size] : llvm::enumerate(nest.sizes))
      if (isReduction(loop))
        length *= estimateLength(std::exchange(size, 1));
    nest.operations = length * op->getNumResults();
    for (OpOperand &operand : op->getOpOperands()) {
      View view{operand.get(), op.getMatchingIndexingMap(&operand)};
      while (op.isDpsInput(&operand) && view.stepBack())
        continue;
      auto type = dyn_cast<ShapedType>(view.source.getType());
      nest.accesses.push_back({{}, op.isDpsInput(&operand) ? length : 2});
      for (unsigned loop : llvm::seq(op.getNumLoops()))
        nest.accesses.back().strides.push_back(
            type ? getStride(type, view.map, loop) : 0);
    }
    return nest;
  }

  /// Estimates how many times each element of `weights` is used per packing.
  double getReuse(OpOperand *weights) {
    double reuse = 1;
    for (auto [loop, size] : llvm::enumerate(sizes))
      if (!op.getMatchingIndexingMap(weights).isFunctionOfDim(loop))
        reuse *= estimateLength(size);
    for (auto loop = op->getParentOfType<LoopLikeOpInterface>();
         loop && loop.isDefinedOutsideOfLoop(weights->get());
         loop = loop->getParentOfType<LoopLikeOpInterface>())
      reuse *= kOpenLength;
    return reuse;
  }

  /// Returns the inputs that could be packed together along `loop`: the
  /// constant ones that use it, or if there are none, all that use it.
  SmallVector<OpOperand *> getWeights(unsigned loop) {
    auto weights =
        llvm::filter_to_vector(op.getDpsInputOperands(), [&](OpOperand *input) {
          return op.getMatchingIndexingMap(input).isFunctionOfDim(loop);
        });
    auto isConstant = [&](OpOperand *input) {
      return constants.contains(input->get());
    };
    if (llvm::any_of(weights, isConstant))
      llvm::erase_if(weights, std::not_fn(isConstant));
    for (OpOperand *input : weights) {
      AffineMap map = op.getMatchingIndexingMap(input);
      std::optional<unsigned> dim = map.getResultPosition(getLoop(loop));
      if (!dim || map.dropResult(*dim).isFunctionOfDim(loop) ||
          ShapedType::isDynamic(op.getShape(input)[*dim]) ||
          map != op.getMatchingIndexingMap(weights.front()) ||
          input->get().getType() != weights.front()->get().getType())
        return {};
    }
    return weights;
  }

  std::optional<Packing> choose() {
    int64_t widest =
        processor.vectorBytes /
        std::max<int64_t>(
            4, getElementBytes(getElementTypeOrSelf(op->getResult(0))));
    LoopNest nest = describe();
    double best = nest.getScalarCycles();
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      best = std::min(best, nest.getVectorCycles(loop, widest));
    best *= kPackingGain;

    std::optional<Packing> choice;
    for (auto [loop, size] : llvm::enumerate(sizes)) {
      SmallVector<OpOperand *> weights = getWeights(loop);
      if (isReduction(loop) || size < 2 || weights.empty())
        continue;
      LoopNest packed = nest;
      double cycles = 0;
      for (OpOperand *input : weights) {
        LoopNest::Access &access = packed.accesses[input->getOperandNumber()];
        access.strides[loop] = 1;
        if (constants.contains(input->get()))
          continue;
        // Used once, weights are better read along the reduction as they are.
        double reuse = getReuse(input);
        cycles += reuse < 8 ? best : access.count * kPackingCycles / reuse;
      }
      cycles += packed.getVectorCycles(loop, widest);
      if (cycles < best) {
        best = cycles;
        choice = {unsigned(loop), weights,
                  std::min(widest, std::max<int64_t>(
                                       kMinLanes, llvm::PowerOf2Ceil(size)))};
      }
    }
    return choice;
  }

  /// Returns the blocks that the scheduler's tile will reach.
  int64_t getPaddedBlocks(const Packing &packing) {
    int64_t rows = 1;
    AffineMap map = op.getMatchingIndexingMap(packing.weights.front());
    for (auto [loop, size] : llvm::enumerate(sizes))
      if (!isReduction(loop) && !map.isFunctionOfDim(loop) && size != 1)
        rows = rows == 1 ? size : std::max(rows, size);
    int64_t blocks = llvm::divideCeil(sizes[packing.loop], packing.lanes);
    TilingProblem problem{rows, blocks, op->getNumResults(),
                          blocks + blocks / 4};
    return llvm::alignTo(blocks, chooseTile(processor, problem).vectors);
  }

  /// Returns whether the last dimension of narrow weights is a group that fills
  /// one lane of a dot-product instruction.
  bool hasDotGroup(OpOperand *weights) {
    auto loop = dyn_cast<AffineDimExpr>(
        op.getMatchingIndexingMap(weights).getResults().back());
    int64_t bytes = 1;
    for (Value input : op.getDpsInputs())
      bytes = std::max(bytes, getElementBytes(getElementTypeOrSelf(input)));
    return loop && isReduction(loop.getPosition()) && bytes < 4 &&
           op.getShape(weights).back() == 4 / bytes;
  }

  /// Builds [blocks, others..., 1, lanes, group] from one input.
  Value buildPacked(ImplicitLocOpBuilder &b, Value weights, unsigned dim,
                    int64_t blocks, int64_t lanes, bool hasGroup) {
    SmallVector<OpFoldResult> shape = getSizes(b, weights);
    if (int64_t padding = blocks * lanes - *getConstantIntValue(shape[dim])) {
      SmallVector<OpFoldResult> low(shape.size(), b.getIndexAttr(0)),
          high = low;
      high[dim] = b.getIndexAttr(padding);
      Value zero = arith::ConstantOp::create(
          b, b.getZeroAttr(getElementTypeOrSelf(weights)));
      weights = tensor::PadOp::create(b, Type(), weights, low, high, zero);
    }

    SmallVector<ReassociationIndices> groups;
    SmallVector<int64_t> order = {dim};
    for (int64_t old : llvm::seq<int64_t>(shape.size())) {
      groups.push_back(old == dim
                           ? ReassociationIndices{old, old + 1, old + 2}
                           : ReassociationIndices{old < dim ? old : old + 2});
      if (old != dim)
        order.push_back(groups.back().front());
    }
    order.insert(order.end() - hasGroup, {dim + 1, dim + 2});
    shape[dim] = b.getIndexAttr(lanes);
    shape.insert(shape.begin() + dim,
                 {b.getIndexAttr(blocks), b.getIndexAttr(1)});
    auto type = cast<ShapedType>(weights.getType())
                    .clone(decomposeMixedValues(shape).first);
    weights = tensor::ExpandShapeOp::create(b, type, weights, groups, shape);

    AffineMap map =
        inversePermutation(AffineMap::getPermutationMap(order, b.getContext()));
    return buildMap(
        b, applyPermutation(shape, order), weights, map,
        [](ImplicitLocOpBuilder &, ValueRange in) { return in.front(); });
  }

  void apply(const Packing &packing, int64_t blocks) {
    OpOperand *first = packing.weights.front();
    AffineMap map = op.getMatchingIndexingMap(first);
    AffineExpr loop = getLoop(packing.loop);
    unsigned dim = *map.getResultPosition(loop);
    bool hasGroup = hasDotGroup(first);

    ImplicitLocOpBuilder b(op.getLoc(), op);
    auto parts = llvm::map_to_vector(packing.weights, [&](OpOperand *input) {
      return buildPacked(b, input->get(), dim, blocks, packing.lanes, hasGroup);
    });
    unsigned resultDim = map.getNumResults() - hasGroup;
    Value packed = b.createOrFold<tensor::ConcatOp>(resultDim, parts);

    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    map = map.dropResult(dim)
              .insertResult(loop.floorDiv(packing.lanes), 0)
              .insertResult(loop % packing.lanes, resultDim);
    for (auto [index, input] : llvm::enumerate(packing.weights)) {
      input->set(packed);
      maps[input->getOperandNumber()] =
          map.insertResult(b.getAffineConstantExpr(index), resultDim);
    }
    op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  }

  const Processor &processor;
  ConstantOps constants;
  SmallVector<std::pair<linalg::GenericOp, Packing>, 0> planned;
  DenseMap<Identity, int64_t> paddedBlocks;
  linalg::GenericOp op;
  SmallVector<int64_t> sizes;
};

} // namespace

/// Where a product's rows and columns are both open, as in attention, the
/// columns are copied to whole tiles of `width`, and the excess is cut off.
static void padOpenColumns(linalg::GenericOp op, int64_t width) {
  if (!isContraction(op) || op->getNumOperands() != 3)
    return;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  Value init = op.getDpsInits().front(), scalar = getViewSource(init);
  unsigned rank = maps[2].getNumResults();
  if (rank < 2 || !scalar || isa<ShapedType>(scalar.getType()) ||
      !maps[1].isProjectedPermutation())
    return;
  unsigned row = maps[2].getDimPosition(rank - 2);
  unsigned column = maps[2].getDimPosition(rank - 1);
  std::optional<unsigned> dim = findDim(maps[1], column);
  if (!dim || maps[0].isFunctionOfDim(column) || maps[1].isFunctionOfDim(row) ||
      ShapedType::isStatic(sizes[row]) || ShapedType::isStatic(sizes[column]))
    return;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<OpFoldResult> shape = getSizes(b, init);
  OpFoldResult count = shape.back();
  auto constant = [&](int64_t n) {
    return arith::ConstantIndexOp::create(b, n);
  };
  Value last = arith::SubIOp::create(
      b, getValueOrCreateConstantIndexOp(b, b.getLoc(), count), constant(1));
  Value tiles = arith::DivUIOp::create(
      b, arith::AddIOp::create(b, last, constant(width)), constant(width));
  shape.back() = arith::MulIOp::create(b, tiles, constant(width)).getResult();
  op.getDpsInitOperand(0)->set(buildFill(b, shape, scalar));

  Value columns = op->getOperand(1);
  SmallVector<OpFoldResult> copied = getSizes(b, columns);
  copied.erase(copied.begin() + *dim);
  copied.push_back(shape.back());
  op->setOperand(
      1,
      buildGenerate(b, copied, [&](ImplicitLocOpBuilder &inner, ValueRange at) {
        SmallVector<Value> source(at.drop_back());
        source.insert(source.begin() + *dim,
                      arith::MinSIOp::create(inner, at.back(), last));
        return tensor::ExtractOp::create(inner, columns, source);
      }));
  maps[1] = maps[1].dropResult(*dim).insertResult(b.getAffineDimExpr(column),
                                                  copied.size() - 1);
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));

  Value result = op->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  result.setType(op.getDpsInits().front().getType());
  b.setInsertionPointAfter(op);
  Value cut = b.createOrFold<tensor::CastOp>(
      init.getType(),
      buildSlice(b, result, rank - 1, b.getIndexAttr(0), count));
  for (OpOperand *use : uses)
    use->set(cut);
}

namespace {

struct PackWeights final : mx::impl::PackWeightsBase<PackWeights> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    if (failed(processor))
      return signalPassFailure();
    for (Operation *op : getOpsOutsideLoops(getOperation()))
      if (auto generic = dyn_cast<linalg::GenericOp>(op))
        padOpenColumns(generic, 2 * processor->vectorBytes / sizeof(float));
    Packer packer(*processor, getOperation());
    getOperation().walk([&](linalg::GenericOp op) { packer.plan(op); });
    packer.run();
  }
};

} // namespace
