//===- Interface.h - A model's inputs, outputs and state --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_INTERFACE_H
#define MX_SUPPORT_INTERFACE_H

#include "mlir/IR/BuiltinOps.h"
#include "mx/Runtime/Program.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Signature.h"

namespace mlir::mx {

/// The compiler's form of `mx_port`.
struct Port {
  std::string name;
  mx_type type;
  /// Each size, or `MX_DYNAMIC`.
  SmallVector<int64_t> shape;
  SmallVector<std::string> dimNames;
  std::optional<ConstantData> defaultValue;
  std::optional<mx_timeline> timeline;
};

/// What callers see of an entry function. The members are those of
/// `mxrt::Program`.
struct ModelInterface {
  std::vector<Port> inputs, outputs, states;
  SmallVector<int64_t> argumentPorts, resultPorts;
  SmallVector<SmallVector<mxrt::SizeSource>> stateSizes;
  SmallVector<std::pair<std::string, std::string>> properties;
  SmallVector<int64_t> givenPorts, rankedPorts;
  /// Set if any port has a timeline.
  std::optional<size_t> clock;
  bool batchesStreams = false;
  int64_t flushCalls = 0;
};

/// Reads the interface of a module's entry function, which is still on tensors.
/// Reports an error for a type that the C interface cannot pass.
FailureOr<ModelInterface> readInterface(ModuleOp module);

/// Returns the name of an argument or result: `mx.name`, or else `input_K` or
/// `output_K`.
std::string getArgumentName(Operation *function, unsigned index);
std::string getResultName(Operation *function, unsigned index);

/// Returns the C interface's name for an element type, or `MX_NONE`.
mx_type getPortType(Type elementType, bool isUnsigned = false);

/// Returns text such as `float32[?, 576]`.
std::string formatType(mx_type type, ArrayRef<int64_t> shape);

/// Returns text such as `time on axis 2, delay 5`, or none without a timeline.
std::string formatTimeline(const Port &port);

} // namespace mlir::mx

#endif // MX_SUPPORT_INTERFACE_H
