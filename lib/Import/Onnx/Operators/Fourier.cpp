//===- Fourier.cpp - The discrete Fourier transform -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A constant length with small factors takes one matrix product for each
// factor, and those run at the processor's limit. Any other is a convolution
// with a chirp, after Bluestein, which takes transforms of a power of two.

#include "Fourier.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlir::mx::importer;

/// A product's weights are up to four times its radix times the length.
static constexpr int64_t kMaxFactoredLength = 1 << 14;
static constexpr int64_t kMaxRadix = 512;
/// Past about this radix, another product costs less than a longer one.
static constexpr double kGoodRadix = 48;

/// Returns factors of `length` that are about equal.
static SmallVector<int64_t> chooseRadixes(int64_t length) {
  SmallVector<int64_t> radixes;
  do {
    double count = std::ceil(std::log(length + 1) / std::log(kGoodRadix));
    auto getMiss = [&](int64_t radix) {
      return std::abs(std::log(radix) - std::log(length) / count);
    };
    int64_t best = length;
    for (int64_t radix = 2; radix < length; ++radix)
      if (length % radix == 0 && getMiss(radix) <= getMiss(best))
        best = radix;
    radixes.push_back(best);
    length /= best;
  } while (length > 1);
  return radixes;
}

/// Returns the weights [rest, radix, parts, parts', count] that take transforms
/// of length `radix * rest` to `count` transforms of length `rest`. `sizes` has
/// those sizes.
static Value storeWeights(Node &node, ArrayRef<int64_t> sizes, double sign,
                          Type element) {
  int64_t rest = sizes[0], length = rest * sizes[1];
  // Quarter turns come out exact, so that what should cancel does.
  auto getCosine = [&](int64_t quarters) {
    quarters %= 4 * length;
    if (quarters % (2 * length) == length)
      return 0.0;
    return std::cos(std::numbers::pi / 2 * quarters / length);
  };
  SmallVector<double> weights;
  for (int64_t m : llvm::seq(rest))
    for (int64_t r : llvm::seq(sizes[1]))
      for (int64_t from : llvm::seq(sizes[2]))
        for (int64_t to : llvm::seq(sizes[3]))
          for (int64_t k : llvm::seq(sizes[4]))
            weights.push_back(
                getCosine(4 * (r * rest + m) * k +
                          int64_t(4 + sign * (from - to)) * length));
  return storeFloats(node, sizes, weights, element);
}

// Between products the values are [..., length, parts, done]: `done` transforms
// that have yet to run, one for each remainder of the final bin.
static Value multiplyByFactors(Node &node, Value x, ArrayRef<int64_t> radixes,
                               const FourierOptions &options) {
  Shape batch = node.getShape(x);
  int64_t parts = *batch.pop_back_val().getInt();
  int64_t length = *batch.pop_back_val().getInt(), rest = length, done = 1;
  Type element = getElementType(x);
  auto withBatch = [&](ArrayRef<Expr> sizes) {
    Shape shape = batch;
    llvm::append_range(shape, sizes);
    return shape;
  };
  enum Loop { Rest, To, Bin, Done, Radix, From, NumLoops };
  auto getMap = [&](ArrayRef<int64_t> loops, bool hasBatch = true) {
    SmallVector<int64_t> all = getRange(0, hasBatch ? batch.size() : 0);
    for (int64_t loop : loops)
      all.push_back(batch.size() + loop);
    return getProjection(node, batch.size() + NumLoops, all);
  };

  for (int64_t radix : radixes) {
    rest /= radix;
    int64_t count = rest > 1 ? radix : *ceilDiv(options.bins, done).getInt();
    int64_t nextParts = rest == 1 && options.isReal ? 1 : 2;
    Value weights = storeWeights(node, {rest, radix, parts, nextParts, count},
                                 options.isInverse ? 1 : -1, element);
    if (options.window && done == 1)
      weights = map(node, node.getShape(weights),
                    {{weights, node.getMultiDimIdentityMap(5)},
                     {reshape(node, options.window, {radix, rest}),
                      getProjection(node, 5, {1, 0})}},
                    [](Elements in) { return in[0] * in[1]; });
    x = contract(
        node,
        {fill(node, withBatch({rest, nextParts, count, done}), 0, element),
         getMap({Rest, To, Bin, Done})},
        {reshape(node, x, withBatch({radix, rest, parts, done})),
         getMap({Radix, Rest, From, Done})},
        {weights, getMap({Rest, Radix, From, To, Bin}, /*hasBatch=*/false)});
    parts = nextParts;
    done *= count;
  }
  if (options.isInverse)
    x = elementwise(node, x, [&](Elements in) { return in[0] / length; });
  x = reshape(node, x, withBatch({parts, done}));
  int64_t axis = batch.size();
  return moveAxis(node,
                  Box(node, x).narrow(axis + 1, 0, options.bins).extract(),
                  axis, axis + 1);
}

namespace {
/// Transforms of a power of two, on float64 tensors [rows, 2, size].
class PowerOfTwo {
public:
  PowerOfTwo(Node &node, Expr least) : node(node) {
    for (int64_t bit : llvm::seq(31))
      stages = stages + select((int64_t(1) << bit) < least, 1, 0);
    size = node.requireSizes({1 << stages}).front();
    roots = buildRoots(size, [&](Expr k) {
      return -2 * convert(node, k, node.getF64Type()) /
             convert(node, size, node.getF64Type());
    });
  }

  /// Returns [1, 2, count] points on the unit circle, at `angle` times pi.
  Value buildRoots(Expr count, function_ref<Expr(Expr)> angle) {
    return generate(node, {1, 2, count}, [&](Elements at) {
      Expr turns = angle(at[2]) - convert(node, at[1], node.getF64Type()) / 2;
      return apply<math::CosOp>(turns * std::numbers::pi);
    });
  }

  /// Returns one part of the product of two numbers, each at a row and a
  /// column.
  Expr multiply(Expr part, Value a, Expr rowA, Expr columnA, Value b, Expr rowB,
                Expr columnB) {
    auto readA = [&](Expr p) { return extract(node, a, {rowA, p, columnA}); };
    auto readB = [&](Expr p) { return extract(node, b, {rowB, p, columnB}); };
    Expr cross = readA(1) * readB(1 - part);
    return readA(0) * readB(part) + select(part == 0, -cross, cross);
  }

  /// Uses Stockham's order, which needs no reversal of bits.
  Value transform(Value x) {
    auto combine = [&](Expr stage, ValueRange state) -> SmallVector<Value> {
      Expr half = 1 << stage, shift = stages - 1 - stage;
      return {generate(node, node.getShape(x), [&](Elements at) {
        Expr source = ((at[2] >> 1) & -half) | (at[2] & (half - 1));
        Expr root = (at[2] & (2 * half - 1)) << shift;
        return extract(node, state[0], {at[0], at[1], source}) +
               multiply(at[1], state[0], at[0], source + size / 2, roots, 0,
                        root);
      })};
    };
    return repeat(node, stages, x, combine).front();
  }

  Node &node;
  Expr stages = 0, size = 1;
  Value roots;
};
} // namespace

// With the chirp c(n) = exp(-i pi n^2 / N), bin k is c(k) times the convolution
// of x(n) c(n) with the conjugate of c.
static Value convolveWithChirp(Node &node, Value x,
                               const FourierOptions &options) {
  Shape shape = node.getShape(x);
  Expr parts = shape.pop_back_val(), length = shape.pop_back_val();
  Expr rows = product(shape);
  // Three transforms and two chirps would lose a digit of float32.
  Type result = getElementType(x), f64 = node.getF64Type();
  x = convertElements(node, x, f64);
  x = pad(node, moveAxis(node, reshape(node, x, {rows, length, parts}), 2, 1),
          {0, 0, 0}, {0, 2 - parts, 0}, 0);
  if (options.window)
    x = elementwise(node, {x, options.window}, [&](Elements in) {
      return in[0] * convert(node, in[1], f64);
    });

  PowerOfTwo fast(node, 2 * length - 1);
  Value chirp = fast.buildRoots(length, [&](Expr index) {
    Expr n = convert(node, index, node.getI64Type());
    Expr period = convert(node, 2 * length, node.getI64Type());
    return convert(node, n * n % period, f64) / convert(node, length, f64) *
           (options.isInverse ? 1 : -1);
  });
  Value modulated = generate(node, {rows, 2, length}, [&](Elements at) {
    return fast.multiply(at[1], x, at[0], at[2], chirp, 0, at[2]);
  });
  Value filter = generate(node, {1, 2, fast.size}, [&](Elements at) {
    Expr distance = min(at[2], fast.size - at[2]);
    Expr value = extract(node, chirp, {0, at[1], min(distance, length - 1)});
    return select(distance < length, select(at[1] == 0, value, -value), 0);
  });
  node.requireSizes({rows + 1, 2, fast.size});
  modulated =
      pad(node, modulated, {0, 0, 0}, {0, 0, max(fast.size - length, 0)}, 0);
  Value spectra = concat(
      node, {filter, node.assumeShape(modulated, {rows, 2, fast.size})}, 0);
  if (!spectra)
    return {};
  spectra = fast.transform(spectra);
  // The inverse is the forward transform, read backwards.
  Value backwards =
      fast.transform(generate(node, {rows, 2, fast.size}, [&](Elements at) {
        return fast.multiply(at[1], spectra, at[0] + 1, at[2], spectra, 0,
                             at[2]);
      }));
  Expr divisor = convert(node, fast.size, f64) *
                 convert(node, options.isInverse ? length : 1, f64);
  Shape sizes = {options.bins, options.isReal ? 1 : 2};
  shape.append(sizes);
  Value y = generate(node, {rows, sizes[0], sizes[1]}, [&](Elements at) {
    Expr column = (fast.size - at[1]) & (fast.size - 1);
    Expr sum = fast.multiply(at[2], backwards, at[0], column, chirp, 0, at[1]);
    return convert(node, sum / divisor, result);
  });
  return reshape(node, y, shape);
}

Value mx::importer::buildFourierTransform(Node &node, Value signal,
                                          const FourierOptions &options) {
  int64_t rank = getRank(signal);
  Expr parts = node.getSize(signal, rank - 1);
  if (!parts.getInt()) {
    Shape none(rank, 0), missing = none, shape = node.getShape(signal);
    missing.back() = max(2 - parts, 0);
    shape.back() = 2;
    signal = node.assumeShape(pad(node, signal, none, missing, 0), shape);
  }
  std::optional<int64_t> length = node.getSize(signal, rank - 2).getInt();
  if (length && *length <= kMaxFactoredLength && options.bins.getInt())
    if (SmallVector<int64_t> radixes = chooseRadixes(*length);
        *llvm::max_element(radixes) <= kMaxRadix)
      return multiplyByFactors(node, signal, radixes, options);
  return convolveWithChirp(node, signal, options);
}
