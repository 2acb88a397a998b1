//===- ScalarFunctions.cpp - Scalar ops on plain bits ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ScalarFunctions.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::mx;

/// How often one op may be computed by its folder.
static constexpr int64_t kMaxFolds = 1 << 16;

static unsigned getWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

bool mx::fitsInWord(Type type) {
  return type.isIntOrIndexOrFloat() && getWidth(type) <= 64;
}

std::optional<int64_t> mx::evaluateAffine(AffineExpr expr,
                                          ArrayRef<int64_t> dims,
                                          ArrayRef<int64_t> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<int64_t> lhs = evaluateAffine(binary.getLHS(), dims, symbols);
  std::optional<int64_t> rhs = evaluateAffine(binary.getRHS(), dims, symbols);
  if (!lhs || !rhs)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return llvm::checkedAdd(*lhs, *rhs);
  if (expr.getKind() == AffineExprKind::Mul)
    return llvm::checkedMul(*lhs, *rhs);
  if (*rhs < 1)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return llvm::mod(*lhs, *rhs);
  return expr.getKind() == AffineExprKind::FloorDiv
             ? llvm::divideFloorSigned(*lhs, *rhs)
             : llvm::divideCeilSigned(*lhs, *rhs);
}

//===----------------------------------------------------------------------===//
// Native ops
//===----------------------------------------------------------------------===//

/// Applies `fn` to the first and the last operand as `Real`s.
template <typename Real, typename Bits, typename Fn>
static ScalarFunction onRealsOf(Fn fn) {
  return [=](ArrayRef<Word> in) -> std::optional<Word> {
    return llvm::bit_cast<Bits>(
        Real(fn(llvm::bit_cast<Real>(Bits(in.front())),
                llvm::bit_cast<Real>(Bits(in.back())))));
  };
}

template <typename Fn>
static ScalarFunction onReals(Type type, Fn fn) {
  if (type.isF32())
    return onRealsOf<float, uint32_t>(fn);
  return type.isF64() ? onRealsOf<double, uint64_t>(fn) : nullptr;
}

/// Returns a NaN if either value is one, and orders -0 below +0.
template <typename Real>
static Real maximum(Real a, Real b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  return a > b || (a == b && !std::signbit(a)) ? a : b;
}

static ScalarFunction getRealFunction(Operation *op) {
  Type type = op->getResult(0).getType();
#define MX_CASE(OP, RESULT)                                                    \
  if (isa<OP>(op))                                                             \
  return onReals(type, [](auto a, auto b) { return RESULT; })
  MX_CASE(arith::AddFOp, a + b);
  MX_CASE(arith::SubFOp, a - b);
  MX_CASE(arith::MulFOp, a * b);
  MX_CASE(arith::DivFOp, a / b);
  MX_CASE(arith::NegFOp, -a);
  MX_CASE(arith::MaximumFOp, maximum(a, b));
  MX_CASE(arith::MinimumFOp, -maximum(-a, -b));
  MX_CASE(arith::MaxNumFOp, std::fmax(a, b));
  MX_CASE(arith::MinNumFOp, std::fmin(a, b));
  MX_CASE(math::AbsFOp, std::abs(a));
  MX_CASE(math::CeilOp, std::ceil(a));
  MX_CASE(math::CosOp, std::cos(a));
  MX_CASE(math::ExpOp, std::exp(a));
  MX_CASE(math::FloorOp, std::floor(a));
  MX_CASE(math::LogOp, std::log(a));
  MX_CASE(math::PowFOp, std::pow(a, b));
  MX_CASE(math::RoundEvenOp, std::nearbyint(a));
  MX_CASE(math::RsqrtOp, 1 / std::sqrt(a));
  MX_CASE(math::SinOp, std::sin(a));
  MX_CASE(math::SqrtOp, std::sqrt(a));
  MX_CASE(math::TanhOp, std::tanh(a));
#undef MX_CASE
  return nullptr;
}

/// Applies `fn` to the first and the last operand as `APInt`s.
template <typename Fn>
static ScalarFunction onBits(Operation *op, Fn fn) {
  unsigned width = getWidth(op->getOperand(0).getType());
  return [=](ArrayRef<Word> in) -> std::optional<Word> {
    std::optional<APInt> result =
        fn(APInt(width, in.front()), APInt(width, in.back()));
    return result ? std::optional(result->getZExtValue()) : std::nullopt;
  };
}

static ScalarFunction getIntegerFunction(Operation *op) {
  unsigned width = getWidth(op->getResult(0).getType());
#define MX_CASE(OP, RESULT)                                                    \
  if (isa<OP>(op))                                                             \
  return onBits(op, [=](const APInt &a, const APInt &b) { return RESULT; })
  MX_CASE(arith::AddIOp, a + b);
  MX_CASE(arith::SubIOp, a - b);
  MX_CASE(arith::MulIOp, a * b);
  MX_CASE(arith::DivSIOp, !b ? std::nullopt : std::optional(a.sdiv(b)));
  MX_CASE(arith::DivUIOp, !b ? std::nullopt : std::optional(a.udiv(b)));
  MX_CASE(arith::RemSIOp, !b ? std::nullopt : std::optional(a.srem(b)));
  MX_CASE(arith::RemUIOp, !b ? std::nullopt : std::optional(a.urem(b)));
  MX_CASE(arith::AndIOp, a & b);
  MX_CASE(arith::OrIOp, a | b);
  MX_CASE(arith::XOrIOp, a ^ b);
  MX_CASE(arith::MaxSIOp, llvm::APIntOps::smax(a, b));
  MX_CASE(arith::MinSIOp, llvm::APIntOps::smin(a, b));
  MX_CASE(arith::BitcastOp, a);
  MX_CASE(arith::ExtSIOp, a.sext(width));
  MX_CASE(arith::ExtUIOp, a.zext(width));
  MX_CASE(arith::TruncIOp, a.trunc(width));
  MX_CASE(arith::IndexCastOp, a.sextOrTrunc(width));
  MX_CASE(arith::IndexCastUIOp, a.zextOrTrunc(width));
#undef MX_CASE
  return nullptr;
}

static const llvm::fltSemantics *getSemantics(Value value) {
  return &cast<FloatType>(value.getType()).getFloatSemantics();
}

/// Returns the function of an op whose operands and result differ in kind.
static ScalarFunction getMixedFunction(Operation *op) {
  constexpr auto kNearest = APFloat::rmNearestTiesToEven;
  return TypeSwitch<Operation *, ScalarFunction>(op)
      .Case([](arith::SelectOp) {
        return [](ArrayRef<Word> in) { return in[0] ? in[1] : in[2]; };
      })
      .Case([](arith::CmpIOp op) {
        return onBits(op, [predicate = op.getPredicate()](auto a, auto b) {
          return APInt(1, arith::applyCmpPredicate(predicate, a, b));
        });
      })
      .Case([](arith::CmpFOp op) {
        return onBits(op, [predicate = op.getPredicate(),
                           real = getSemantics(op.getLhs())](auto a, auto b) {
          return APInt(1, arith::applyCmpPredicate(predicate, APFloat(*real, a),
                                                   APFloat(*real, b)));
        });
      })
      .Case<arith::ExtFOp, arith::TruncFOp>([](auto op) -> ScalarFunction {
        if (auto trunc = dyn_cast<arith::TruncFOp>(*op);
            trunc && trunc.getRoundingmode())
          return nullptr;
        return onBits(op, [from = getSemantics(op.getIn()),
                           to = getSemantics(op)](auto a, auto) {
          APFloat value(*from, a);
          bool isInexact;
          value.convert(*to, kNearest, &isInexact);
          return value.bitcastToAPInt();
        });
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([](auto op) -> ScalarFunction {
        // Quantised weights take this path.
        if (op.getType().isF32())
          return onBits(op, [isSigned = isa<arith::SIToFPOp>(*op)](
                                const APInt &a, const APInt &) {
            return APInt(32, llvm::bit_cast<uint32_t>(
                                 isSigned ? float(a.getSExtValue())
                                          : float(a.getZExtValue())));
          });
        return onBits(op, [isSigned = isa<arith::SIToFPOp>(*op),
                           to = getSemantics(op)](auto a, auto) {
          APFloat value(*to);
          value.convertFromAPInt(a, isSigned, kNearest);
          return value.bitcastToAPInt();
        });
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>([](auto op) {
        APSInt zero(getWidth(op.getType()), isa<arith::FPToUIOp>(*op));
        // Out of range the result is poison, which a later select may discard.
        return onBits(op,
                      [zero, from = getSemantics(op.getIn())](auto a, auto) {
                        APSInt result = zero;
                        bool isExact;
                        APFloat(*from, a).convertToInteger(
                            result, APFloat::rmTowardZero, &isExact);
                        return APInt(result);
                      });
      })
      .Case([](affine::AffineApplyOp op) {
        return [map = op.getMap()](ArrayRef<Word> in) -> std::optional<Word> {
          SmallVector<int64_t> values(in);
          return evaluateAffine(map.getResult(0), values,
                                ArrayRef(values).drop_front(map.getNumDims()));
        };
      })
      .Default([](Operation *) { return nullptr; });
}

//===----------------------------------------------------------------------===//
// Other ops
//===----------------------------------------------------------------------===//

static std::optional<Word> fold(Operation *op, ArrayRef<Word> in) {
  SmallVector<Attribute> operands;
  for (auto [type, word] : llvm::zip(op->getOperandTypes(), in)) {
    ArrayRef<char> bytes(reinterpret_cast<const char *>(&word), sizeof(word));
    operands.push_back(
        ConstantData{RankedTensorType::get({}, type), bytes}.getElement(0));
  }
  // A folder may change the op that it is given.
  OwningOpRef<Operation *> clone = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(clone->fold(operands, results)) || results.empty() ||
      !llvm::equal(clone->getOperands(), op->getOperands()))
    return std::nullopt;
  if (auto value = dyn_cast<Value>(results.front())) {
    for (auto [operand, word] : llvm::zip(op->getOperands(), in))
      if (operand == value)
        return word;
    return std::nullopt;
  }
  auto result = cast<Attribute>(results.front());
  if (auto integer = dyn_cast<IntegerAttr>(result))
    return integer.getValue().getZExtValue();
  if (auto real = dyn_cast<FloatAttr>(result))
    return real.getValue().bitcastToAPInt().getZExtValue();
  return std::nullopt;
}

ScalarFunction mx::getScalarFunction(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !fitsInWord(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), fitsInWord))
    return nullptr;
  for (auto get : {getRealFunction, getIntegerFunction, getMixedFunction})
    if (ScalarFunction function = get(op))
      return function;
  return [op, left = kMaxFolds](ArrayRef<Word> in) mutable {
    return left-- > 0 ? fold(op, in) : std::nullopt;
  };
}
