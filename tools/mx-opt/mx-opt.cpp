//===- mx-opt.cpp - Runs passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mx/Pipelines/Registration.h"
#include "mx/Plugin/Plugin.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::mx::registerDialects(registry);
  mlir::mx::registerPasses();
  if (failed(mlir::mx::loadPluginsFromCommandLine(argc, argv, registry)))
    return 1;
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs mx's passes\n", registry));
}
