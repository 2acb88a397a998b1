//===- Prelude.h - What kernels add to Halide -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_PRELUDE_H
#define MX_LIB_TARGET_HALIDE_PRELUDE_H

#include <Halide.h>

#include <string>
#include <vector>

/// Halide's own `exp`, `log`, `max` and `clamp` lose NaN and infinity, and its
/// `tanh` is not vectorised. These keep IEEE semantics under `strict_float`.
namespace mx_prelude {

using namespace Halide;

inline Expr asUnsigned(const Expr &a) {
  return a.type().is_bool() ? cast<uint8_t>(a)
                            : reinterpret(a.type().with_code(Type::UInt), a);
}

/// A true `i1` is -1.
inline Expr asSigned(const Expr &a) {
  return a.type().is_bool() ? -cast<int8_t>(a) : a;
}

/// Halide computes a Func only where a `select` on positions takes it, which
/// would shift a tile of fixed extent out of its inputs. It cannot see through
/// this condition until it has inferred the bounds.
inline Expr hideFromBounds(const Expr &condition) {
  return unsafe_promise_clamped(cast<int32_t>(condition), 0, 1) != 0;
}

/// The lanes past the end of a guarded vector hold zeros, and are divided too.
inline Expr nonZero(const Expr &b) { return select(b == 0, 1, b); }

/// Rounds a quotient down, or else up. Halide's own division does one or the
/// other by the sign of the divisor.
inline Expr divideAndRound(const Expr &a, const Expr &b, bool down) {
  Expr quotient = div_round_to_zero(a, nonZero(b));
  Expr isInexact = mod_round_to_zero(a, nonZero(b)) != 0;
  return select(isInexact && (down ? (a ^ b) < 0 : (a ^ b) >= 0),
                down ? quotient - 1 : quotient + 1, quotient);
}

inline Expr signBit(Type type) {
  return cast(UInt(type.bits()), 1) << (type.bits() - 1);
}

inline Expr negate(const Expr &a) {
  return reinterpret(a.type(), asUnsigned(a) ^ signBit(a.type()));
}

inline Expr copySign(const Expr &a, const Expr &b) {
  Expr sign = signBit(a.type());
  return reinterpret(a.type(),
                     (asUnsigned(a) & ~sign) | (asUnsigned(b) & sign));
}

/// Gives a NaN if `b` is one. With `b` itself there, two choices would merge
/// into one that no processor has an instruction for.
inline Expr unlessNan(const Expr &b, const Expr &result) {
  return select(is_nan(b), cast(b.type(), NAN), result);
}

inline Expr maximum(const Expr &a, const Expr &b) {
  return unlessNan(b, select(a < b, b, a));
}

inline Expr minimum(const Expr &a, const Expr &b) {
  return unlessNan(b, select(b < a, b, a));
}

/// Clamps `x`, and lets NaN through.
inline Expr limit(Expr x, float low, float high) {
  x = select(x < low, low, x);
  return select(x > high, high, x);
}

/// Halide's own cast loses some NaNs, and on a target with VNNI it assumes
/// AVX512-BF16.
inline Expr roundToBFloat(const Expr &a) {
  Expr bits = asUnsigned(a);
  Expr rounded =
      select(is_nan(a), bits | 0x400000, bits + 0x7fff + ((bits >> 16) & 1));
  return reinterpret(BFloat(16), cast<uint16_t>(rounded >> 16));
}

/// Without an instruction for it, Halide's own cast makes a NaN infinite.
inline Expr roundToHalf(const Expr &a) {
  return reinterpret(Float(16), select(is_nan(a), cast<uint16_t>(0x7e00),
                                       asUnsigned(cast(Float(16), a))));
}

/// Calls the C library, one lane at a time.
inline Expr libm(const std::string &name, const std::vector<Expr> &arguments) {
  Type type = arguments.front().type();
  return Internal::Call::make(type, type.bits() == 32 ? name + "f" : name,
                              arguments, Internal::Call::PureExtern);
}

/// Converts a float to an integer. Halide would merge the conversion with one
/// that follows, as if a float that does not fit a type wrapped around; but it
/// cannot see through two complements, and LLVM removes them.
inline Expr truncate(Type type, const Expr &a) {
  return ~~cast(type.bits() < 32 ? Int(32) : type, a);
}

/// Before SSE4.1, Halide rounds by way of an integer.
inline Expr roundToEven(const Expr &a) {
  Expr whole = cast(a.type(), a.type().bits() == 64 ? 0x1p52f : 0x1p23f);
  return select(abs(a) < whole, copySign(round(a), a), a);
}

/// Evaluates c[0] + c[1] x + ... in pairs, which halves the dependent chain.
inline Expr polynomial(const Expr &x, const std::vector<float> &c) {
  Expr square = x * x, sum;
  for (int i = (int(c.size()) - 1) & ~1; i >= 0; i -= 2) {
    Expr pair = i + 1 < int(c.size()) ? c[i + 1] * x + c[i] : Expr(c[i]);
    sum = sum.defined() ? sum * square + pair : pair;
  }
  return sum;
}

/// Returns 2^(n - 1) * 2 e^r, where x = n ln 2 + r. Adding the large constant
/// rounds n and leaves the exponent's bits at the bottom; the clamp makes them
/// those of 0 and of infinity at its two ends.
inline Expr exp32(const Expr &argument) {
  const float shift = 12582912.0f + 126;
  Expr x = limit(argument, -87.5f, 89.5f);
  Expr shifted = x * 1.44269504f + shift;
  Expr n = shifted - shift;
  Expr r = x - n * 0.693359375f + n * 2.12194440e-4f;
  return polynomial(r, {2.0f, 1.99999941f, 0.999982985f, 0.33335273f,
                        0.0837959316f, 0.0165806167f}) *
         reinterpret<float>(asUnsigned(shifted) << 23);
}

inline Expr expMinusOne32(const Expr &x) {
  Expr series = polynomial(x, {1.0f, 1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120,
                               1.0f / 720, 1.0f / 5040, 1.0f / 40320});
  return select(abs(x) < 0.5f, x * series, exp32(x) - 1.0f);
}

/// Returns n ln 2 + 2 atanh((m - 1) / (m + 1)), where x = 2^n m and m is
/// near 1.
inline Expr log32(const Expr &x) {
  const uint32_t halfRoot2 = 0x3f3504f3;
  Expr offset = asUnsigned(x) - Expr(halfRoot2);
  Expr n = cast<float>(reinterpret<int32_t>(offset) >> 23);
  Expr m = reinterpret<float>((offset & 0x7fffff) + Expr(halfRoot2));
  Expr s = (m - 1.0f) / (m + 1.0f);
  Expr series =
      polynomial(s * s, {2.0f, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9});
  Expr infinity = Float(32).max();
  return select(x == 0.0f, Float(32).min(), x > 0.0f && x < infinity,
                n * 0.693147181f + s * series, sqrt(x));
}

/// The quotient makes up for the rounding of 1 + x.
inline Expr logOnePlus32(const Expr &x) {
  Expr sum = x + 1.0f;
  return select(sum == 1.0f || sum == Float(32).max(), x,
                log32(sum) * (x / (sum - 1.0f)));
}

/// Returns x p(x^2) / q(x^2), for an odd function that is 1 from `edge` on.
inline Expr saturatingRational(const Expr &argument, float edge,
                               const std::vector<float> &p,
                               const std::vector<float> &q) {
  Expr x = limit(argument, -edge, edge), square = x * x;
  return limit(x * polynomial(square, p) / polynomial(square, q), -1, 1);
}

// Minimax fits of the relative error, on [0, 9] and on [0, 4]. Both go on
// rising past 1 from there, so that large arguments give exactly 1.
inline Expr tanh32(const Expr &x) {
  return saturatingRational(
      x, 11, {1, 0.133839804f, 3.49899621e-3f, 2.06612649e-5f, 1.34198253e-8f},
      {1, 0.467173019f, 0.0258902069f, 3.2910386e-4f, 7.80473072e-7f});
}

/// Past 2, erfc is an eighth power. That keeps the last bits, which are all
/// that is left of a GELU's 1 + erf(x).
inline Expr erf32(const Expr &x) {
  Expr tail = polynomial(limit(abs(x), 2, 4.5f) - 2.0f,
                         {0.511392593f, -0.282421499f, 0.0188574474f,
                          0.0175964516f, -0.00358961034f});
  for (int squaring = 0; squaring < 3; ++squaring)
    tail = tail * tail;
  return select(
      abs(x) > 2.0f, copySign(1.0f - tail, x),
      saturatingRational(x, 4.5f,
                         {1.12837917f, 0.192935357f, 0.0530194846f,
                          3.85641909e-3f, 2.8382418e-4f, 1.98987942e-6f},
                         {1, 0.504317328f, 0.115096275f, 0.0151539376f,
                          1.17875963e-3f, 3.74130458e-5f}));
}

/// Returns the sine or the cosine of r, with a sign, where x = n pi / 2 + r.
/// The first part of pi has 32 bits, so its product is exact.
inline Expr sinusoid32(const Expr &x, bool isCosine) {
  const float shift = 12582912.0f;
  Expr shifted = x * 0.636619772f + shift, n = cast<double>(shifted - shift);
  Expr r = cast<float>(cast<double>(x) - n * Expr(0x1.921fb544p0) -
                       n * Expr(0x1.0b4611a626331p-34));
  Expr square = r * r, quadrant = asUnsigned(shifted) + int(isCosine);
  Expr sine =
      polynomial(square, {-1.0f / 6, 1.0f / 120, -1.0f / 5040, 1.0f / 362880});
  Expr cosine =
      polynomial(square, {-1.0f / 2, 1.0f / 24, -1.0f / 720, 1.0f / 40320});
  Expr value = select((quadrant & 1) == 0, r * (square * sine + 1.0f),
                      square * cosine + 1.0f);
  return select(abs(x) > 65536.0f, libm(isCosine ? "cos" : "sin", {x}),
                reinterpret<float>(asUnsigned(value) ^ ((quadrant & 2) << 30)));
}

/// An undefined stride is left to the buffer.
inline void setStrides(OutputImageParam buffer,
                       const std::vector<Expr> &strides) {
  for (int dim = 0; dim < buffer.dimensions(); ++dim)
    buffer.dim(dim).set_stride(strides[dim]);
}

inline void setInputStrides(ImageParam input,
                            const std::vector<Expr> &strides) {
  setStrides(input, strides);
  for (int dim = 0; dim < input.dimensions(); ++dim)
    input.dim(dim).set_min(0);
}

/// Promises that `index` is within a dimension of `input`. A clamp will not do:
/// Halide drops one that it proves idle, and may then find no bounds.
inline Expr inside(const ImageParam &input, int dimension, const Expr &index) {
  return unsafe_promise_clamped(index, input.dim(dimension).min(),
                                input.dim(dimension).max());
}

/// Promises that a dimension of `output` starts at a multiple of `factor`.
inline void alignMin(const Func &output, int dimension, int factor) {
  Internal::Dimension dim = output.output_buffers()[0].dim(dimension);
  dim.set_min(dim.min() / factor * factor);
}

} // namespace mx_prelude

#endif // MX_LIB_TARGET_HALIDE_PRELUDE_H
