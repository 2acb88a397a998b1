//===- Protobuf.h - Reading the messages of ONNX ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_PROTOBUF_H
#define MX_LIB_IMPORT_ONNX_PROTOBUF_H

#include "Model.h"
#include "mx/Support/Constants.h"
#include "onnx/onnx-ml.pb.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::mx::importer {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Parses a model, unless it is beyond the limits of size and nesting.
llvm::Error parseModel(llvm::MemoryBufferRef file, onnx::ModelProto &model);

/// Appends to a graph's initializers the weights in its Constant nodes and its
/// subgraphs, but for those whose names are not unique.
void hoistWeights(onnx::GraphProto &graph);

bool isFloat(const onnx::TensorProto &tensor);

/// Returns the nodes that `call` stands for, if it calls `function`. Their own
/// values are numbered from `numValues` on, which goes up.
llvm::Expected<Graph> readCall(const onnx::FunctionProto &function,
                               const GraphNode &call, ValueId &numValues);

/// Visits `nodes`, and the nodes of their subgraphs.
void walkNodes(const NodeProtos &nodes,
               function_ref<void(const onnx::NodeProto &)> visit);

/// Returns an entry of a tensor's `external_data`.
std::optional<StringRef> getExternalField(const onnx::TensorProto &tensor,
                                          StringRef key);

/// Returns the file that holds a tensor's external data, if a model at
/// `modelPath` may read it.
llvm::Expected<std::string> findExternalData(const onnx::TensorProto &tensor,
                                             StringRef modelPath);

/// Reads the tensors of one file.
class TensorReader {
public:
  TensorReader(StringRef path, MLIRContext *context)
      : path(path), context(context) {}

  /// Returns the row-major elements as they are declared.
  llvm::Expected<ConstantData> readElements(const onnx::TensorProto &tensor);

  /// Returns the elements as they are computed with. Each tensor is read once.
  llvm::Expected<StoredTensor> read(const onnx::TensorProto &tensor);

private:
  llvm::Error readExternal(const onnx::TensorProto &tensor, uint64_t size,
                           ConstantData &data);

  StringRef path;
  MLIRContext *context;
  DenseMap<const onnx::TensorProto *, StoredTensor> tensors;
  llvm::StringMap<uint64_t> bytesRead;
};

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_PROTOBUF_H
