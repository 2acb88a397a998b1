//===- Plugin.h - Extending mx from outside its tree ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PLUGIN_PLUGIN_H
#define MX_PLUGIN_PLUGIN_H

// A plugin is one of MLIR's dialect plugins: a shared library that adds to a
// `DialectRegistry`. Through it come ops, ONNX operators, lowerings and passes.

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mx/Plugin/Stages.h"
#include "mx/Support/Version.h"

/// Defines a plugin's entry point. The braces that follow are the body of a
/// function that takes `mlir::DialectRegistry &registry`.
#define MX_PLUGIN(name, registry)                                              \
  static void registerMxPlugin(::mlir::DialectRegistry &);                     \
  extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT ::mlir::                        \
      DialectPluginLibraryInfo                                                 \
      mlirGetDialectPluginInfo() {                                             \
    return {MLIR_PLUGIN_API_VERSION, name, "mx " MX_VERSION,                   \
            [](::mlir::DialectRegistry *to) { registerMxPlugin(*to); }};       \
  }                                                                            \
  static void registerMxPlugin(::mlir::DialectRegistry &registry)

namespace mlir::mx {

/// Loads a plugin for the life of the process, and lets it add to `registry`.
llvm::Error loadPlugin(StringRef path, DialectRegistry &registry);

/// Defines the flag `--plugin`, and loads the plugins that it names. A tool
/// calls this before it parses its flags, because a plugin may add some. Errors
/// are printed.
LogicalResult loadPluginsFromCommandLine(int argc, char **argv,
                                         DialectRegistry &registry);

} // namespace mlir::mx

#endif // MX_PLUGIN_PLUGIN_H
