//===- Node.h - What a built-in operator sees of its node -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_NODE_H
#define MX_LIB_IMPORT_ONNX_NODE_H

#include "Importer.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::mx::importer {

inline int64_t getRank(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getRank();
}

inline Type getElementType(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getElementType();
}

/// An error fails the node, whatever its operator goes on to return. So the
/// checks of sizes and attributes need no test after each: they report, and
/// give something harmless. Checks of ranks and axes guard C++ indexing, and
/// return a failure.
class Node final : public OnnxNode {
public:
  Node(Importer &importer, Block *block, const GraphNode &source,
       Cursor &cursor);

  /// Checks the inputs, calls the operator, and binds the outputs.
  LogicalResult import();
  /// Goes on as ONNX's operator `name`, with other inputs, which may be null.
  LogicalResult importAs(StringRef name, ArrayRef<Value> tensors);
  /// Likewise, but returns the first output. Fails with null.
  Value buildAs(StringRef name, ArrayRef<Value> tensors);

  //===--- Inputs ---------------------------------------------------------===//

  int64_t getOpset() const override { return source.opset; }
  size_t getNumInputs() const override { return inputs.size(); }
  Value getInput(size_t index) const override;
  SmallVector<Value> getInputs() const;
  const Values &getOnnxInputs() const { return inputs; }

  /// Wraps an element of a tensor, with the sign that its type is declared
  /// with.
  Expr getElement(Value element);
  /// Returns the only element of a tensor.
  Expr getScalar(Value tensor);
  /// Returns the elements of a short list of sizes or positions.
  FailureOr<Shape> getList(Value tensor);
  /// Returns a list that is an attribute in old opsets and an input in new
  /// ones. It is empty if there is neither.
  FailureOr<Shape> getList(StringRef attribute, size_t input);

  //===--- Attributes -----------------------------------------------------===//

  std::optional<int64_t> getInt(StringRef name) override;
  std::optional<double> getFloat(StringRef name) override;
  std::optional<StringRef> getString(StringRef name) override;
  std::optional<ArrayRef<int64_t>> getInts(StringRef name) override;
  std::optional<ArrayRef<float>> getFloats(StringRef name) override;
  std::optional<SmallVector<StringRef>> getStrings(StringRef name) override;
  std::optional<StoredTensor> getTensor(StringRef name);

  bool getFlag(StringRef name, bool fallback = false);
  /// Returns one of `choices`, of which the first is the default.
  StringRef getChoice(StringRef name, ArrayRef<StringRef> choices);
  /// Reads an axis of a tensor of `rank`, which may count from the end.
  FailureOr<int64_t> getAxis(StringRef name, int64_t rank,
                             std::optional<int64_t> fallback);
  /// Reads a `TensorProto.DataType`. Fails with null.
  Type getDataType(StringRef name, std::optional<int64_t> fallback);
  /// Fails with null.
  const Graph *getGraph(StringRef name);
  /// Reads an attribute that is a type.
  std::optional<Port> getPort(StringRef name);
  /// Accepts attributes that have no bearing on the results.
  void disregard(ArrayRef<StringRef> names);

  //===--- Sizes ----------------------------------------------------------===//

  Expr getSize(Value tensor, int64_t dim);
  Shape getShape(Value tensor);
  SmallVector<OpFoldResult> getFoldResults(ArrayRef<Expr> indexes);
  SmallVector<Value> getValues(ArrayRef<Expr> indexes);

  /// Records the sizes that `tensor` is known to have, and casts it to those
  /// that are static.
  Value assumeShape(Value tensor, ArrayRef<Expr> shape);
  /// Records that two sizes are equal from here on.
  void assumeEqual(Expr a, Expr b);

  //===--- Checks and errors ----------------------------------------------===//

  /// Checks now if that is possible, and otherwise when the model runs.
  void require(Expr condition, const Twine &message);
  void check(Value condition, const Twine &message) override;
  /// Requires two sizes to be equal, and returns the better known.
  Expr requireEqual(Expr a, Expr b, const Twine &what);
  /// Requires sizes that the model computed to be those of a tensor.
  Shape requireSizes(Shape sizes);
  /// Requires a rank and sizes. Returns `tensor` cast to them, or null.
  Value requireShape(Value tensor, ArrayRef<Expr> shape, const Twine &name);
  LogicalResult requireRank(Value tensor, int64_t least, int64_t most,
                            const Twine &name);
  FailureOr<int64_t> requireAxis(int64_t axis, int64_t rank);
  /// Requires distinct axes, and returns whether each dimension is among them.
  Shape requireAxes(MutableArrayRef<Expr> axes, int64_t rank);

  InFlightDiagnostic report(Fault fault);
  InFlightDiagnostic refuse() override { return report(Fault::Refusal); }
  InFlightDiagnostic mismatch() { return report(Fault::Mismatch); }
  void warn(const Twine &message);
  bool hasFailed() const { return importer.error.has_value(); }

  //===--- Outputs --------------------------------------------------------===//

  size_t getNumOutputs() const { return source.outputs.size(); }
  bool hasOutput(size_t index) const;
  /// Whether a later node or the graph's caller takes an output.
  bool isUsed(size_t index) const;
  LogicalResult setOutputs(ValueRange values) override;
  LogicalResult setOnnxOutputs(Values values);
  /// Binds the outputs now, for an operator that imports what follows it.
  void bindOutputs(const Values &values);
  /// Pairs a result with the declared type that it inherits.
  OnnxValue inherit(Value tensor) const;

  Importer &importer;
  const GraphNode &source;
  Cursor &cursor;
  /// Set by an operator that binds its outputs itself, through `importer`.
  bool hasBoundOutputs = false;

private:
  template <typename AttrType>
  AttrType getAttribute(StringRef name, StringRef kind);
  const NodeAttribute *findAttribute(StringRef name);
  LogicalResult checkInputs();
  LogicalResult checkOutputs();
  void tagOps(Operation *previous);
  std::string describe() const;

  /// The node that users know this one as.
  const GraphNode &visible;
  Values inputs, outputs;
  /// The type that the inputs marked `F`, `N` or `T` share.
  Type shared;
  llvm::SmallBitVector attributesRead;
};

/// Applies an op of `arith` or `math` to one operand.
template <typename OpType>
Expr apply(Expr a) {
  Node &node = *a.getNode();
  return {node, node.createOrFold<OpType>(a.getValue()), a.isUnsigned()};
}

/// Collects the built-in rows of the table. Each family has a file.
class OperatorTable {
public:
  explicit OperatorTable(MLIRContext *context) : context(context) {}

  /// A dot in `name` ends the domain. See `OnnxOperator` for the rest.
  void add(StringRef name, StringRef inputs,
           std::function<LogicalResult(Node &)> import, StringRef limits = "");
  /// Adds an operator that is a function of others, in ONNX's text syntax from
  /// the list of attributes on.
  void define(StringRef name, StringRef inputs, StringRef function);

private:
  MLIRContext *context;
};

void addActivationOperators(OperatorTable &table);
void addArithmeticOperators(OperatorTable &table);
void addBitwiseOperators(OperatorTable &table);
void addContractionOperators(OperatorTable &table);
void addConvolutionOperators(OperatorTable &table);
void addFunctionOperators(OperatorTable &table);
void addGatherOperators(OperatorTable &table);
void addIfOperators(OperatorTable &table);
void addLayoutOperators(OperatorTable &table);
void addLoopOperators(OperatorTable &table);
void addMachineLearningOperators(OperatorTable &table);
void addNormalizationOperators(OperatorTable &table);
void addPoolingOperators(OperatorTable &table);
void addQuantizedOperators(OperatorTable &table);
void addRandomOperators(OperatorTable &table);
void addRecurrentOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addResizeOperators(OperatorTable &table);
void addSamplingOperators(OperatorTable &table);
void addScatterOperators(OperatorTable &table);
void addSelectionOperators(OperatorTable &table);
void addSequenceOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);
void addSignalOperators(OperatorTable &table);
void addTransformerOperators(OperatorTable &table);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_NODE_H
