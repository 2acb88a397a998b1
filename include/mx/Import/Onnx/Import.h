//===- Import.h - Reading ONNX files ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_IMPORT_ONNX_IMPORT_H
#define MX_IMPORT_ONNX_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/OwningOpRef.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Signature.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <map>

namespace mlir::mx {

struct OnnxImportOptions {
  /// The shapes of inputs, with `ShapedType::kDynamic` for an open size.
  std::map<std::string, SmallVector<int64_t>> shapes;
  /// Inputs that become constants, and so leave the signature. A value is one
  /// number for every element, or all of them separated by commas.
  std::map<std::string, std::string> constants;
  /// Names or wildcards. The floating-point weights that they match become
  /// arguments, after the model's own. One that matches nothing is no error.
  SmallVector<std::string> exposedWeights;
  /// Initializers that become arguments, which a call may omit.
  SmallVector<std::string> overridable;
  /// Whether those that the file offers to its callers do too, unless there are
  /// `exposedWeights`.
  bool offersInitializers = true;
  /// The time axis of each input that will be streamed. It is left open
  /// whatever its size, and with any of these, every other open size of an
  /// input is 1.
  std::map<std::string, int64_t> timeAxes;

  /// Adds the value of a `--shape` flag, such as `x=?x576`.
  llvm::Error addShape(StringRef flag);
  /// Adds the value of a `--const` flag, such as `sr=16000`.
  llvm::Error addConstant(StringRef flag);
};

/// Converts a model to a module with one function, `@main`. The buffer's
/// identifier is the model's path, beside which external data is found. Errors
/// are diagnostics, and give null.
OwningOpRef<ModuleOp> importOnnx(llvm::MemoryBufferRef model,
                                 MLIRContext *context,
                                 const OnnxImportOptions &options = {});

/// Returns whether a diagnostic is of an import that might succeed with more
/// `shapes` or `constants`.
bool isAboutOpenInputs(Diagnostic &diagnostic);

/// What a model holds, as far as that can be told without importing it.
struct OnnxContents {
  /// The inputs that a caller feeds, in order.
  SmallVector<std::string> inputs;
  /// The floating-point initializers, in the file's order.
  SmallVector<std::string> weights;
  /// The path of each file of external data, under the model's name for it.
  std::map<std::string, std::string> externalFiles;
  /// The initializers that are also listed as inputs.
  SmallVector<std::string> overridable;
};

llvm::Expected<OnnxContents> listOnnxContents(llvm::MemoryBufferRef model);

/// A serialised `TensorProto`, as in ONNX's test data.
struct OnnxTensor {
  std::string name;
  /// Never a splat. An unsigned type is `ui8` and so on.
  ConstantData data;
};

llvm::Expected<OnnxTensor> readOnnxTensor(llvm::MemoryBufferRef file,
                                          MLIRContext *context);

/// Adds the built-in operators. `registerDialects` calls this.
void registerOnnxOperators(DialectRegistry &registry);

} // namespace mlir::mx

#endif // MX_IMPORT_ONNX_IMPORT_H
