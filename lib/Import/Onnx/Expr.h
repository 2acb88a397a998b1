//===- Expr.h - Scalar arithmetic that folds as it is built -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_EXPR_H
#define MX_LIB_IMPORT_ONNX_EXPR_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

#include <concepts>
#include <variant>

namespace mlir::mx::importer {

class Node;

/// A size, an index or an element. Operators on it build `arith` ops at the
/// node's insertion point, unless they can tell the answer. So one formula
/// serves both static and dynamic shapes.
///
/// A C++ number is a literal: it takes the type of the other operand, and is
/// otherwise an `index`. Arithmetic on literals saturates.
class Expr {
public:
  Expr(std::integral auto number) : content(int64_t(number)) {}
  Expr(double number) : content(number) {}
  Expr(Node &node, Value value, bool isUnsigned = false);

  /// Returns the value of an integer or boolean that is known now.
  std::optional<int64_t> getInt() const;
  bool is(int64_t number) const { return getInt() == number; }

  /// These return null for a literal.
  Value getValue() const;
  Type getType() const { return node ? getValue().getType() : Type(); }
  Node *getNode() const { return node; }

  bool isFloat() const { return isa_and_nonnull<FloatType>(getType()); }
  bool isUnsigned() const { return hasNoSign; }

  /// Returns the value, or a constant of `type` for a literal.
  Value materialize(Node &node, Type type) const;

  /// Gives a literal this expression's type.
  Expr like(Expr literal) const;

private:
  std::variant<int64_t, double, Value> content;
  Node *node = nullptr;
  bool hasNoSign = false;
};

using Shape = SmallVector<Expr, 4>;

Expr operator-(Expr a);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
/// Integers round towards zero, and the divisor must not be zero.
Expr operator/(Expr a, Expr b);
Expr operator%(Expr a, Expr b);

/// Each is false for a NaN, except for `!=`.
Expr operator==(Expr a, Expr b);
Expr operator<(Expr a, Expr b);
Expr operator<=(Expr a, Expr b);
Expr operator!(Expr a);
inline Expr operator!=(Expr a, Expr b) { return !(a == b); }
inline Expr operator>(Expr a, Expr b) { return b < a; }
inline Expr operator>=(Expr a, Expr b) { return b <= a; }

Expr operator&(Expr a, Expr b);
Expr operator|(Expr a, Expr b);
Expr operator^(Expr a, Expr b);
/// The amount must be less than the width.
Expr operator<<(Expr a, Expr amount);
Expr operator>>(Expr a, Expr amount);
Expr select(Expr condition, Expr a, Expr b);

/// Each keeps a NaN.
Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);
inline Expr clamp(Expr a, Expr low, Expr high) {
  return min(max(a, low), high);
}
Expr abs(Expr a);
Expr isNan(Expr a);
/// Raises a float to a power.
Expr power(Expr a, double exponent);

/// Rounds up, given that `a` is at least 0 and `b` at least 1.
inline Expr ceilDiv(Expr a, Expr b) { return (a + (b - 1)) / b; }

/// Counts a negative position from the end.
inline Expr wrap(Expr position, Expr size) {
  return select(position < 0, position + size, position);
}

Expr product(ArrayRef<Expr> factors);

/// Converts as C does, but a float wraps around to fit a short or unsigned
/// integer. `type` may be unsigned, as ONNX declares it.
Expr convert(Node &node, Expr a, Type type);

/// Converts an integer to an `index`. Arithmetic that a model does on sizes is
/// redone on the sizes themselves, which reveals those that are equal.
Expr toIndex(Expr a);

/// Whether two integers are certain to be equal.
bool isSame(Expr a, Expr b);
bool isSame(ArrayRef<Expr> a, ArrayRef<Expr> b);

/// Removes what two products have in common. Equal ones end up empty.
void cancelFactors(Shape &a, Shape &b);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_EXPR_H
