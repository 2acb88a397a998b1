//===- Winograd.cpp - Convolutions with fewer products --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Along one axis, r taps give four outputs from r + 3 products:
//
//   y = output ((filter w) * (input x))
//
// What is left is again a convolution, with a group for each of those products,
// so the rewrite repeats on the next axis. Longer filters are runs of four taps
// that share one transform. A stride becomes channels, and the phases of a
// dilation take turns as rows.

#include "Convolution.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Remarks.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "mx/Support/Precision.h"
#include "mx/Transforms/Contractions.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_APPLYWINOGRAD
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// The outputs of a tile, and the most taps of a run.
static constexpr int64_t kTile = 4;
static constexpr int64_t kMinChannels = 16;
/// With fewer rows, a product would wait for its larger weights.
static constexpr int64_t kMinRows = 12;
static constexpr int64_t kMaxWeights = 1 << 22;

namespace {

/// The matrices of Toom and Cook for `taps` taps, in row-major order.
struct Transforms {
  int64_t size;
  /// [size, size] and [kTile, size]. Both are exact in float32.
  SmallVector<float> input, output;
  /// [size, taps].
  SmallVector<double> filter;

  explicit Transforms(int64_t taps)
      : size(kTile + taps - 1), input(size * size), output(kTile * size),
        filter(size * taps) {
    // These eighths amplify rounding little. The last point is infinity.
    static constexpr double kPoints[][6] = {{0, 1, -0.625, -1.5},
                                            {0, 0.625, 1.25, -0.75, -1.75},
                                            {0, 0.5, 1, 2, -0.75, -1.25}};
    ArrayRef<double> points(kPoints[taps - 2], size - 1);
    for (int64_t j : llvm::seq(size)) {
      // The polynomial that is 0 at every other point, and its value at this.
      float *polynomial = &input[j * size];
      polynomial[0] = 1;
      double value = 1;
      for (auto [other, root] : llvm::enumerate(points)) {
        if (int64_t(other) == j)
          continue;
        for (int64_t k : llvm::reverse(llvm::seq(size)))
          polynomial[k] = (k ? polynomial[k - 1] : 0) - root * polynomial[k];
        value *= j < size - 1 ? points[j] - root : 1;
      }
      auto getPower = [&](int64_t k, int64_t count) -> double {
        return j < size - 1 ? std::pow(points[j], k) : k == count - 1;
      };
      for (int64_t k : llvm::seq(taps))
        filter[j * taps + k] = getPower(k, taps) / value;
      for (int64_t k : llvm::seq(kTile))
        output[k * size + j] = getPower(k, kTile);
    }
  }
};

/// A dimension of the image that is read at `position * stride + tap *
/// dilation`, where those two are loops.
struct Axis {
  unsigned position, tap;
  int64_t stride, dilation, taps;

  int64_t getRunLength() const {
    return std::min(llvm::divideCeilSigned(taps, stride), kTile);
  }
  int64_t countRuns() const {
    return llvm::divideCeilSigned(taps, stride * getRunLength());
  }
  int64_t countProducts() const { return kTile + getRunLength() - 1; }
  int64_t countRows(int64_t length) const {
    return llvm::divideCeilSigned(length, kTile * dilation) * dilation;
  }
};

/// A convolution whose weights are not stored yet.
struct Product {
  Value image;
  SmallVector<double, 0> weights;
  SmallVector<AffineExpr> imageAt;
  /// The loops that index the weights and the result.
  SmallVector<unsigned> weightLoops, resultLoops;
  /// The size of each loop, and the sums in their order.
  SmallVector<OpFoldResult> sizes;
  SmallVector<unsigned> sumLoops;
  unsigned channels;

  SmallVector<int64_t> getWeightShape() const {
    return llvm::map_to_vector(weightLoops, [&](unsigned loop) {
      return *getConstantIntValue(sizes[loop]);
    });
  }
};

class Rewriter {
public:
  explicit Rewriter(linalg::GenericOp op) : b(op.getLoc(), op), op(op) {}

  /// Builds the result of `product` plus `init`, if there is one.
  Value build(Product product, ArrayRef<Axis> axes, Value init = {}) {
    if (axes.empty())
      return buildProduct(product);
    const Axis &axis = axes.front();
    Transforms transforms(axis.getRunLength());
    auto sizes = getResultSizes(product);
    unsigned dim = llvm::find(product.resultLoops, axis.position) -
                   product.resultLoops.begin();
    transformOperands(product, axis, transforms);
    Value sums = build(std::move(product), axes.drop_front());

    SmallVector<Value> inputs;
    SmallVector<AffineMap> maps;
    AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
    AffineExpr at = b.getAffineDimExpr(dim);
    int64_t step = axis.dilation;
    AffineMap row = identity.dropResult(dim).insertResult(
        at.floorDiv(kTile * step) * step + at % step, dim);
    Value matrix = store({kTile, transforms.size}, transforms.output);
    for (int64_t j : llvm::seq(transforms.size)) {
      AffineExpr which = b.getAffineConstantExpr(j);
      inputs.append({sums, matrix});
      maps.append({row.insertResult(which, 0),
                   getMap(sizes.size(), {at.floorDiv(step) % kTile, which})});
    }
    if (init) {
      inputs.push_back(init);
      maps.push_back(identity);
    }
    return buildMap(b, sizes, inputs, maps, buildDot);
  }

private:
  /// Returns in[0] * in[1] + in[2] * in[3] + ..., plus any odd one at the end.
  static Value buildDot(ImplicitLocOpBuilder &b, ValueRange in) {
    Value sum = arith::MulFOp::create(b, in[0], in[1]);
    for (in = in.drop_front(2); in.size() > 1; in = in.drop_front(2))
      sum =
          arith::AddFOp::create(b, arith::MulFOp::create(b, in[0], in[1]), sum);
    return in.empty() ? sum : arith::AddFOp::create(b, sum, in[0]);
  }

  AffineMap getMap(unsigned loops, ArrayRef<AffineExpr> results) {
    return AffineMap::get(loops, 0, results, b.getContext());
  }

  Value store(ArrayRef<int64_t> shape, ArrayRef<float> values) {
    return arith::ConstantOp::create(
        b, getConstantAttr(RankedTensorType::get(shape, b.getF32Type()),
                           {reinterpret_cast<const char *>(values.data()),
                            values.size() * sizeof(float)}));
  }

  static SmallVector<OpFoldResult> getResultSizes(const Product &product) {
    return llvm::map_to_vector(product.resultLoops, [&](unsigned loop) {
      return product.sizes[loop];
    });
  }

  Value buildProduct(const Product &product) {
    SmallVector<unsigned> order = product.resultLoops;
    SmallVector<utils::IteratorType> kinds(order.size(),
                                           utils::IteratorType::parallel);
    order.append(product.sumLoops);
    kinds.resize(order.size(), utils::IteratorType::reduction);
    AffineMap renumber =
        inversePermutation(AffineMap::getPermutationMap(order, b.getContext()));
    auto project = [&](ArrayRef<unsigned> loops) {
      return renumber.getSubMap(loops);
    };
    Value weights = store(product.getWeightShape(),
                          llvm::to_vector_of<float>(product.weights));
    Value zeros = buildFill(b, getResultSizes(product),
                            arith::ConstantOp::create(b, b.getF32FloatAttr(0)));
    auto generic = linalg::GenericOp::create(
        b, zeros.getType(), ValueRange{product.image, weights}, zeros,
        {getMap(order.size(), product.imageAt).compose(renumber),
         project(product.weightLoops), project(product.resultLoops)},
        kinds);
    b.cloneRegionBefore(op.getRegion(), generic.getRegion(),
                        generic.getRegion().end());
    return generic.getResult(0);
  }

  /// The axis's position then counts rows, and its tap runs. Two loops are new:
  /// over the products of a tile, and over the phases of the stride.
  void transformOperands(Product &product, const Axis &axis,
                         const Transforms &transforms) {
    transformWeights(product, axis, transforms);
    unsigned which = product.sizes.size(), phase = which + 1;
    product.sizes.append(
        {b.getIndexAttr(transforms.size), b.getIndexAttr(axis.stride)});
    product.sizes[axis.tap] = b.getIndexAttr(axis.countRuns());
    OpFoldResult &rows = product.sizes[axis.position];
    rows = evaluate(rows, [&](AffineExpr length) {
      return length.ceilDiv(kTile * axis.dilation) * axis.dilation;
    });
    product.weightLoops.insert(llvm::find(product.weightLoops, axis.tap) + 1,
                               phase);
    product.sumLoops.insert(llvm::find(product.sumLoops, axis.tap) + 1, phase);
    product.weightLoops.insert(product.weightLoops.begin(), which);
    product.resultLoops.insert(product.resultLoops.begin(), which);
    transformImage(product, axis, transforms, which, phase);
  }

  OpFoldResult evaluate(OpFoldResult x,
                        function_ref<AffineExpr(AffineExpr)> formula) {
    return affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), formula(b.getAffineDimExpr(0)), {x});
  }

  /// Takes [outer, taps, inner] to [products, outer, runs, phases, inner].
  static void transformWeights(Product &product, const Axis &axis,
                               const Transforms &transforms) {
    int64_t inner = computeStrides(
        product.getWeightShape())[llvm::find(product.weightLoops, axis.tap) -
                                  product.weightLoops.begin()];
    int64_t outer = product.weights.size() / (inner * axis.taps);
    int64_t length = axis.getRunLength(), runs = axis.countRuns();
    SmallVector<double, 0> result(transforms.size * outer * runs * axis.stride *
                                  inner);
    for (int64_t j : llvm::seq(transforms.size))
      for (int64_t o : llvm::seq(outer))
        for (int64_t tap : llvm::seq(axis.taps)) {
          int64_t step = tap / axis.stride;
          int64_t run = (j * outer + o) * runs + step / length;
          double *to = &result[(run * axis.stride + tap % axis.stride) * inner];
          const double *from = &product.weights[(o * axis.taps + tap) * inner];
          double factor = transforms.filter[j * length + step % length];
          for (int64_t i : llvm::seq(inner))
            to[i] += factor * from[i];
        }
    product.weights = std::move(result);
  }

  /// Gives the image [products, others..., phases, channels]. Past its end the
  /// last element is read again, whose share in the outputs cancels.
  void transformImage(Product &product, const Axis &axis,
                      const Transforms &transforms, unsigned which,
                      unsigned phase) {
    auto findLoop = [&](unsigned loop) {
      return llvm::find_if(
                 product.imageAt,
                 [&](AffineExpr at) { return at.isFunctionOfDim(loop); }) -
             product.imageAt.begin();
    };
    int64_t dim = findLoop(axis.position),
            channels = findLoop(product.channels);
    SmallVector<OpFoldResult> sizes = getSizes(b, product.image);
    Value last = getValueOrCreateConstantIndexOp(
        b, b.getLoc(),
        evaluate(sizes[dim], [](AffineExpr n) { return n - 1; }));
    sizes[dim] = evaluate(product.sizes[axis.position], [&](AffineExpr rows) {
      return rows + (axis.countRuns() - 1) * axis.dilation;
    });
    product.imageAt[dim] = b.getAffineDimExpr(axis.position) +
                           b.getAffineDimExpr(axis.tap) * axis.dilation;
    auto rearrange = [&](auto &list, auto first, auto beforeLast) {
      list.append({beforeLast, list[channels]});
      list.erase(list.begin() + channels);
      list.insert(list.begin(), first);
    };
    rearrange(sizes, product.sizes[which], product.sizes[phase]);
    rearrange(product.imageAt, b.getAffineDimExpr(which),
              b.getAffineDimExpr(phase));

    Value image = product.image;
    Value matrix = store({transforms.size, transforms.size}, transforms.input);
    product.image = buildGenerate(
        b, sizes, [&](ImplicitLocOpBuilder &inner, ValueRange at) {
          SmallVector<Value> source(at.drop_front().drop_back(2)), terms;
          source.insert(source.begin() + channels, at.back());
          AffineExpr row, offset;
          bindDims(inner.getContext(), row, offset);
          int64_t step = axis.dilation;
          AffineExpr start = row.floorDiv(step) * (kTile * step) + row % step;
          SmallVector<Value> place = {source[dim], at.drop_back().back()};
          for (int64_t k : llvm::seq(transforms.size)) {
            Value index = affine::AffineApplyOp::create(
                inner, getMap(2, (start + k * step) * axis.stride + offset),
                place);
            source[dim] = arith::MinSIOp::create(inner, index, last);
            Value column = arith::ConstantIndexOp::create(inner, k);
            terms.append({tensor::ExtractOp::create(inner, image, source),
                          tensor::ExtractOp::create(inner, matrix,
                                                    {at.front(), column})});
          }
          return buildDot(inner, terms);
        });
  }

  ImplicitLocOpBuilder b;
  linalg::GenericOp op;
};

} // namespace

/// Returns the axis that `index` reads, if it is a plain window.
static std::optional<Axis> matchAxis(linalg::GenericOp op,
                                     const Convolution &convolution,
                                     AffineExpr index) {
  AffineMap map = AffineMap::get(op.getNumLoops(), 0, index);
  auto loops =
      llvm::filter_to_vector(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return map.isFunctionOfDim(loop);
      });
  AffineMap filter = op.getMatchingIndexingMap(convolution.filter);
  AffineMap result = op.getIndexingMapsArray().back();
  AffineMap image = op.getMatchingIndexingMap(convolution.image);
  if (loops.size() != 2 || !findDim(result, loops[0]) ||
      findDim(filter, loops[0]) || findDim(result, loops[1]) ||
      !findDim(filter, loops[1]) ||
      llvm::count_if(image.getResults(), [&](AffineExpr other) {
        return other.isFunctionOfDim(loops[0]) ||
               other.isFunctionOfDim(loops[1]);
      }) != 1)
    return std::nullopt;
  auto getFactor = [&](unsigned loop) {
    SmallVector<int64_t> point(op.getNumLoops());
    point[loop] = 1;
    return map.compose(point).front();
  };
  Axis axis{loops[0], loops[1], getFactor(loops[0]), getFactor(loops[1]),
            getStaticLoopSizes(op)[loops[1]]};
  AffineExpr rest =
      index - getAffineDimExpr(axis.position, op.getContext()) * axis.stride -
      getAffineDimExpr(axis.tap, op.getContext()) * axis.dilation;
  if (simplifyAffineExpr(rest, op.getNumLoops(), 0) != 0 ||
      std::min(axis.stride, axis.dilation) != 1 || axis.taps <= axis.stride)
    return std::nullopt;
  return axis;
}

/// Returns the two axes at most whose transforms cost less than they save.
static SmallVector<Axis> chooseAxes(linalg::GenericOp op,
                                    const Convolution &convolution) {
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  double rows = convolution.positions;
  double weights = ShapedType::getNumElements(op.getShape(convolution.filter));
  // The elements that one row reads and writes.
  double reads = sizes[*convolution.inputs], writes = 1;
  AffineMap filter = op.getMatchingIndexingMap(convolution.filter);
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (kind == utils::IteratorType::parallel && filter.isFunctionOfDim(loop))
      writes *= sizes[loop];
  for (unsigned group : llvm::drop_end(convolution.outputs))
    reads *= sizes[group];

  SmallVector<Axis> axes;
  for (AffineExpr index : llvm::reverse(
           op.getMatchingIndexingMap(convolution.image).getResults())) {
    std::optional<Axis> axis = matchAxis(op, convolution, index);
    if (!axis || axes.size() == 2 || sizes[axis->position] == 0)
      continue;
    int64_t length = sizes[axis->position], products = axis->countProducts();
    length = estimateLength(length);
    double newRows = rows / length * axis->countRows(length);
    double newWeights =
        weights / axis->taps * products * axis->countRuns() * axis->stride;
    double elements = products * (reads * axis->stride + writes);
    if (newRows < kMinRows || newWeights > kMaxWeights ||
        newRows * (newWeights + kTransformCost * elements) >= rows * weights)
      continue;
    axes.push_back(*axis);
    rows = newRows;
    weights = newWeights;
    reads *= products * axis->stride;
    writes *= products;
  }
  return axes;
}

/// Returns whether `op` only sums the products of two float32 tensors.
static bool isPlainProduct(linalg::GenericOp op) {
  Block *body = op.getBody();
  auto term = dyn_cast<arith::MulFOp>(body->front());
  return term && body->getOperations().size() == 3 && term.getType().isF32() &&
         term->hasOneUse() && body->getArgument(0).hasOneUse() &&
         llvm::is_contained(term->getOperands(), body->getArgument(0)) &&
         llvm::is_contained(term->getOperands(), body->getArgument(1));
}

static void rewrite(linalg::GenericOp op) {
  std::optional<Convolution> convolution = Convolution::match(op);
  if (!convolution || !convolution->inputs || !isPlainProduct(op) ||
      getPrecision(op) != Precision::F32)
    return;
  AffineMap result = op.getIndexingMapsArray().back();
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  if (std::min(sizes[*convolution->inputs], convolution->channels) <
          kMinChannels ||
      findDim(result, convolution->outputs.back()) !=
          result.getNumResults() - 1 ||
      result.getNumResults() != op.getNumParallelLoops())
    return;
  SmallVector<Axis> axes = chooseAxes(op, *convolution);
  std::optional<ConstantData> data;
  if (axes.empty() || !(data = evaluateConstant(convolution->filter->get())))
    return;

  Product product{.image = convolution->image->get(),
                  .channels = *convolution->inputs};
  for (int64_t index : llvm::seq(data->type.getNumElements())) {
    float weight;
    std::memcpy(&weight,
                &data->bytes[data->isSplat ? 0 : index * sizeof(float)],
                sizeof(float));
    if (!std::isfinite(weight))
      return;
    product.weights.push_back(weight);
  }
  auto getLoops = [](AffineMap map) {
    return llvm::map_to_vector(
        llvm::seq(map.getNumResults()),
        [&](unsigned dim) { return map.getDimPosition(dim); });
  };
  llvm::append_range(
      product.imageAt,
      op.getMatchingIndexingMap(convolution->image).getResults());
  product.weightLoops =
      getLoops(op.getMatchingIndexingMap(convolution->filter));
  product.resultLoops = getLoops(result);
  op.getReductionDims(product.sumLoops);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value init = op.getDpsInits().front();
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    std::optional<unsigned> dim = findDim(result, loop);
    product.sizes.push_back(ShapedType::isStatic(size) || !dim
                                ? b.getIndexAttr(size)
                                : getSize(b, init, *dim));
  }

  remark::passed(op.getLoc(),
                 remark::RemarkOpts::name("winograd").category("layout"))
      << (axes.size() == 1 ? "Winograd's transform applies along one axis"
                           : "Winograd's transform applies along two axes");
  Value sums = Rewriter(op).build(std::move(product), axes, init);
  op->replaceAllUsesWith(ValueRange(
      b.createOrFold<tensor::CastOp>(op->getResult(0).getType(), sums)));
  op->erase();
}

namespace {
struct ApplyWinograd final : mx::impl::ApplyWinogradBase<ApplyWinograd> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    // A stream must not depend on how it is cut.
    if (hasResidentState(function))
      return;
    bool isStepped = returnsState(function);
    for (Operation *op : getOpsOutsideLoops(function))
      if (auto generic = dyn_cast<linalg::GenericOp>(op))
        if (!isStepped ||
            llvm::count(getStaticLoopSizes(generic), ShapedType::kDynamic) == 0)
          rewrite(generic);
  }
};
} // namespace
