//===- Operators.h - The table of ONNX operators ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_IMPORT_ONNX_OPERATORS_H
#define MX_IMPORT_ONNX_OPERATORS_H

#include "mlir/IR/Builders.h"

#include <functional>

namespace mlir::mx {

/// A node that is being imported, and the builder of its IR.
///
/// Every value is a ranked tensor. Integers are signless, and 16-bit floats
/// have been widened to `f32`. An attribute that the operator does not read, or
/// an output that it does not set, is reported as unsupported.
class OnnxNode : public ImplicitLocOpBuilder {
public:
  /// The version of the operator's domain that the model asks for.
  virtual int64_t getOpset() const = 0;

  virtual size_t getNumInputs() const = 0;
  /// Returns null for an input that is omitted.
  virtual Value getInput(size_t index) const = 0;

  /// These read attributes. One of another type makes the import fail.
  virtual std::optional<int64_t> getInt(StringRef name) = 0;
  virtual std::optional<double> getFloat(StringRef name) = 0;
  virtual std::optional<StringRef> getString(StringRef name) = 0;
  virtual std::optional<ArrayRef<int64_t>> getInts(StringRef name) = 0;
  virtual std::optional<ArrayRef<float>> getFloats(StringRef name) = 0;
  virtual std::optional<SmallVector<StringRef>> getStrings(StringRef name) = 0;

  /// Makes the model fail when it runs, with a message that names this node,
  /// unless the `i1` value `condition` holds.
  virtual void check(Value condition, const Twine &message) = 0;

  /// Reports something that is invalid or unsupported, and names this node.
  virtual InFlightDiagnostic refuse() = 0;

  /// Succeeds unless a value is null or an error has been reported.
  virtual LogicalResult setOutputs(ValueRange values) = 0;

protected:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  virtual ~OnnxNode() = default;
};

/// One row of the table.
struct OnnxOperator {
  /// Empty for ONNX's own operators.
  std::string domain;
  std::string name;
  /// One letter per input, which is checked before `import` is called:
  ///
  ///     F  floats     N  numbers    T  any elements
  ///     R  floats     I  integers   A  any elements   B  booleans
  ///     S  a sequence               V  anything, even an optional
  ///
  /// Inputs of the first row must all have one type, which outputs inherit.
  /// Those after a `?` are optional, and a final `+` repeats the last letter.
  std::string inputs;
  std::function<LogicalResult(OnnxNode &)> import;
  /// What is not supported, for the documentation.
  std::string limits;
};

/// Adds an operator, or replaces the one of that name. Call it from an
/// extension:
///
///     registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
///       addOnnxOperator(context, {"com.example", "Cube", "F", importCube});
///     });
void addOnnxOperator(MLIRContext *context, OnnxOperator row);

/// Returns the names in the context's table, without their domains.
SmallVector<StringRef> getOnnxOperatorNames(MLIRContext *context);

/// Prints the context's table in Markdown.
void printOnnxOperators(MLIRContext *context, raw_ostream &os);

} // namespace mlir::mx

#endif // MX_IMPORT_ONNX_OPERATORS_H
