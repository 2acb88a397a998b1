//===- Constants.h - Constant tensors -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_CONSTANTS_H
#define MX_SUPPORT_CONSTANTS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::mx {

/// Returns the bytes that one element takes in memory. An `i1` takes one.
int64_t getElementBytes(Type elementType);

/// The row-major elements of a constant, however its attribute stores them.
struct ConstantData {
  RankedTensorType type;
  /// A single element if `isSplat`.
  ArrayRef<char> bytes;
  bool isSplat = false;
  /// Keeps `bytes` alive, where no attribute does.
  std::shared_ptr<const void> owner;

  /// Returns the element at a row-major position.
  TypedAttr getElement(int64_t position) const;
};

/// Reads a dense or resource attribute, without a copy where possible.
std::optional<ConstantData> readConstant(Attribute attribute);

/// Reads the `arith.constant` that defines `tensor`, if one does.
std::optional<ConstantData> readConstant(Value tensor);

/// Copies row-major elements into an attribute. A large tensor goes into a
/// resource, which is neither hashed nor printed inline.
TypedAttr getConstantAttr(RankedTensorType type, ArrayRef<char> bytes);

/// Whether each pair of signed bytes, times any two unsigned ones, has a sum
/// that fits in 16 bits. A last byte that is alone does.
bool hasSmallPairs(ArrayRef<char> bytes);

} // namespace mlir::mx

#endif // MX_SUPPORT_CONSTANTS_H
