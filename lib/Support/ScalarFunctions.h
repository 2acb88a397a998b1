//===- ScalarFunctions.h - Scalar ops on plain bits -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SUPPORT_SCALARFUNCTIONS_H
#define MX_LIB_SUPPORT_SCALARFUNCTIONS_H

#include "StridedTensor.h"

namespace mlir::mx {

/// Computes an op's result from its operands, at one point or at many.
class ScalarFunction {
public:
  ScalarFunction(std::nullptr_t = nullptr) {}

  /// `point` returns nothing where the result is undefined.
  template <std::invocable<ArrayRef<Word>> Fn>
  ScalarFunction(Fn point)
      : lanes([point](ArrayRef<const Word *> operands,
                      MutableArrayRef<Word> results) mutable {
          SmallVector<Word> in(operands.size());
          for (size_t lane = 0; lane < results.size(); ++lane) {
            for (size_t operand = 0; operand < operands.size(); ++operand)
              in[operand] = operands[operand][lane];
            std::optional<Word> result = point(in);
            if (!result)
              return false;
            results[lane] = *result;
          }
          return true;
        }) {}

  explicit operator bool() const { return bool(lanes); }

  /// Returns whether every result is defined.
  bool operator()(ArrayRef<const Word *> operands,
                  MutableArrayRef<Word> results) const {
    return lanes(operands, results);
  }

  std::optional<Word> operator()(ArrayRef<Word> operands) const {
    Word result;
    return lanes(llvm::to_vector(llvm::make_pointer_range(operands)), result)
               ? std::optional(result)
               : std::nullopt;
  }

private:
  std::function<bool(ArrayRef<const Word *>, MutableArrayRef<Word>)> lanes;
};

/// Whether a `Word` can hold a value of `type`.
bool fitsInWord(Type type);

/// Returns the function that a scalar op with one result computes. Common ops
/// run natively. Any other goes through its folder, which interns attributes,
/// and so gives up after many calls.
ScalarFunction getScalarFunction(Operation *op);

/// Evaluates `expr`, or returns nothing if it divides by less than one.
std::optional<int64_t> evaluateAffine(AffineExpr expr, ArrayRef<int64_t> dims,
                                      ArrayRef<int64_t> symbols = {});

} // namespace mlir::mx

#endif // MX_LIB_SUPPORT_SCALARFUNCTIONS_H
