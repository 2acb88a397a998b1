//===- Weights.cpp - Narrows constant weights -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Weights.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::mx;

template <typename T>
static std::vector<T> getElements(const ConstantData &data) {
  std::vector<T> elements(data.type.getNumElements());
  std::memcpy(elements.data(), data.bytes.data(), data.bytes.size());
  if (data.isSplat)
    llvm::fill(elements, T(elements.front()));
  return elements;
}

template <typename T>
static TypedAttr getAttr(ArrayRef<int64_t> shape, Type element,
                         const std::vector<T> &elements) {
  return getConstantAttr(RankedTensorType::get(shape, element),
                         {reinterpret_cast<const char *>(elements.data()),
                          elements.size() * sizeof(T)});
}

/// Returns the greatest magnitude, or a NaN if there is one.
static float getPeak(ArrayRef<float> values) {
  uint32_t bits = 0;
  for (float value : values)
    bits = std::max(bits, llvm::bit_cast<uint32_t>(std::abs(value)));
  return llvm::bit_cast<float>(bits);
}

static APFloat round(float value, const llvm::fltSemantics &semantics) {
  APFloat result(value);
  bool isInexact;
  result.convert(semantics, APFloat::rmNearestTiesToEven, &isInexact);
  return result;
}

bool mx::fitsIn(const ConstantData &weights, FloatType type) {
  float peak = getPeak(getElements<float>(weights));
  return peak == 0 || round(peak, type.getFloatSemantics()).isNormal();
}

TypedAttr mx::roundWeights(const ConstantData &weights, FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  std::vector<uint16_t> bits;
  for (float weight : getElements<float>(weights))
    bits.push_back(round(weight, semantics).bitcastToAPInt().getZExtValue());
  return getAttr(weights.type.getShape(), type, bits);
}

/// Returns the nearest byte to `weight / step`.
static float getLevel(float weight, float step) {
  // The sum has no digits left for a fraction.
  constexpr float kRounder = 3 << 22;
  return (std::clamp(weight / step, -128.0f, 127.0f) + kRounder) - kRounder;
}

/// Returns the step of weights that have been bytes before, if they have.
static std::optional<float> findOldStep(ArrayRef<float> channel, float peak) {
  constexpr float kTolerance = 1e-3;
  for (int levels = 128; levels > 0; --levels) {
    float step = peak / float(levels);
    if (llvm::all_of(channel, [&](float weight) {
          return std::abs(weight / step - getLevel(weight, step)) < kTolerance;
        }))
      return step;
  }
  return std::nullopt;
}

/// Returns the step between a channel's levels: of a few that span the channel
/// about as well, the one that its weights happen to lie closest to.
static float chooseStep(ArrayRef<float> channel) {
  constexpr int kCandidates = 16;
  float peak = getPeak(channel);
  if (peak < std::numeric_limits<float>::min() * 128)
    return 1;
  if (std::optional<float> step = findOldStep(channel, peak))
    return *step;

  std::array<float, kCandidates> steps, errors = {};
  for (auto [index, step] : llvm::enumerate(steps))
    step = peak / (127.5f - 0.5f * float(index));
  for (float weight : channel) {
    for (int index = 0; index < kCandidates; ++index) {
      float miss =
          (weight - getLevel(weight, steps[index]) * steps[index]) / peak;
      errors[index] += miss * miss;
    }
  }
  return steps[llvm::min_element(errors) - errors.begin()];
}

/// Narrows each channel with the adjustment that `choose` finds for it.
template <typename T, typename Choose, typename Narrow>
static std::optional<ByteWeights> narrowChannels(RankedTensorType type,
                                                 const std::vector<T> &elements,
                                                 Choose choose, Narrow narrow) {
  std::vector<T> sums, adjustments;
  std::vector<int8_t> bytes;
  ArrayRef<int64_t> shape = type.getShape();
  for (ArrayRef<T> rest = elements; !rest.empty();
       rest = rest.drop_front(shape.back())) {
    ArrayRef<T> channel = rest.take_front(shape.back());
    std::optional<T> adjustment = choose(channel);
    if (!adjustment)
      return std::nullopt;
    for (T weight : channel)
      bytes.push_back(narrow(weight, *adjustment));
    sums.push_back(std::accumulate(bytes.end() - shape.back(), bytes.end(), 0));
    adjustments.push_back(*adjustment);
  }
  Type element = type.getElementType();
  return ByteWeights{
      getAttr(shape, IntegerType::get(element.getContext(), 8), bytes),
      getAttr(shape.drop_back(), element, sums),
      getAttr(shape.drop_back(), element, adjustments)};
}

TypedAttr mx::chooseBalance(ArrayRef<ConstantData> matrices) {
  constexpr float kLeastFactor = 1.0 / 64, kMinSpread = 0.1;
  int64_t length = matrices.front().type.getShape().back();
  std::vector<double> squares(length);
  bool wereBytes = true;
  for (const ConstantData &matrix : matrices) {
    std::vector<float> elements = getElements<float>(matrix);
    for (ArrayRef<float> rest = elements; !rest.empty();
         rest = rest.drop_front(length)) {
      ArrayRef<float> channel = rest.take_front(length);
      float peak = getPeak(channel);
      wereBytes = wereBytes && (peak == 0 || findOldStep(channel, peak));
      for (auto [sum, weight] : llvm::zip_equal(squares, channel))
        sum += double(weight) * weight;
    }
  }
  // Former bytes are exact as they are, and huge weights must stay finite.
  double greatest = *llvm::max_element(squares), mean = 0, meanSquare = 0;
  if (wereBytes || std::sqrt(greatest) > std::numeric_limits<float>::max())
    return {};

  // The weights give half of their unevenness to the activations. No factor is
  // above 1, so none makes an activation overflow.
  std::vector<float> factors;
  for (double sum : squares) {
    factors.push_back(
        std::max<float>(std::sqrt(std::sqrt(sum / greatest)), kLeastFactor));
    mean += factors.back() / double(length);
    meanSquare += factors.back() * factors.back() / double(length);
  }
  if (meanSquare < mean * mean * (1 + kMinSpread * kMinSpread))
    return {};
  return getAttr(length, matrices.front().type.getElementType(), factors);
}

ByteWeights mx::quantizeWeights(const ConstantData &weights,
                                TypedAttr balance) {
  std::vector<float> elements = getElements<float>(weights);
  if (balance) {
    std::vector<float> factors = getElements<float>(*readConstant(balance));
    for (size_t start = 0; start < elements.size(); start += factors.size())
      for (auto [index, factor] : llvm::enumerate(factors))
        elements[start + index] /= factor;
  }
  return *narrowChannels(weights.type, elements, chooseStep, getLevel);
}

static std::optional<int32_t> chooseShift(ArrayRef<int32_t> channel) {
  auto [least, greatest] = std::ranges::minmax(channel);
  int64_t lowest = int64_t(greatest) - 127, highest = int64_t(least) + 128;
  if (lowest > highest)
    return std::nullopt;
  return std::clamp<int64_t>(0, lowest, highest);
}

std::optional<ByteWeights> mx::shiftWeights(const ConstantData &weights) {
  return narrowChannels(weights.type, getElements<int32_t>(weights),
                        chooseShift, std::minus());
}

/// Returns the greatest step that a channel's weights are multiples of, but for
/// their rounding, if they span no more multiples than a byte has.
static std::optional<float> findExactStep(ArrayRef<float> channel) {
  constexpr double kRounding = 4 * std::numeric_limits<float>::epsilon();
  double peak = getPeak(channel);
  if (peak == 0)
    return 1;
  auto [least, greatest] = std::ranges::minmax(channel);
  double span = std::max(greatest, 0.0f) - double(std::min(least, 0.0f));
  for (int levels = 1; span / peak * levels < 255.5; ++levels) {
    double step = peak / levels;
    if (std::isnormal(float(step)) && llvm::all_of(channel, [&](float weight) {
          return std::abs(weight - std::nearbyint(weight / step) * step) <=
                 kRounding * std::abs(weight);
        }))
      return step;
  }
  return std::nullopt;
}

TypedAttr mx::findSteps(const ConstantData &weights) {
  std::vector<float> elements = getElements<float>(weights), steps;
  ArrayRef<int64_t> shape = weights.type.getShape();
  for (ArrayRef<float> rest = elements; !rest.empty();
       rest = rest.drop_front(shape.back())) {
    std::optional<float> step = findExactStep(rest.take_front(shape.back()));
    if (!step)
      return {};
    steps.push_back(*step);
  }
  return getAttr(shape.drop_back(), weights.type.getElementType(), steps);
}
