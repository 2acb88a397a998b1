//===- Expr.cpp - Scalar arithmetic that folds as it is built -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace mlir::mx::importer;
namespace importer = mlir::mx::importer;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

/// How far below an expression its structure is looked at.
static constexpr int kMaxDepth = 10;

Expr::Expr(Node &node, Value value, bool isUnsigned)
    : content(value), node(&node), hasNoSign(isUnsigned) {
  if (!value.getType().isIndex())
    return;
  OpFoldResult known = value;
  while (auto current = dyn_cast<Value>(known)) {
    OpFoldResult equal = node.importer.facts.lookup(current).equal;
    if (!equal)
      break;
    known = equal;
  }
  if (std::optional<int64_t> number = getConstantIntValue(known))
    *this = *number;
  else
    content = cast<Value>(known);
}

std::optional<int64_t> Expr::getInt() const {
  if (const int64_t *number = std::get_if<int64_t>(&content))
    return *number;
  APInt bits;
  if (!node || !matchPattern(getValue(), m_ConstantInt(&bits)))
    return std::nullopt;
  return hasNoSign || bits.getBitWidth() == 1 ? bits.getZExtValue()
                                              : bits.getSExtValue();
}

Value Expr::getValue() const {
  return node ? std::get<Value>(content) : Value();
}

Value Expr::materialize(Node &b, Type type) const {
  if (node)
    return getValue();
  std::optional<int64_t> integer = getInt();
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(
        b, b.getFloatAttr(type, integer ? double(*integer)
                                        : std::get<double>(content)));
  assert(integer && "a fraction cannot be an integer");
  APInt bits(64, *integer);
  if (!type.isIndex())
    bits = bits.trunc(type.getIntOrFloatBitWidth());
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, bits));
}

Expr Expr::like(Expr literal) const {
  if (!node || literal.node || getType().isIndex())
    return literal;
  return {*node, literal.materialize(*node, getType()), hasNoSign};
}

//===----------------------------------------------------------------------===//
// What is known of integers
//===----------------------------------------------------------------------===//

static bool isSameValue(Node &node, Value a, Value b, int depth) {
  Expr left(node, a), right(node, b);
  if (left.getInt() || right.getInt())
    return left.getInt() == right.getInt();
  if (left.getValue() == right.getValue())
    return true;
  Operation *x = left.getValue().getDefiningOp();
  Operation *y = right.getValue().getDefiningOp();
  if (!x || !y || depth == kMaxDepth || x->getNumResults() != 1 ||
      x->getName() != y->getName() || !isMemoryEffectFree(x) ||
      x->getNumRegions() || !x->getResult(0).getType().isIntOrIndexOrFloat() ||
      x->getResultTypes() != y->getResultTypes() ||
      x->getAttrDictionary() != y->getAttrDictionary())
    return false;
  return llvm::all_of_zip(
      x->getOperands(), y->getOperands(),
      [&](Value p, Value q) { return isSameValue(node, p, q, depth + 1); });
}

bool importer::isSame(Expr a, Expr b) {
  if (!a.getNode() || !b.getNode())
    return a.getInt() && a.getInt() == b.getInt();
  return !a.isFloat() &&
         isSameValue(*a.getNode(), a.getValue(), b.getValue(), 0);
}

bool importer::isSame(ArrayRef<Expr> a, ArrayRef<Expr> b) {
  return llvm::all_of_zip(a, b, [](Expr x, Expr y) { return isSame(x, y); });
}

static bool isNonNegative(Expr a, int depth = 0) {
  if (std::optional<int64_t> number = a.getInt())
    return *number >= 0;
  if (!isa_and_nonnull<IndexType>(a.getType()) || depth == kMaxDepth)
    return false;
  Node &node = *a.getNode();
  Operation *op = a.getValue().getDefiningOp();
  if (node.importer.facts.count(a.getValue()) ||
      isa_and_nonnull<tensor::DimOp, linalg::IndexOp>(op))
    return true;
  auto holds = [&](Value operand) {
    return isNonNegative({node, operand}, depth + 1);
  };
  if (isa_and_nonnull<arith::MaxSIOp>(op))
    return llvm::any_of(op->getOperands(), holds);
  // A large constant could make a sum or a product wrap around.
  auto isSmall = [](Value operand) {
    return getConstantIntValue(operand).value_or(0) <= kMaxElements;
  };
  return isa_and_nonnull<arith::AddIOp, arith::MulIOp, arith::DivSIOp,
                         arith::MinSIOp, arith::SelectOp>(op) &&
         llvm::all_of(op->getOperands().take_back(2), [&](Value operand) {
           return isSmall(operand) && holds(operand);
         });
}

/// Whether `a < b`, or `a <= b`, follows from signs and recorded bounds.
static bool isOrdered(Expr a, Expr b, bool orEqual) {
  if (a.isFloat() || b.isFloat() || a.isUnsigned() || b.isUnsigned())
    return false;
  std::optional<int64_t> x = a.getInt(), y = b.getInt();
  if (x && y)
    return orEqual ? *x <= *y : *x < *y;
  if ((x && *x < int(orEqual) && isNonNegative(b)) || (orEqual && isSame(a, b)))
    return true;
  Node *node = a.getNode();
  if (!node)
    return false;
  if (auto sum = a.getValue().getDefiningOp<arith::AddIOp>();
      sum && orEqual && isOneInteger(sum.getRhs()))
    return isOrdered({*node, sum.getLhs()}, b, /*orEqual=*/false);
  OpFoldResult bound = node->importer.facts.lookup(a.getValue()).bound;
  if (!bound)
    return false;
  std::optional<int64_t> limit = getConstantIntValue(bound);
  return isOrdered(limit ? Expr(*limit) : Expr(*node, cast<Value>(bound)), b,
                   /*orEqual=*/true);
}

static void factorize(Expr a, int64_t &constant, Shape &symbols, int depth) {
  if (std::optional<int64_t> number = a.getInt()) {
    constant = *(Expr(constant) * *number).getInt();
  } else if (auto times = a.getValue().getDefiningOp<arith::MulIOp>();
             times && depth < kMaxDepth / 2) {
    for (Value operand : times->getOperands())
      factorize({*a.getNode(), operand}, constant, symbols, depth + 1);
  } else {
    symbols.push_back(a);
  }
}

void importer::cancelFactors(Shape &a, Shape &b) {
  int64_t x = 1, y = 1;
  for (Expr factor : std::exchange(a, {}))
    factorize(factor, x, a, 0);
  for (Expr factor : std::exchange(b, {}))
    factorize(factor, y, b, 0);
  llvm::erase_if(a, [&](Expr factor) {
    auto *twin = llvm::find_if(b, [&](Expr e) { return isSame(e, factor); });
    return twin != b.end() && (b.erase(twin), true);
  });
  int64_t common = x > 0 && y > 0 ? std::gcd(x, y) : 1;
  if (x != common)
    a.push_back(x / common);
  if (y != common)
    b.push_back(y / common);
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

/// Calls `build` with both operands as values of one type.
static Expr withValues(Expr a, Expr b,
                       function_ref<Value(Node &, Value, Value)> build) {
  Expr typed = a.getNode() ? a : b;
  Node &node = *typed.getNode();
  Value x = a.materialize(node, typed.getType());
  Value y = b.materialize(node, typed.getType());
  return {node, build(node, x, y), typed.isUnsigned()};
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Expr binary(Expr a, Expr b,
                   APInt (*fold)(const APInt &, const APInt &)) {
  if (!a.getNode() && !b.getNode())
    return fold(APInt(64, *a.getInt()), APInt(64, *b.getInt())).getSExtValue();
  return withValues(a, b, [&](Node &node, Value x, Value y) {
    if (isa<FloatType>(x.getType()))
      return node.createOrFold<FloatOp>(x, y);
    if (a.isUnsigned() || b.isUnsigned() || x.getType().isInteger(1))
      return node.createOrFold<UnsignedOp>(x, y);
    return node.createOrFold<SignedOp>(x, y);
  });
}

/// Builds a comparison, unless it is known to hold or to fail.
static Expr compare(Expr a, Expr b, bool holds, bool fails, CmpFPredicate real,
                    CmpIPredicate withSign, CmpIPredicate withoutSign) {
  Node *node = a.getNode() ? a.getNode() : b.getNode();
  if (holds || fails)
    return node ? Expr(*node, Expr(holds).materialize(*node, node->getI1Type()))
                : Expr(holds);
  Expr result = withValues(a, b, [&](Node &node, Value x, Value y) {
    if (isa<FloatType>(x.getType()))
      return node.createOrFold<arith::CmpFOp>(real, x, y);
    return node.createOrFold<arith::CmpIOp>(
        a.isUnsigned() || b.isUnsigned() ? withoutSign : withSign, x, y);
  });
  return {*node, result.getValue()};
}

namespace mlir::mx::importer {

Expr operator-(Expr a) { return a.isFloat() ? apply<arith::NegFOp>(a) : 0 - a; }

Expr operator+(Expr a, Expr b) {
  return binary<arith::AddFOp, arith::AddIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x.sadd_sat(y); });
}

Expr operator-(Expr a, Expr b) {
  return binary<arith::SubFOp, arith::SubIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x.ssub_sat(y); });
}

Expr operator*(Expr a, Expr b) {
  return binary<arith::MulFOp, arith::MulIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x.smul_sat(y); });
}

Expr operator/(Expr a, Expr b) {
  return binary<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(
      a, b, [](const APInt &x, const APInt &y) {
        return y.isZero() ? y : x.sdiv(y);
      });
}

Expr operator%(Expr a, Expr b) {
  return binary<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(
      a, b, [](const APInt &x, const APInt &y) {
        return y.isZero() ? y : x.srem(y);
      });
}

Expr operator&(Expr a, Expr b) {
  return binary<arith::AndIOp, arith::AndIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x & y; });
}

Expr operator|(Expr a, Expr b) {
  return binary<arith::OrIOp, arith::OrIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x | y; });
}

Expr operator^(Expr a, Expr b) {
  return binary<arith::XOrIOp, arith::XOrIOp>(
      a, b, [](const APInt &x, const APInt &y) { return x ^ y; });
}

Expr operator<<(Expr a, Expr amount) {
  return binary<arith::ShLIOp, arith::ShLIOp>(
      a, amount, [](const APInt &x, const APInt &y) { return x.shl(y); });
}

Expr operator>>(Expr a, Expr amount) {
  return binary<arith::ShRSIOp, arith::ShRSIOp, arith::ShRUIOp>(
      a, amount, [](const APInt &x, const APInt &y) { return x.ashr(y); });
}

Expr operator!(Expr a) { return a ^ true; }

Expr operator==(Expr a, Expr b) {
  return compare(a, b, isSame(a, b),
                 isOrdered(a, b, false) || isOrdered(b, a, false),
                 CmpFPredicate::OEQ, CmpIPredicate::eq, CmpIPredicate::eq);
}

Expr operator<(Expr a, Expr b) {
  return compare(a, b, isOrdered(a, b, false), isOrdered(b, a, true),
                 CmpFPredicate::OLT, CmpIPredicate::slt, CmpIPredicate::ult);
}

Expr operator<=(Expr a, Expr b) {
  return compare(a, b, isOrdered(a, b, true), isOrdered(b, a, false),
                 CmpFPredicate::OLE, CmpIPredicate::sle, CmpIPredicate::ule);
}

} // namespace mlir::mx::importer

Expr importer::select(Expr condition, Expr a, Expr b) {
  if (std::optional<int64_t> known = condition.getInt())
    return *known ? b.like(a) : a.like(b);
  if (isSame(a, b))
    return b.like(a);
  Node &node = *condition.getNode();
  Expr typed = a.getNode() ? a : b;
  Type type = typed.getNode() ? typed.getType() : node.getIndexType();
  Value x = a.materialize(node, type), y = b.materialize(node, type);
  return {node, node.createOrFold<arith::SelectOp>(condition.getValue(), x, y),
          typed.isUnsigned()};
}

Expr importer::min(Expr a, Expr b) {
  if (bool isFirst = isOrdered(a, b, true); isFirst || isOrdered(b, a, true))
    return select(isFirst, a, b);
  return binary<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(a, b,
                                                                   nullptr);
}

Expr importer::max(Expr a, Expr b) {
  if (bool isFirst = isOrdered(b, a, true); isFirst || isOrdered(a, b, true))
    return select(isFirst, a, b);
  return binary<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(a, b,
                                                                   nullptr);
}

Expr importer::abs(Expr a) {
  if (a.isFloat())
    return apply<math::AbsFOp>(a);
  return a.isUnsigned() ? a : max(a, -a);
}

Expr importer::isNan(Expr a) {
  return compare(a, a, /*holds=*/false, /*fails=*/!a.isFloat(),
                 CmpFPredicate::UNO, CmpIPredicate::ne, CmpIPredicate::ne);
}

Expr importer::power(Expr a, double exponent) {
  if (exponent == 1 || exponent == 2)
    return exponent == 1 ? a : a * a;
  if (exponent == 0.5)
    return apply<math::SqrtOp>(a);
  return withValues(a, exponent, [](Node &node, Value x, Value y) {
    return node.createOrFold<math::PowFOp>(x, y);
  });
}

Expr importer::product(ArrayRef<Expr> factors) {
  return std::accumulate(factors.begin(), factors.end(), Expr(1),
                         [](Expr a, Expr b) { return a * b; });
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

Expr importer::convert(Node &node, Expr a, Type declared) {
  bool isUnsigned = declared.isUnsignedInteger();
  Type type = isUnsigned ? getComputeType(declared) : declared;
  Value value = a.materialize(node, type);
  if (type.isInteger(1) && value.getType() != type)
    return a != 0;
  // Upstream converts between an index and integers only, and always by sign.
  bool hasNoSign = a.isUnsigned() || value.getType().isInteger(1);
  Type from = value.getType(), wide = node.getI64Type();
  if (from != wide && type != wide && from.isIndex() != type.isIndex() &&
      (a.isFloat() || isa<FloatType>(type) || hasNoSign))
    return convert(node, convert(node, a, wide), declared);
  if (a.isFloat() && type.isInteger()) {
    unsigned width = type.getIntOrFloatBitWidth();
    if (width < 32 || (width == 32 && isUnsigned))
      return convert(node,
                     convert(node, a, width < 32 ? node.getI32Type() : wide),
                     declared);
    if (isUnsigned)
      return {node,
              select(a < 0, convert(node, a, wide),
                     {node, node.createOrFold<arith::FPToUIOp>(wide, value)})
                  .getValue(),
              /*isUnsigned=*/true};
  }
  if (type.isIndex() && from != type)
    return {node, node.createOrFold<arith::IndexCastOp>(type, value)};
  Value result = convertScalarToDtype(node, node.getLoc(), value, type,
                                      a.isFloat() ? isUnsigned : hasNoSign);
  SmallVector<Value> folded;
  if (result != value &&
      succeeded(node.tryFold(result.getDefiningOp(), folded)) &&
      !folded.empty())
    result = folded.front();
  return {node, result, isUnsigned};
}

/// Returns what `value` is as an index, if it is made of indexes and constants
/// that do not overflow its type.
static std::optional<Expr> rebuild(Node &node, Value value, int depth) {
  Expr whole(node, value);
  if (std::optional<int64_t> number = whole.getInt())
    return depth == 0 || llvm::isInt<32>(*number) ? std::optional<Expr>(*number)
                                                  : std::nullopt;
  Type type = value.getType();
  Operation *op = whole.getValue().getDefiningOp();
  if (type.isIndex() && !isa_and_nonnull<arith::MulIOp>(op))
    return whole;
  std::optional<Expr> fallback =
      type.isIndex() ? std::optional(whole) : std::nullopt;
  if (!op || depth == kMaxDepth ||
      !isa<arith::ArithDialect>(op->getDialect()) ||
      !(type.isIndex() || type.isInteger(32) || type.isInteger(64) ||
        (type.isInteger(1) && isa<arith::CmpIOp>(op))))
    return fallback;

  Shape in;
  for (Value operand : op->getOperands()) {
    std::optional<Expr> rebuilt = rebuild(node, operand, depth + 1);
    if (!rebuilt)
      return fallback;
    in.push_back(*rebuilt);
  }
  // A product of sizes is worth rebuilding once a factor is better known.
  if (type.isIndex() &&
      llvm::all_of_zip(in, op->getOperands(), [](Expr e, Value v) {
        return e.getValue() == v || getConstantIntValue(v);
      }))
    return whole;
  return TypeSwitch<Operation *, std::optional<Expr>>(op)
      .Case<arith::IndexCastOp, arith::TruncIOp>([&](auto) { return in[0]; })
      .Case([&](arith::ExtSIOp extend) {
        return extend.getIn().getType().isInteger(1) ? fallback : in[0];
      })
      .Case([&](arith::AddIOp) { return in[0] + in[1]; })
      .Case([&](arith::SubIOp) { return in[0] - in[1]; })
      .Case([&](arith::MulIOp) { return in[0] * in[1]; })
      .Case([&](arith::DivSIOp) {
        Shape dividend{in[0]}, divisor{in[1]};
        cancelFactors(dividend, divisor);
        return in[1].getInt() ? product(dividend) / product(divisor)
                              : in[0] / in[1];
      })
      .Case([&](arith::MinSIOp) { return min(in[0], in[1]); })
      .Case([&](arith::MaxSIOp) { return max(in[0], in[1]); })
      .Case([&](arith::SelectOp) { return select(in[0], in[1], in[2]); })
      .Case([&](arith::CmpIOp comparison) -> std::optional<Expr> {
        if (comparison.getPredicate() == CmpIPredicate::eq)
          return in[0] == in[1];
        if (comparison.getPredicate() == CmpIPredicate::slt)
          return in[0] < in[1];
        return fallback;
      })
      .Default(fallback);
}

Expr importer::toIndex(Expr a) {
  Node *node = a.getNode();
  if (!node)
    return a;
  std::optional<Expr> rebuilt;
  if (!a.isUnsigned() && !a.isFloat())
    rebuilt = rebuild(*node, a.getValue(), 0);
  return rebuilt ? *rebuilt : convert(*node, a, node->getIndexType());
}
