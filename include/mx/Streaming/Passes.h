//===- Passes.h - Passes for streams ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_STREAMING_PASSES_H
#define MX_STREAMING_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Error.h"

namespace mlir::mx {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "mx/Streaming/Passes.h.inc"

/// The value of a `--stream` flag, such as `x:2=160`.
struct StreamFlag {
  static llvm::Expected<StreamFlag> parse(StringRef flag);

  std::string name;
  /// A negative axis counts from the last.
  int64_t axis;
  int64_t chunk;
};

/// Adds the built-in rules. `registerDialects` calls this.
void registerStreamingRules(DialectRegistry &registry);

} // namespace mlir::mx

#endif // MX_STREAMING_PASSES_H
