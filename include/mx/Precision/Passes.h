//===- Passes.h - Products of lower precision -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PRECISION_PASSES_H
#define MX_PRECISION_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mx/Support/Precision.h"

namespace mlir::mx {

/// Returns the names of the precisions, for a flag or a pass option.
inline llvm::cl::ValuesClass getPrecisionValues() {
  return llvm::cl::values(
      clEnumValN(Precision::F32, "f32", "Exact (default)"),
      clEnumValN(Precision::F16, "f16", "Weights in 16 bits"),
      clEnumValN(Precision::BF16, "bf16", "Products in bfloat16"),
      clEnumValN(Precision::Int8, "int8", "Products in 8-bit integers"));
}

/// The input and the metadata that `--switch-precision` adds.
inline constexpr StringLiteral kSwitchesName = "mx.precisions";
inline constexpr StringLiteral kProductsKey = "products";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Precision/Passes.h.inc"

} // namespace mlir::mx

#endif // MX_PRECISION_PASSES_H
