//===- SetTarget.cpp - The processor of a module --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Machine/Processor.h"
#include "mx/Transforms/Passes.h"

namespace mlir::mx {
#define GEN_PASS_DEF_SETTARGET
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

namespace {
struct SetTarget final : mx::impl::SetTargetBase<SetTarget> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(getProcessors(getOperation(), target)))
      return signalPassFailure();
    if (!target.empty())
      getOperation()->setAttr(kTargetAttr,
                              StringAttr::get(&getContext(), target));
  }
};
} // namespace
