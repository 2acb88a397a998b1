//===- Builtins.cpp - Functions that LLVM's code calls --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// LLVM calls these to round to bfloat16, and GCC's library has them only from
// version 13 on. The calls appear last of all, so they are marked as used.

#include <stdint.h>

[[gnu::used]] static __bf16 truncateFloat(float x) asm("__truncsfbf2");
[[gnu::used]] static __bf16 truncateDouble(double x) asm("__truncdfbf2");

static __bf16 truncateFloat(float x) {
  auto bits = __builtin_bit_cast(uint32_t, x);
  bits = x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(__bf16, uint16_t(bits >> 16));
}

/// This rounds twice, as ONNX Runtime and PyTorch do.
static __bf16 truncateDouble(double x) { return truncateFloat(float(x)); }
