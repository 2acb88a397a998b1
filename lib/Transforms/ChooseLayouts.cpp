//===- ChooseLayouts.cpp - Channels last, for convolutions ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// One sweep in program order. An op that is rewritten stores its result with
// the channels last, and a transposition restores the old order. Kernels read
// through that, so it is computed only where a chain ends.

#include "Convolution.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Remarks.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_CHOOSELAYOUTS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Fewer channels do not fill a vector.
static constexpr int64_t kMinChannels = 8;
/// A shorter frame stays in the first cache, whatever its order.
static constexpr int64_t kMinPositions = 32;

/// For each dimension of a new layout, the dimension that it was.
using Order = SmallVector<int64_t>;

/// Returns the order of `rank` dimensions that has `last` at its end.
static Order moveLast(int64_t rank, ArrayRef<int64_t> last) {
  Order order = llvm::filter_to_vector(llvm::seq(rank), [&](int64_t dim) {
    return !llvm::is_contained(last, dim);
  });
  llvm::append_range(order, last);
  return order;
}

static RankedTensorType permuteType(Type type, ArrayRef<int64_t> order) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(applyPermutation(tensor.getShape(), order));
}

static Value buildTranspose(ImplicitLocOpBuilder &b, Value tensor,
                            ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return tensor;
  SmallVector<OpFoldResult> sizes = getSizes(b, tensor);
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (cast<ShapedType>(tensor.getType()).isDynamicDim(dim))
      size = getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
  return buildMap(
      b, applyPermutation(sizes, order), tensor,
      inversePermutation(AffineMap::getPermutationMap(order, b.getContext())),
      [](ImplicitLocOpBuilder &, ValueRange in) { return in.front(); });
}

/// Has `op` index `operand`, and hold it, in another order.
static void permuteOperand(linalg::GenericOp op, OpOperand &operand,
                           ArrayRef<int64_t> order) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[operand.getOperandNumber()];
  map = AffineMap::getPermutationMap(order, b.getContext()).compose(map);
  operand.set(buildTranspose(b, operand.get(), order));
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
}

namespace {

class LayoutChooser {
public:
  void visit(Operation *operation) {
    TypeSwitch<Operation *>(operation)
        .Case<linalg::GenericOp, tensor::CollapseShapeOp, tensor::ConcatOp>(
            [&](auto op) {
              if (op->getNumResults() && !getViewSource(op->getResult(0)))
                follow(op);
            })
        .Case([&](tensor::PadOp op) {
          if (std::optional<unsigned> dim = findChannels(op.getSource()))
            relay(op, *dim);
        });
  }

private:
  /// Returns the loop that steps through the channels of a rewritten op.
  std::optional<unsigned> findChannels(Value tensor, AffineMap map,
                                       ArrayRef<int64_t> sizes) {
    View view{tensor, map};
    while (!channelsLast.contains(view.source))
      if (!view.stepBack())
        return std::nullopt;
    auto type = cast<ShapedType>(view.source.getType());
    for (auto [loop, size] : llvm::enumerate(sizes))
      if (size > 1 && getStride(type, view.map, loop) == 1)
        return loop;
    return std::nullopt;
  }

  std::optional<unsigned> findChannels(Value tensor) {
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    if (!type)
      return std::nullopt;
    return findChannels(
        tensor,
        AffineMap::getMultiDimIdentityMap(type.getRank(), type.getContext()),
        type.getShape());
  }

  /// Makes the users of `old` read `stored`, which holds it in `order`.
  void replace(Value old, Value stored, ArrayRef<int64_t> order) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(old.getUses()));
    ImplicitLocOpBuilder b(stored.getLoc(), stored.getContext());
    b.setInsertionPointAfterValue(old);
    Value restored = buildTranspose(b, stored, invertPermutationVector(order));
    for (OpOperand *use : uses)
      use->set(restored);
    channelsLast.insert(stored);
  }

  /// Replaces an op of one result, and erases it.
  void replaceOp(Operation *op, Value stored, ArrayRef<int64_t> order) {
    replace(op->getResult(0), stored, order);
    op->erase();
  }

  void relay(tensor::PadOp op, int64_t channels) {
    Value scalar = op.getConstantPaddingValue();
    if (!scalar || op->isAncestor(scalar.getParentBlock()->getParentOp()))
      return;
    Order order = moveLast(op.getType().getRank(), channels);
    ImplicitLocOpBuilder b(op.getLoc(), op);
    replaceOp(op,
              tensor::PadOp::create(
                  b, permuteType(op.getType(), order),
                  buildTranspose(b, op.getSource(), order),
                  applyPermutation(op.getMixedLowPad(), order),
                  applyPermutation(op.getMixedHighPad(), order), scalar),
              order);
  }

  void follow(tensor::ConcatOp op) {
    for (Value input : op.getInputs()) {
      std::optional<unsigned> channels = findChannels(input);
      if (!channels)
        continue;
      Order order = moveLast(op.getRank(), *channels);
      ImplicitLocOpBuilder b(op.getLoc(), op);
      auto parts = llvm::map_to_vector(op.getInputs(), [&](Value part) {
        return buildTranspose(b, part, order);
      });
      return replaceOp(op,
                       tensor::ConcatOp::create(
                           b, permuteType(op.getType(), order),
                           invertPermutationVector(order)[op.getDim()], parts),
                       order);
    }
  }

  /// Joins groups to their channels, or phases to their positions, in place.
  void follow(tensor::CollapseShapeOp op) {
    std::optional<unsigned> channels = findChannels(op.getSrc());
    SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
    auto *last = llvm::find_if(groups, [&](const ReassociationIndices &group) {
      return channels == group.back();
    });
    if (last == groups.end())
      return;
    Order order = moveLast(groups.size(), last - groups.begin());
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value source = buildTranspose(b, op.getSrc(),
                                  moveLast(op.getSrcType().getRank(), *last));
    applyPermutationToVector(groups, order);
    int64_t next = 0;
    for (ReassociationIndices &group : groups)
      for (int64_t &dim : group)
        dim = next++;
    replaceOp(op,
              tensor::CollapseShapeOp::create(
                  b, permuteType(op.getType(), order), source, groups),
              order);
  }

  /// Stores the results of `op` with `loops` last, if they fill a vector.
  bool relay(linalg::GenericOp op, ArrayRef<unsigned> loops) {
    SmallVector<int64_t> sizes = getStaticLoopSizes(op);
    AffineMap map = op.getIndexingMapsArray().back();
    Order last;
    int64_t channels = 1;
    for (unsigned loop : loops)
      if (std::optional<unsigned> dim = findDim(map, loop)) {
        last.push_back(*dim);
        channels *= sizes[loop];
      }
    if (channels < kMinChannels ||
        llvm::any_of(
            op.getDpsInitsMutable(),
            [&](OpOperand &init) {
              return op.getMatchingIndexingMap(&init) != map;
            }))
      return false;
    Order order = moveLast(map.getNumResults(), last);
    for (OpOperand &init : op.getDpsInitsMutable()) {
      permuteOperand(op, init, order);
      op.getTiedOpResult(&init).setType(init.get().getType());
    }
    for (Value result : op->getResults())
      replace(result, result, order);
    return true;
  }

  /// Follows a gather that takes all the channels of the places that it picks.
  bool follow(linalg::GenericOp op, tensor::ExtractOp gather) {
    Value source = gather.getTensor();
    std::optional<unsigned> dim = findChannels(source);
    auto index =
        dim ? gather.getIndices()[*dim].getDefiningOp<linalg::IndexOp>()
            : nullptr;
    if (!index || !relay(op, unsigned(index.getDim())))
      return false;
    Order order = moveLast(gather.getIndices().size(), *dim);
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value stored = buildTranspose(b, source, order);
    for (auto other : op.getOps<tensor::ExtractOp>())
      if (other.getTensor() == source) {
        other.getTensorMutable().set(stored);
        other.getIndicesMutable().assign(applyPermutation(
            llvm::to_vector_of<Value>(other.getIndices()), order));
      }
    return true;
  }

  void follow(linalg::GenericOp op) {
    if (!op.hasPureTensorSemantics())
      return;
    if (std::optional<Convolution> convolution = Convolution::match(op))
      return follow(op, *convolution);
    if (isContraction(op))
      return;
    for (auto gather : llvm::to_vector(op.getOps<tensor::ExtractOp>()))
      if (follow(op, gather))
        return;
    // An input that is broadcast is too small to decide.
    SmallVector<int64_t> sizes = getStaticLoopSizes(op);
    for (OpOperand *input : op.getDpsInputOperands()) {
      AffineMap map = op.getMatchingIndexingMap(input);
      if (llvm::any_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
            return sizes[loop] != 1 && !map.isFunctionOfDim(loop);
          }))
        continue;
      if (std::optional<unsigned> loop = findChannels(input->get(), map, sizes);
          loop && relay(op, *loop))
        return;
    }
  }

  void follow(linalg::GenericOp op, const Convolution &convolution) {
    OpOperand *image = convolution.image, *filter = convolution.filter;
    std::optional<unsigned> inputs = convolution.inputs;
    SmallVector<int64_t> sizes = getStaticLoopSizes(op);
    AffineMap map = op.getMatchingIndexingMap(image);
    bool startsChain = convolution.positions >= kMinPositions &&
                       convolution.channels >= kMinChannels;
    bool isDeep = inputs && sizes[*inputs] >= kMinChannels;
    // Padding copies the image anyway.
    if (auto pad = image->get().getDefiningOp<tensor::PadOp>();
        pad && pad->hasOneUse() && startsChain && isDeep &&
        !channelsLast.contains(pad))
      relay(pad, *findDim(map, *inputs));

    bool continuesChain = findChannels(image->get(), map, sizes).has_value();
    if ((startsChain || continuesChain) && relay(op, convolution.outputs))
      remark::passed(
          op.getLoc(),
          remark::RemarkOpts::name("channels-last").category("layout"))
          << "the result is stored with its channels last";
    if (!continuesChain || !isDeep)
      return;

    // The sum runs along the channels, where the image is contiguous.
    AffineMap filterMap = op.getMatchingIndexingMap(filter);
    permuteOperand(
        op, *filter,
        moveLast(filterMap.getNumResults(), *findDim(filterMap, *inputs)));
    IRRewriter rewriter(op);
    (void)linalg::interchangeGenericOp(
        rewriter, op,
        llvm::to_vector_of<unsigned>(moveLast(op.getNumLoops(), *inputs)));
  }

  DenseSet<Value> channelsLast;
};

struct ChooseLayouts final : mx::impl::ChooseLayoutsBase<ChooseLayouts> {
  void runOnOperation() override {
    LayoutChooser chooser;
    for (Operation *op : getOpsOutsideLoops(getOperation()))
      chooser.visit(op);
  }
};

} // namespace
