//===- Model.h - An ONNX model, checked and free of protobuf ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_MODEL_H
#define MX_LIB_IMPORT_ONNX_MODEL_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mx/Import/Onnx/Operators.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::mx::importer {

/// The limits that docs/onnx.md states.
inline constexpr int64_t kNewestOpset = 29;
inline constexpr int64_t kMaxElements = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kMaxRank = 16;
inline constexpr int64_t kMaxNodes = 1'000'000;
inline constexpr int64_t kMaxNesting = 64;

/// Numbers the values of a whole model, in place of their scoped names.
using ValueId = int32_t;
inline constexpr ValueId kOmitted = -1;

/// An ONNX element type is an MLIR type such as `ui8` or `f16`. Returns the
/// type that its values are computed in.
Type getComputeType(Type declared);

/// Converts a `TensorProto.DataType`.
llvm::Expected<Type> getDeclaredType(MLIRContext *context, int64_t dataType);

/// The inverse of `getDeclaredType`.
int getDataTypeNumber(Type declared);

/// Returns ONNX's name for an element type.
std::string getTypeName(Type declared);

/// Whether a tensor is within the limits. Dynamic sizes do not count.
bool isWithinLimits(ArrayRef<int64_t> shape);

/// Says what `isWithinLimits` allows.
std::string getLimitsMessage();

/// A failure that the shapes or values of inputs might cure.
struct OpenInputError : llvm::ErrorInfo<OpenInputError, llvm::StringError> {
  explicit OpenInputError(const Twine &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static char ID; // NOLINT(readability-identifier-naming)
};

struct StoredTensor {
  /// Has the compute type.
  TypedAttr value;
  Type declared;
};

/// What the file declares of an input or an output.
struct Port {
  StringAttr name;
  /// Null if it declares none. Only a model's inputs must.
  Type declared;
  /// As `kDeclaredShapeAttr` describes it. Null if even the rank is unknown.
  ArrayAttr shape;
  bool isOptional = false, isSequence = false;
};

struct Graph;

struct NodeAttribute {
  StringAttr name;
  /// Null for a graph, and for the kinds that no operator reads.
  Attribute value;
  /// The element type of a tensor.
  Type declared;
  std::shared_ptr<const Graph> graph;
  /// What an attribute that is a type declares.
  std::optional<Port> type;
};

struct GraphNode {
  /// The node's own name, or else its first output's.
  StringAttr name;
  const OnnxOperator *op = nullptr;
  int64_t opset = 0;
  SmallVector<ValueId, 3> inputs;
  SmallVector<ValueId, 1> outputs;
  SmallVector<NodeAttribute, 0> attributes;
};

struct Initializer {
  StringAttr name;
  ValueId id;
  StoredTensor tensor;
  /// What the model declares, if it lists the initializer as an input too.
  std::optional<Port> port;
};

struct Graph {
  SmallVector<ValueId> inputs, outputs;
  /// One for each input.
  SmallVector<Port, 0> ports;
  std::vector<Initializer> initializers;
  /// In an order that defines each value before its uses.
  std::vector<GraphNode> nodes;
  /// The values of enclosing graphs that this one uses.
  SmallVector<ValueId> captures;
  /// The position of the last node that uses a value. The graph's outputs are
  /// used after all nodes.
  DenseMap<ValueId, size_t> lastUses;
};

/// Puts the nodes in order, and finds the captures and the last uses.
llvm::Error schedule(Graph &graph);

struct Model {
  Graph graph;
  SmallVector<Port> outputs;
  DictionaryAttr metadata;
  int64_t irVersion = 0;
  ValueId numValues = 0;
  int64_t numNodes = 0;
  /// The graph's later initializers were hoisted from elsewhere.
  size_t numDeclaredInitializers = 0;
};

/// Reads a model, resolves its names and inlines its functions.
llvm::Expected<Model> readModel(llvm::MemoryBufferRef file,
                                MLIRContext *context);

/// Returns the initializers that a model means its callers to override.
SmallVector<const Initializer *> getOfferedInitializers(const Model &model);

/// Returns a row of the context's table, or null.
const OnnxOperator *lookupOperator(MLIRContext *context, StringRef domain,
                                   StringRef name);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_MODEL_H
