//===- Signal.cpp - Resize and STFT ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Elements.h"

#include <numbers>

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// How one dimension is resized. The sizes are indexes and the rest `f32`.
struct ResizedAxis {
  int64_t axis;
  Expr from, to = 0, scale = 1;
  /// The region of interest.
  Expr start = 0, end = 1;
};

struct Resampling {
  StringRef mode, coordinates, rounding;
  double outside = 0;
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

static Value resizeAxis(Node &node, Value x, const Resampling &how,
                        const ResizedAxis &axis) {
  bool crops = how.coordinates == "tf_crop_and_resize";
  if (!crops && isSame(axis.from, axis.to) && (axis.scale == 1).is(true))
    return x;
  node.require((axis.from > 0) | (axis.to == 0),
               "an empty axis cannot be enlarged");
  Value coordinates = generate(node, axis.to, [&](Elements at) {
    return getCoordinate(node, how.coordinates, axis, at[0]);
  });
  Shape shape = node.getShape(x);
  shape[axis.axis] = axis.to;
  Operand along{coordinates, getProjection(node, shape.size(), axis.axis)};
  return map(node, shape, along, [&](Elements in) {
    auto read = [&](Expr position) {
      Shape source;
      for (int64_t dim : llvm::seq(getRank(x)))
        source.push_back(dim == axis.axis ? min(position, axis.from - 1)
                                          : getLoopIndex(node, dim));
      return extract(node, x, source);
    };
    Expr last = toFloat(node, axis.from - 1);
    Expr inside = select(in[0] > 0, min(in[0], last), 0);
    Expr whole = how.mode == "nearest"
                     ? roundToNearest(how.rounding, inside, axis.scale)
                     : apply<math::FloorOp>(inside);
    Expr result = read(toIndex(whole));
    if (how.mode == "linear") {
      Expr weight = convert(node, inside - whole, result.getType());
      result = result * (1 - weight) + read(toIndex(whole) + 1) * weight;
    }
    if (!crops)
      return result;
    return select((in[0] < 0) | (in[0] > last),
                  convert(node, toFloat(node, how.outside), result.getType()),
                  result);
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
  Resampling how{node.getChoice("mode", {"nearest", "linear"}), "asymmetric"};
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
  // These matter only to wider filters.
  node.disregard({"cubic_coeff_a", "exclude_outside"});
  if (node.getFlag("antialias"))
    return node.refuse() << "antialias is not supported";
  if (how.mode == "linear" && !getElementType(x).isFloat())
    return node.refuse() << "linear interpolation of integers is not supported";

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
  return node.setOutputs(x);
}

/// Returns the matrix [length, parts, bins, 2] of a windowed DFT, for a signal
/// of one or two parts: real and imaginary.
static Value buildFourierBasis(Node &node, Expr length, Expr parts, Expr bins,
                               Value window, Type element) {
  // Entry [k, j] is the real part of i^j * exp(-2 pi i k / length).
  Type f64 = node.getF64Type();
  Value roots = generate(node, {length, 4}, [&](Elements at) {
    Expr turns = convert(node, at[0], f64) / convert(node, length, f64) -
                 convert(node, at[1], f64) / 4;
    return convert(node, apply<math::CosOp>(turns * (2 * std::numbers::pi)),
                   element);
  });
  return generate(
      node, node.requireSizes({length, parts, bins, 2}), [&](Elements at) {
        Expr root = extract(node, roots,
                            {at[0] * at[2] % length, (at[1] + 3 * at[3]) % 4});
        return window ? root * extract(node, window, at[0]) : root;
      });
}

static LogicalResult importStft(Node &node) {
  Value signal = node.getInput(0), window = node.getInput(2);
  // PyTorch's exporter leaves out the last dimension of a real signal.
  if (failed(node.requireRank(signal, 2, 3, "the signal")) ||
      (window && failed(node.requireRank(window, 1, 1, "the window"))))
    return failure();
  if (getRank(signal) == 2)
    signal = unsqueeze(node, signal, 2);
  Shape shape = node.getShape(signal);
  Expr step = toIndex(node.getScalar(node.getInput(1)));
  Expr length = window ? node.getSize(window, 0) : shape[1];
  if (Value given = node.getInput(3)) {
    Expr number = toIndex(node.getScalar(given));
    length = window
                 ? node.requireEqual(length, number,
                                     "the lengths of the window and the frame")
                 : number;
  }
  node.require((shape[2] == 1) | (shape[2] == 2),
               "the last size of the signal must be 1 or 2");
  node.require((step >= 1) & (step <= kMaxElements),
               "frame_step is out of range");
  node.require((length >= 1) & (length <= shape[1]),
               "a frame is empty or longer than the signal");
  if (node.hasFailed())
    return failure();
  Expr frames = (shape[1] - length) / step + 1;
  Expr bins = node.getFlag("onesided", true) ? length / 2 + 1 : length;
  Type element = getElementType(signal);
  Value basis =
      buildFourierBasis(node, length, shape[2], bins, window, element);

  // The loops are over batch, frame, bin, output part, sample and input part.
  auto loop = [&](unsigned index) { return node.getAffineDimExpr(index); };
  Operand samples{
      signal,
      AffineMap::get(
          6, 0,
          {loop(0), loop(1) * step.getInt().value_or(1) + loop(4), loop(5)},
          node.getContext())};
  if (!step.getInt())
    samples = {generate(node,
                        node.requireSizes({shape[0], frames, length, shape[2]}),
                        [&](Elements at) {
                          return extract(node, signal,
                                         {at[0], at[1] * step + at[2], at[3]});
                        }),
               getProjection(node, 6, {0, 1, 4, 5})};
  Value zeros =
      fill(node, node.requireSizes({shape[0], frames, bins, 2}), 0, element);
  return node.setOutputs(
      contract(node, {zeros, getProjection(node, 6, {0, 1, 2, 3})}, samples,
               {basis, getProjection(node, 6, {4, 5, 2, 3})}));
}

void mx::importer::addSignalOperators(OperatorTable &table) {
  table.add("Resize", "T?RRI", importResize,
            "Nearest, and linear on floats; no cubic mode or `antialias`");
  table.add("STFT", "FI?FI", importStft,
            "A matrix product, so quadratic in the frame's length");
  table.add("Upsample", "T?R", importResize, "Nearest, and linear on floats");
}
