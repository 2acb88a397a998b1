//===- CodeGenerator.cpp - Finding a device's code generator --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/CodeGenerator.h"

#include "mx/Plugin/Plugin.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

CodeGenerator::~CodeGenerator() = default;

FailureOr<LoadedDevice> mx::dataflow::loadDevice(StringRef nameOrPath,
                                                 MLIRContext *context) {
  Device device;
  if (llvm::Error error = Device::load(nameOrPath).moveInto(device))
    return emitError(UnknownLoc::get(context), toString(std::move(error)));
  auto *dialect = context->getOrLoadDialect<DataflowDialect>();
  auto refuse = [&] {
    return emitError(UnknownLoc::get(context))
           << "device " << device.name << ": ";
  };
  if (!device.plugin.empty()) {
    // A context's own registry must not change while passes run.
    DialectRegistry registry;
    if (llvm::Error error = loadPlugin(device.plugin, registry))
      return refuse() << "'plugin': " << toString(std::move(error));
    registry.applyExtensions(dialect);
  }
  const CodeGenerator *generator =
      dialect->getCodeGenerator(device.codeGenerator);
  if (!generator && device.codeGenerator != kHostGenerator)
    return refuse() << "'code_generator' is '" << device.codeGenerator
                    << "', which no loaded plugin provides";
  return LoadedDevice{std::move(device), generator};
}
