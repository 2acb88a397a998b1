//===- CodeGenerator.h - Bring your own code generator ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_CODEGENERATOR_H
#define MX_DATAFLOW_CODEGENERATOR_H

#include "mlir/IR/PatternMatch.h"
#include "mx/Dataflow/Device.h"
#include "mx/Dialect/Dataflow/Dataflow.h"

namespace mlir::mx::dataflow {

/// What a model links with to run a generator's programs.
struct DeviceRuntime {
  /// The symbol of a constant `mx_device`, from `Runtime/Device.h`.
  std::string table;
  /// The archive that defines it, relative to the device file's plugin.
  std::string archive;
  /// The shared libraries that it needs, by the names that the loader knows.
  std::vector<std::string> libraries;
};

/// Compiles stages for one kind of device. A plugin adds it to the dialect:
///
///   registry.addExtension(+[](MLIRContext *, DataflowDialect *dialect) {
///     dialect->addCodeGenerator("chip", std::make_shared<ChipGenerator>());
///   });
class CodeGenerator {
public:
  virtual ~CodeGenerator();

  /// Adds patterns that match `OperatorOp`s and call `claim`.
  virtual void populateClaimPatterns(RewritePatternSet &patterns) const {}

  /// Returns why an operator that the device file allows cannot be compiled
  /// after all, or nothing if it can.
  virtual std::optional<std::string> findObstacle(OperatorOp op) const {
    return std::nullopt;
  }

  /// Returns the bytes that `mx_device::load` will be given, weights included.
  /// The program takes the stage's inputs and gives its results, in order.
  virtual FailureOr<std::string> compile(StageOp stage) const = 0;

  virtual DeviceRuntime getRuntime() const = 0;
};

struct LoadedDevice {
  Device device;
  /// That of `kHostGenerator` is null.
  const CodeGenerator *generator = nullptr;
};

/// Reads a value of `--device`, and loads its plugin if it has one. Fails after
/// a diagnostic.
FailureOr<LoadedDevice> loadDevice(StringRef nameOrPath, MLIRContext *context);

/// Makes one operator named `kind` out of `ops`, which are operators of the
/// function's body. Fails, changing nothing, if a path between two of them
/// passes through another.
FailureOr<OperatorOp> claim(StringRef kind, ArrayRef<Operation *> ops);

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_CODEGENERATOR_H
