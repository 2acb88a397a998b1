//===- RulePlugin.cpp - A derivative rule from a plugin -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Autodiff/ElementwiseRule.h"
#include "mx/Plugin/Plugin.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

MX_PLUGIN("rule", registry) {
  registry.addExtension(+[](MLIRContext *context, LLVM::LLVMDialect *) {
    mx::addElementwiseRule<LLVM::ExpOp>(
        context, [](mx::Partial p) { return p.d * p.y; });
  });
}
