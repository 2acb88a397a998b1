//===- Sampling.cpp - Reading images between their pixels -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Filters.h"
#include "Windows.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Each point of a filter is code of its own.
static constexpr int64_t kMaxSampledDims = 3;

namespace {
/// A pixel along one axis, which may lie outside the image, and its share.
struct Tap {
  Expr position, weight;
};
using Taps = SmallVector<Tap, 2>;
} // namespace

static Expr floor(Expr x) { return apply<math::FloorOp>(x); }

static Taps getLinearTaps(Expr x) {
  Expr low = floor(x);
  return {{low, 1 - (x - low)}, {low + 1, x - low}};
}

/// Combines the weighted pixels that `axes` name after the indexes `at`. Those
/// outside the image are 0.
static Expr sample(Node &node, Value image, Shape at, ArrayRef<Taps> axes,
                   Reduction kind = Reduction::Sum) {
  if (axes.empty())
    return extract(node, image, at);
  Expr size = node.getSize(image, at.size());
  std::optional<Expr> total;
  for (auto [position, weight] : axes.front()) {
    Shape inner = at;
    inner.push_back(getNearestIndex(position, size));
    Expr pixel = sample(node, image, inner, axes.drop_front(), kind);
    Expr isInside =
        (position >= 0) & (position < convert(node, size, position.getType()));
    Expr term =
        select(isInside, pixel, 0) * convert(node, weight, pixel.getType());
    total = total ? combine(kind, *total, term) : term;
  }
  return *total;
}

static LogicalResult requireImage(Node &node, Value image, int64_t leastDims,
                                  int64_t mostDims) {
  if (failed(node.requireRank(image, 2 + leastDims, 2 + mostDims, "X")))
    return failure();
  for (Expr size : llvm::drop_begin(node.getShape(image), 2))
    node.require(size > 0, "the image is empty");
  return failure(node.hasFailed());
}

/// Folds a position back and forth into [low, high].
static Expr reflect(Expr x, Expr low, Expr high) {
  Expr period = 2 * (high - low), distance = abs(x - low);
  distance = distance - floor(distance / period) * period;
  return select(period > 0, low + min(distance, period - distance), 0);
}

static LogicalResult importGridSample(Node &node) {
  Value x = node.getInput(0), grid = node.getInput(1);
  StringRef mode = node.getChoice(
      "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  StringRef padding =
      node.getChoice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = node.getFlag("align_corners");
  if (failed(requireImage(node, x, 1, kMaxSampledDims)) ||
      failed(node.requireRank(grid, getRank(x), getRank(x), "the grid")))
    return failure();
  Shape image = node.getShape(x), shape = node.getShape(grid);
  int64_t dims = getRank(x) - 2;
  shape.front() = image[0];
  shape.back() = dims;
  if (!(grid = node.requireShape(grid, shape, "the grid")))
    return failure();
  shape.pop_back();
  shape.insert(shape.begin() + 1, image[1]);

  auto getTaps = [&](Expr coordinate, Expr length) {
    Expr size = convert(node, length, coordinate.getType());
    Expr centre = alignsCorners ? (coordinate + 1) / 2 * (size - 1)
                                : ((coordinate + 1) * size - 1) / 2;
    Taps taps;
    if (mode == "nearest")
      taps = {{apply<math::RoundEvenOp>(centre), 1}};
    else if (mode.ends_with("linear"))
      taps = getLinearTaps(centre);
    else
      for (int offset : {-1, 0, 1, 2})
        taps.push_back(
            {floor(centre) + offset,
             getCubicWeight(centre - floor(centre) - offset, -0.75)});
    double margin = alignsCorners ? 0 : 0.5;
    for (Tap &tap : taps) {
      if (padding == "reflection")
        tap.position =
            reflect(tap.position, size.like(-margin), size - 1 + margin);
      if (padding != "zeros")
        tap.position = clamp(tap.position, 0, size - 1);
    }
    return taps;
  };
  return node.setOutputs(generate(node, shape, [&](Elements at) {
    SmallVector<Taps> axes;
    for (int64_t dim : llvm::seq(dims)) {
      // The grid lists the innermost coordinate first.
      Shape entry(at);
      entry.erase(entry.begin() + 1);
      entry.push_back(dims - 1 - dim);
      axes.push_back(getTaps(extract(node, grid, entry), image[2 + dim]));
    }
    return sample(node, x, {at[0], at[1]}, axes);
  }));
}

static LogicalResult importAffineGrid(Node &node) {
  bool alignsCorners = node.getFlag("align_corners");
  FailureOr<Shape> shape = node.getList(node.getInput(1));
  if (failed(shape))
    return failure();
  if (shape->size() != 4 && shape->size() != 5)
    return node.mismatch() << "the size must have 4 or 5 entries";
  int64_t dims = shape->size() - 2;
  shape->erase(shape->begin() + 1);
  shape->push_back(dims);
  *shape = node.requireSizes(*shape);
  Value theta = node.requireShape(node.getInput(0),
                                  {shape->front(), dims, dims + 1}, "theta");
  if (!theta)
    return failure();
  return node.setOutputs(generate(node, *shape, [&](Elements at) {
    Expr sum = extract(node, theta, {at[0], at.back(), dims});
    for (int64_t dim : llvm::seq(dims)) {
      Expr index = convert(node, at[1 + dim], sum.getType());
      Expr size = convert(node, (*shape)[1 + dim], sum.getType());
      Expr coordinate = alignsCorners ? 2 * index / max(size - 1, 1) - 1
                                      : (2 * index + 1) / size - 1;
      sum = sum + coordinate *
                      extract(node, theta, {at[0], at.back(), dims - 1 - dim});
    }
    return sum;
  }));
}

// The windows are sampled into columns, which then meet the weights in a
// product.
static LogicalResult importDeformConv(Node &node) {
  enum { X, W, Offsets, Bias, Mask };
  Value x = node.getInput(X), w = node.getInput(W);
  if (failed(requireImage(node, x, 1, kMaxSampledDims)) ||
      failed(node.requireRank(w, getRank(x), getRank(x), "W")))
    return failure();
  int64_t groups = node.getInt("group").value_or(1), dims = getRank(x) - 2;
  int64_t offsetGroups = node.getInt("offset_group").value_or(1);
  if (std::min(groups, offsetGroups) < 1 ||
      std::max(groups, offsetGroups) > kMaxElements)
    return node.refuse() << "a number of groups is out of range";
  Shape image = node.getShape(x), filter = node.getShape(w);
  Window window(node, getKernelShape(node, w));
  window.slide(node, ArrayRef(image).drop_front(2));
  node.requireEqual(image[1], filter[1] * groups, "the channels of X and W");
  node.require((filter[0] % groups == 0) & (image[1] % offsetGroups == 0),
               "the groups do not divide the channels");
  Expr taps = product(window.kernel), places = product(window.output);
  auto withOutput = [&](Shape leading) {
    leading.append(window.output);
    return leading;
  };
  Value offsets = node.requireShape(
      node.getInput(Offsets),
      withOutput({image[0], offsetGroups * taps * dims}), "offset");
  Value mask = node.getInput(Mask), bias = node.getInput(Bias);
  if (mask)
    mask = node.requireShape(mask, withOutput({image[0], offsetGroups * taps}),
                             "mask");
  if (bias)
    bias = node.requireShape(bias, filter[0], "B");
  Shape shape = node.requireSizes(withOutput({image[0], image[1], taps}));
  if (node.hasFailed())
    return failure();

  Value columns = generate(node, shape, [&](Elements at) {
    Expr point = at[1] / max(image[1] / offsetGroups, 1) * taps + at[2];
    auto read = [&](Value tensor, Expr channel) {
      Shape entry = {at[0], channel};
      llvm::append_range(entry, at.drop_front(3));
      return extract(node, tensor, entry);
    };
    SmallVector<Taps> axes;
    for (int64_t dim : llvm::seq(dims)) {
      Expr tap = at[2] / product(ArrayRef(window.kernel).drop_front(dim + 1)) %
                 window.kernel[dim];
      Expr plain = at[3 + dim] * window.strides[dim] +
                   tap * window.dilations[dim] - window.low[dim];
      axes.push_back(getLinearTaps(convert(node, plain, getElementType(x)) +
                                   read(offsets, point * dims + dim)));
    }
    Expr pixel = sample(node, x, {at[0], at[1]}, axes);
    return mask ? pixel * read(mask, point) : pixel;
  });
  Expr inner = filter[1] * taps, outputs = filter[0] / groups;
  Value y = node.buildAs(
      "MatMul", {reshape(node, w, {groups, outputs, inner}),
                 reshape(node, columns, {image[0], groups, inner, places})});
  if (y && bias)
    y = node.buildAs("Add", {y, reshape(node, bias, {groups, outputs, 1})});
  return node.setOutputs(y ? reshape(node, y, withOutput({image[0], filter[0]}))
                           : y);
}

/// Stacks what `body` makes of each region, given its row of `regions` and the
/// result's shape for one.
static LogicalResult
importRegions(Node &node, int64_t width, Expr rows, Expr columns,
              function_ref<Value(Expr, Value, ArrayRef<Expr>)> body) {
  Value x = node.getInput(0), regions = node.getInput(1);
  if (failed(requireImage(node, x, 2, 2)) ||
      failed(node.requireRank(regions, 2, 2, "rois")))
    return failure();
  Expr count = node.getSize(regions, 0);
  regions = node.requireShape(regions, {count, width}, "rois");
  node.require((rows > 0) & (columns > 0),
               "the output's sizes must be positive");
  Shape shape = node.requireSizes({count, node.getSize(x, 1), rows, columns});
  if (node.hasFailed())
    return failure();
  auto addRegion = [&](Expr region, ValueRange state) -> SmallVector<Value> {
    Value pooled = body(region, regions, ArrayRef(shape).drop_front());
    return {Box(node, state.front()).pick(0, region).insert(pooled)};
  };
  return node.setOutputs(
      repeat(node, count, empty(node, shape, getElementType(x)), addRegion));
}

static Expr requireBatchIndex(Node &node, Expr index) {
  node.require((index >= 0) & (index < node.getSize(node.getInput(0), 0)),
               "a batch index is out of range");
  return index;
}

static LogicalResult importRoiAlign(Node &node) {
  Value x = node.getInput(0), batches = node.getInput(2);
  Reduction kind = node.getChoice("mode", {"avg", "max"}) == "avg"
                       ? Reduction::Sum
                       : Reduction::Max;
  bool isCentred =
      node.getOpset() >= 16 &&
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "output_half_pixel"}) == "half_pixel";
  int64_t ratio = node.getInt("sampling_ratio").value_or(0);
  double scale = node.getFloat("spatial_scale").value_or(1);
  if (failed(node.requireRank(node.getInput(1), 2, 2, "rois")) ||
      !(batches = node.requireShape(batches, node.getSize(node.getInput(1), 0),
                                    "batch_indices")))
    return failure();
  Type element = getElementType(x);

  auto pool = [&](Expr region, Value regions, ArrayRef<Expr> shape) {
    Expr batch =
        requireBatchIndex(node, toIndex(extract(node, batches, region)));
    Shape starts, bins, samples;
    for (int64_t dim : {0, 1}) {
      auto getEdge = [&](int64_t column) {
        return extract(node, regions, {region, column}) * scale -
               (isCentred ? 0.5 : 0);
      };
      starts.push_back(getEdge(1 - dim));
      Expr extent = getEdge(3 - dim) - starts[dim];
      bins.push_back((isCentred ? extent : max(extent, 1)) /
                     convert(node, shape[1 + dim], element));
      samples.push_back(
          ratio > 0 ? ratio
                    : getNearestIndex(apply<math::CeilOp>(bins[dim]), 1 << 24));
    }
    samples = node.requireSizes(samples);
    Value pooled =
        reduceWindows(node, shape, samples, kind, element, [&](Elements at) {
          SmallVector<Taps> axes;
          Expr isInside = true;
          for (int64_t dim : {0, 1}) {
            auto real = [&](Expr index) {
              return convert(node, index, element);
            };
            Expr size = real(node.getSize(x, 2 + dim));
            Expr position =
                starts[dim] + real(at[1 + dim]) * bins[dim] +
                (real(at[3 + dim]) + 0.5) * bins[dim] / real(samples[dim]);
            isInside = isInside & (position >= -1) & (position <= size);
            axes.push_back(getLinearTaps(clamp(position, 0, size - 1)));
          }
          return select(isInside, sample(node, x, {batch, at[0]}, axes, kind),
                        0);
        });
    Expr count = convert(node, product(samples), element);
    return elementwise(node, pooled, [&](Elements in) {
      return select(count > 0, kind == Reduction::Sum ? in[0] / count : in[0],
                    0);
    });
  };
  return importRegions(node, 4, node.getInt("output_height").value_or(1),
                       node.getInt("output_width").value_or(1), pool);
}

static LogicalResult importMaxRoiPool(Node &node) {
  Value x = node.getInput(0);
  Type element = getElementType(x);
  double scale = node.getFloat("spatial_scale").value_or(1);
  if (!node.getInts("pooled_shape"))
    return node.refuse() << "the attribute 'pooled_shape' is missing";
  SmallVector<int64_t> pooledShape =
      getWindowAttribute(node, "pooled_shape", 2, 1);

  auto pool = [&](Expr region, Value regions, ArrayRef<Expr> shape) {
    auto read = [&](int64_t column) {
      return extract(node, regions, {region, column});
    };
    Expr batch =
        requireBatchIndex(node, toIndex(clamp(read(0), -1, kMaxElements)));
    auto getEdge = [&](int64_t column) {
      Expr edge = read(column) * scale;
      return select(edge < 0, -floor(0.5 - edge), floor(edge + 0.5));
    };
    Shape starts, bins, window;
    for (int64_t dim : {0, 1}) {
      starts.push_back(getEdge(2 - dim));
      bins.push_back(max(getEdge(4 - dim) - starts[dim] + 1, 1) /
                     pooledShape[dim]);
      window.push_back(
          getNearestIndex(floor(bins[dim]) + 2, node.getSize(x, 2 + dim) + 1));
    }
    // Returns the first pixel of a bin along an axis, and its number of them.
    auto getBin = [&](Elements at, int64_t dim) {
      Expr index = convert(node, at[1 + dim], element),
           ends = node.getSize(x, 2 + dim) + 1;
      Expr first =
          getNearestIndex(starts[dim] + floor(index * bins[dim]), ends);
      Expr end = getNearestIndex(
          starts[dim] + apply<math::CeilOp>((index + 1) * bins[dim]), ends);
      return std::pair(first, end - first);
    };
    return reduceWindows(node, shape, node.requireSizes(window), Reduction::Max,
                         element, [&](Elements at) {
                           Shape source = {batch, at[0]};
                           Expr isEmpty = false;
                           for (int64_t dim : {0, 1}) {
                             auto [first, size] = getBin(at, dim);
                             isEmpty = isEmpty | (size <= 0);
                             source.push_back(
                                 clamp(first + min(at[3 + dim], size - 1), 0,
                                       node.getSize(x, 2 + dim) - 1));
                           }
                           return select(isEmpty, 0, extract(node, x, source));
                         });
  };
  return importRegions(node, 5, pooledShape[0], pooledShape[1], pool);
}

void mx::importer::addSamplingOperators(OperatorTable &table) {
  constexpr StringLiteral kDims = "Images of up to three dimensions";
  table.add("AffineGrid", "FI", importAffineGrid);
  table.add("DeformConv", "FFF?FF", importDeformConv, kDims);
  table.add("GridSample", "FR", importGridSample,
            "Floats, and images of up to three dimensions");
  table.add("MaxRoiPool", "FF", importMaxRoiPool);
  table.add("RoiAlign", "FFI", importRoiAlign);
}
