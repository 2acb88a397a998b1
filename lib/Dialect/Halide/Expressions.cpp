//===- Expressions.cpp - What a kernel can compute ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Halide/Expressions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::mx;

bool halide::isScalarType(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<IndexType, BFloat16Type, Float16Type, Float32Type, Float64Type>(
      type);
}

static bool cannotOverflow(arith::ArithIntegerOverflowFlagsInterface op) {
  return op.hasNoSignedWrap() && !op->getResult(0).getType().isInteger(1);
}

std::optional<unsigned> halide::findExpression(Operation *candidate) {
  unsigned row = 0;
#define MX_EXPRESSION(Op, condition, ...)                                      \
  if (auto op = dyn_cast<Op>(candidate); op && (condition))                    \
    return row;                                                                \
  ++row;
#include "mx/Dialect/Halide/Expressions.def"
  return std::nullopt;
}

bool halide::isExpression(Operation *op) {
  if (!llvm::all_of(op->getOperandTypes(), isScalarType) ||
      !llvm::all_of(op->getResultTypes(), isScalarType))
    return false;
  if (auto index = dyn_cast<arith::ConstantIndexOp>(op))
    return llvm::isInt<32>(index.value());
  return isa<arith::ConstantOp>(op) || findExpression(op);
}
