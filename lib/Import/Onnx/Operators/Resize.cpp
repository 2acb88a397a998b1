//===- Resize.cpp - Resize and Upsample -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Filters.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Elements.h"

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// How one dimension is resized. The sizes are indexes and the rest `f32`.
struct ResizedAxis {
  int64_t axis;
  Expr from, to = 0, scale = 1;
  /// The region of interest.
  Expr start = 0, end = 1;
  /// The scale, if it was given as a constant whole number.
  std::optional<int64_t> factor = std::nullopt;
};

struct Resampling {
  StringRef mode, coordinates, rounding;
  double outside = 0, cubicCoefficient = 0;
  bool antialiases = false, excludesOutside = false;

  /// Returns whether a whole scale gives each element that many times.
  bool repeats() const {
    if (mode != "nearest")
      return false;
    if (coordinates == "asymmetric" || coordinates == "tf_half_pixel_for_nn")
      return rounding.empty() || rounding == "floor";
    return (coordinates == "half_pixel" ||
            coordinates == "pytorch_half_pixel") &&
           rounding.starts_with("round");
  }
};
} // namespace

static Expr toFloat(Node &node, Expr number) {
  return convert(node, number, node.getF32Type());
}

/// Reads `count` floats, or none if the input is omitted or empty.
static FailureOr<Shape> getFloats(Node &node, size_t input, int64_t count,
                                  StringRef name) {
  Value tensor = node.getInput(input);
  if (!tensor || product(node.getShape(tensor)).is(0))
    return Shape();
  if (!(tensor = node.requireShape(tensor, {count}, name)))
    return failure();
  Shape numbers;
  for (int64_t index : llvm::seq(count))
    numbers.push_back(
        toFloat(node, {node, mx::buildElement(node, tensor, index)}));
  return numbers;
}

/// Returns where in the input an output position lies.
static Expr getCoordinate(Node &node, StringRef mode, const ResizedAxis &axis,
                          Expr position) {
  Expr x = toFloat(node, position);
  Expr from = toFloat(node, axis.from), to = toFloat(node, axis.to);
  if (mode == "asymmetric")
    return x / axis.scale;
  if (mode == "tf_half_pixel_for_nn")
    return (x + 0.5) / axis.scale;
  if (mode == "align_corners")
    return select(to > 1, x * (from - 1) / (to - 1), 0);
  if (mode == "tf_crop_and_resize")
    return select(to > 1,
                  axis.start * (from - 1) +
                      x * (axis.end - axis.start) * (from - 1) / (to - 1),
                  0.5 * (axis.start + axis.end) * (from - 1));
  Expr centred = (x + 0.5) / axis.scale - 0.5;
  if (mode == "pytorch_half_pixel")
    return select(to > 1, centred, 0);
  if (mode == "half_pixel_symmetric")
    return centred + from / 2 * (1 - to / (axis.scale * from));
  return centred;
}

static Expr roundToNearest(StringRef rounding, Expr x, Expr scale) {
  auto floor = apply<math::FloorOp>, ceil = apply<math::CeilOp>;
  if (rounding.empty())
    return select(scale < 1, ceil(x), floor(x));
  if (rounding == "round_prefer_floor")
    return ceil(x - 0.5);
  if (rounding == "round_prefer_ceil")
    return floor(x + 0.5);
  return rounding == "floor" ? floor(x) : ceil(x);
}

/// Resizes an axis with a filter that is cubic, or is widened so that shrinking
/// does not alias. Its weights are worked out once for each position.
static Value filterAxis(Node &node, Value x, const Resampling &how,
                        const ResizedAxis &axis, Value coordinates) {
  bool isCubic = how.mode == "cubic";
  Expr narrowing = how.antialiases ? min(axis.scale, 1) : toFloat(node, 1);
  Expr reach = (isCubic ? 2 : 1) / max(narrowing, 1.0 / kMaxElements);
  Expr taps = toIndex(apply<math::CeilOp>(2 * reach));
  Shape table = node.requireSizes({axis.to, taps});
  auto getSource = [&](Expr position, Expr tap) {
    return apply<math::FloorOp>(extract(node, coordinates, position) - reach) +
           toFloat(node, tap + 1);
  };
  Expr last = toFloat(node, axis.from - 1);
  Value weights = generate(node, table, [&](Elements at) {
    Expr source = getSource(at[0], at[1]);
    Expr distance = (source - extract(node, coordinates, at[0])) * narrowing;
    Expr weight = isCubic ? getCubicWeight(distance, how.cubicCoefficient)
                          : max(1 - abs(distance), 0);
    if (how.excludesOutside)
      weight = select((source < 0) | (source > last), 0, weight);
    return convert(node, weight, getElementType(x));
  });
  if (how.antialiases || how.excludesOutside)
    weights = elementwise(
        node, {weights, reduceKeepingDims(node, weights, 1, Reduction::Sum)},
        [](Elements in) { return in[0] / in[1]; });
  Value sources = generate(node, table, [&](Elements at) {
    return convert(node, getNearestIndex(getSource(at[0], at[1]), axis.from),
                   node.getI32Type());
  });

  Shape shape = node.getShape(x);
  shape[axis.axis] = axis.to;
  return reduceWindows(
      node, shape, table[1], Reduction::Sum, getElementType(x),
      [&](Elements at) {
        Shape source(at.drop_back()), entry = {at[axis.axis], at.back()};
        source[axis.axis] = toIndex(extract(node, sources, entry));
        return extract(node, x, source) * extract(node, weights, entry);
      });
}

static Value resizeAxis(Node &node, Value x, const Resampling &how,
                        const ResizedAxis &axis) {
  bool crops = how.coordinates == "tf_crop_and_resize";
  if (!crops && isSame(axis.from, axis.to) && (axis.scale == 1).is(true))
    return x;
  node.require((axis.from > 0) | (axis.to == 0),
               "an empty axis cannot be enlarged");
  Shape shape = node.getShape(x);
  shape[axis.axis] = axis.to;
  if (axis.factor && how.repeats())
    return generate(node, shape, [&](Elements at) {
      Shape source(at);
      source[axis.axis] = at[axis.axis] / *axis.factor;
      return extract(node, x, source);
    });

  Value coordinates = generate(node, axis.to, [&](Elements at) {
    return getCoordinate(node, how.coordinates, axis, at[0]);
  });
  Operand along{coordinates, getProjection(node, shape.size(), axis.axis)};
  Expr last = toFloat(node, axis.from - 1);
  auto crop = [&](Expr coordinate, Expr result) {
    if (!crops)
      return result;
    return select((coordinate < 0) | (coordinate > last),
                  convert(node, toFloat(node, how.outside), result.getType()),
                  result);
  };
  if (how.mode == "cubic" || (how.mode == "linear" && how.antialiases)) {
    Value filtered = filterAxis(node, x, how, axis, coordinates);
    if (!crops)
      return filtered;
    return map(node, shape, {along, broadcast(node, filtered, shape)},
               [&](Elements in) { return crop(in[0], in[1]); });
  }
  return map(node, shape, along, [&](Elements in) {
    auto read = [&](Expr position) {
      Shape source;
      for (int64_t dim : llvm::seq(getRank(x)))
        source.push_back(dim == axis.axis ? min(position, axis.from - 1)
                                          : getLoopIndex(node, dim));
      return extract(node, x, source);
    };
    Expr inside = select(in[0] > 0, min(in[0], last), 0);
    Expr whole = how.mode == "nearest"
                     ? roundToNearest(how.rounding, inside, axis.scale)
                     : apply<math::FloorOp>(inside);
    Expr result = read(toIndex(whole));
    if (how.mode == "linear") {
      Expr weight = convert(node, inside - whole, result.getType());
      result = result * (1 - weight) + read(toIndex(whole) + 1) * weight;
    }
    return crop(in[0], result);
  });
}

static void applyScales(Node &node, MutableArrayRef<ResizedAxis> axes,
                        ArrayRef<Expr> scales) {
  for (auto [axis, scale] : llvm::zip_equal(axes, scales)) {
    Expr size = toFloat(node, axis.from) * scale;
    node.require((scale > 0) & (size <= kMaxElements),
                 "a scale is not positive, or is too large");
    bool isWhole = (apply<math::FloorOp>(scale) == scale).is(true);
    axis.to = isWhole ? axis.from * toIndex(scale) : toIndex(size);
    axis.scale = scale;
    if (isWhole && (scale >= 1).is(true))
      axis.factor = toIndex(scale).getInt();
  }
}

static void applySizes(Node &node, MutableArrayRef<ResizedAxis> axes,
                       ArrayRef<Expr> sizes, StringRef policy) {
  std::optional<Expr> common;
  for (auto [axis, size] : llvm::zip_equal(axes, sizes)) {
    axis.to = size;
    axis.scale = isSame(size, axis.from)
                     ? toFloat(node, 1)
                     : toFloat(node, size) / toFloat(node, max(axis.from, 1));
    common = combine(policy == "not_larger" ? Reduction::Min : Reduction::Max,
                     common.value_or(axis.scale), axis.scale);
  }
  if (policy == "stretch")
    return;
  for (ResizedAxis &axis : axes) {
    axis.scale = *common;
    axis.to = toIndex(
        min(*common * toFloat(node, axis.from) + 0.5, 2 * kMaxElements));
  }
}

static LogicalResult importResize(Node &node) {
  // Upsample and the first Resize have no choice of coordinates or rounding.
  Value x = node.getInput(0);
  bool isOld = node.getOpset() < 11;
  Resampling how{node.getChoice("mode", {"nearest", "linear", "cubic"}),
                 "asymmetric"};
  if (!isOld) {
    how.coordinates =
        node.getChoice("coordinate_transformation_mode",
                       {"half_pixel", "half_pixel_symmetric",
                        "pytorch_half_pixel", "align_corners", "asymmetric",
                        "tf_half_pixel_for_nn", "tf_crop_and_resize"});
    how.rounding =
        node.getChoice("nearest_mode", {"round_prefer_floor",
                                        "round_prefer_ceil", "floor", "ceil"});
    how.outside = node.getFloat("extrapolation_value").value_or(0);
  }
  how.cubicCoefficient = node.getFloat("cubic_coeff_a").value_or(-0.75);
  how.excludesOutside = node.getFlag("exclude_outside");
  how.antialiases = node.getFlag("antialias");
  Type declared = node.getOnnxInputs().front().declared;
  bool widens = how.mode != "nearest" && !declared.isFloat();
  if (widens &&
      (how.mode == "cubic" || how.antialiases || declared.isInteger(1)))
    return node.refuse() << "this filter is not supported for "
                         << getTypeName(declared);
  if (widens)
    x = convertElements(node, x, node.getF64Type());

  SmallVector<int64_t> all = getRange(0, getRank(x));
  Shape listed =
      llvm::to_vector_of<Expr, 4>(node.getInts("axes").value_or(all));
  node.requireAxes(listed, getRank(x));
  if (node.hasFailed())
    return failure();
  SmallVector<ResizedAxis> axes;
  for (Expr axis : listed)
    axes.push_back({*axis.getInt(), node.getSize(x, *axis.getInt())});

  StringRef policy = node.getChoice("keep_aspect_ratio_policy",
                                    {"stretch", "not_larger", "not_smaller"});
  FailureOr<Shape> scales =
      getFloats(node, isOld ? 1 : 2, axes.size(), "scales");
  FailureOr<Shape> sizes =
      node.getInput(3) ? node.getList(node.getInput(3)) : Shape();
  if (node.hasFailed())
    return failure();
  for (float scale : node.getFloats("scales").value_or(ArrayRef<float>()))
    scales->push_back(toFloat(node, scale));
  if (std::minmax({scales->size(), sizes->size()}) !=
      std::pair(size_t(0), axes.size()))
    return node.mismatch()
           << "either scales or sizes must have one entry for each axis";
  if (sizes->empty())
    applyScales(node, axes, *scales);
  else
    applySizes(node, axes, node.requireSizes(*sizes), policy);

  if (how.coordinates == "tf_crop_and_resize") {
    FailureOr<Shape> region = getFloats(node, 1, 2 * axes.size(), "roi");
    if (failed(region) || region->empty())
      return node.refuse() << "tf_crop_and_resize needs a roi";
    for (auto [index, axis] : llvm::enumerate(axes))
      std::tie(axis.start, axis.end) =
          std::pair((*region)[index], (*region)[axes.size() + index]);
  }
  Shape shape = node.getShape(x);
  for (const ResizedAxis &axis : axes)
    shape[axis.axis] = axis.to;
  node.requireSizes(shape);
  for (const ResizedAxis &axis : axes)
    if (!node.hasFailed())
      x = resizeAxis(node, x, how, axis);
  return node.setOutputs(widens ? convertElements(node, x, declared) : x);
}

void mx::importer::addResizeOperators(OperatorTable &table) {
  table.add("Resize", "T?RRI", importResize,
            "Cubic mode and `antialias` take floats");
  table.add("Upsample", "T?R", importResize);
}
