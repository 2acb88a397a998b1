//===- Builtins.cpp - Functions that LLVM's code calls --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#define MX_QUOTE(text) #text
#define MX_PREFIXED(prefix, name) MX_QUOTE(prefix) #name
#define MX_SYMBOL(name) MX_PREFIXED(__USER_LABEL_PREFIX__, name)

// The types in which LLVM passes short floats to these functions.
#if defined(__wasm__) || defined(__arm__)
using Half = uint16_t;
using Brain = uint16_t;
#else
using Half = _Float16;
using Brain = __bf16;
#endif

// LLVM calls these to round to bfloat16, and GCC's library has them only from
// version 13 on. The calls appear last of all, so they are marked as used.

#include <stdint.h>

[[gnu::used]] static Brain truncateFloat(float x) asm(MX_SYMBOL(__truncsfbf2));
[[gnu::used]] static Brain
truncateDouble(double x) asm(MX_SYMBOL(__truncdfbf2));

static Brain truncateFloat(float x) {
  auto bits = __builtin_bit_cast(uint32_t, x);
  bits = x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(Brain, uint16_t(bits >> 16));
}

/// This rounds twice, as ONNX Runtime and PyTorch do.
static Brain truncateDouble(double x) { return truncateFloat(float(x)); }

// Old and foreign systems lack these too.
[[gnu::used]] static float roundFloat(float x) asm(MX_SYMBOL(roundevenf));
[[gnu::used]] static double roundDouble(double x) asm(MX_SYMBOL(roundeven));
[[gnu::used]] static float extendHalf(Half x) asm(MX_SYMBOL(__extendhfsf2));
[[gnu::used]] static Half halveFloat(float x) asm(MX_SYMBOL(__truncsfhf2));
[[gnu::used]] static Half halveDouble(double x) asm(MX_SYMBOL(__truncdfhf2));

/// A model runs in the mode that rounds to even, and a sum with `whole` has no
/// bits for a fraction.
template <typename T>
static T roundToEven(T x, T whole) {
  T size = __builtin_elementwise_abs(x);
  return size < whole ? __builtin_elementwise_copysign(size + whole - whole, x)
                      : x;
}

static float roundFloat(float x) { return roundToEven(x, 0x1p23f); }
static double roundDouble(double x) { return roundToEven(x, 0x1p52); }

static float extendHalf(Half x) {
  uint32_t bits = __builtin_bit_cast(uint16_t, x), size = bits & 0x7fff;
  uint32_t wide = size >= 0x7c00 ? size << 13 | 0x7f800000
                  : size >= 0x400
                      ? (size << 13) + (112 << 23)
                      : __builtin_bit_cast(uint32_t, float(size) * 0x1p-24f);
  return __builtin_bit_cast(float, wide | (bits & 0x8000) << 16);
}

static Half halveDouble(double x) {
  auto bits = __builtin_bit_cast(uint64_t, x);
  uint64_t size = bits << 1 >> 1, half;
  if (x != x) {
    half = 0x7e00;
  } else if (__builtin_fabs(x) >= 65520) {
    half = 0x7c00;
  } else if (__builtin_fabs(x) < 0x1p-14) {
    // The last place of this sum is that of a denormal half.
    half = __builtin_bit_cast(uint64_t, __builtin_fabs(x) + 0x1p28) & 0x7ff;
  } else {
    size += (1ull << 41) - 1 + (size >> 42 & 1);
    half = (size >> 42) - (1008 << 10);
  }
  return __builtin_bit_cast(Half, uint16_t(half | bits >> 63 << 15));
}

static Half halveFloat(float x) { return halveDouble(x); }
