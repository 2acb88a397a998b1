//===- mx-lsp-server.cpp - A language server for MLIR files ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "mx/Pipelines/Registration.h"
#include "mx/Plugin/Plugin.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::mx::registerDialects(registry);
  return failed(mlir::mx::loadPluginsFromCommandLine(argc, argv, registry)) ||
         failed(mlir::MlirLspServerMain(argc, argv, registry));
}
