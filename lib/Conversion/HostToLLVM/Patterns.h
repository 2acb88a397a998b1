//===- Patterns.h - Patterns from host code to LLVM -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_HOSTTOLLVM_PATTERNS_H
#define MX_LIB_CONVERSION_HOSTTOLLVM_PATTERNS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::mx {

/// Adds the declarations and read-only data that lowered code refers to.
class Globals {
public:
  explicit Globals(ModuleOp module) : symbols(module) {}

  /// Calls a C function, and returns its result if `resultType` is given.
  Value buildCall(OpBuilder &b, Location loc, StringRef name, Type resultType,
                  ValueRange arguments);

  /// Builds the address of a tensor's elements, or of a null-terminated string.
  /// Equal values are stored once.
  Value buildAddress(OpBuilder &b, Location loc, Attribute value);

private:
  SymbolTable symbols;
  DenseMap<Attribute, LLVM::GlobalOp> data;
};

/// Returns the runtime's frame: the first argument of the function around `op`.
Value getFrame(Operation *op);

/// On a `cf.assert`: the runtime has already recorded why it fails.
inline constexpr StringLiteral kRecordedAttr = "host.recorded";

/// Adds the lowerings of the host dialect, and of the math ops that LLVM has no
/// accurate intrinsic for.
void populateHostToLLVMPatterns(LLVMTypeConverter &converter,
                                RewritePatternSet &patterns, Globals &globals);

/// Adds the lowering of the calls of `kernels` that `callers` make, and
/// reserves what they need in the entry block of each.
void populateKernelCallPatterns(LLVMTypeConverter &converter,
                                RewritePatternSet &patterns, Globals &globals,
                                SymbolTable &kernels,
                                ArrayRef<func::FuncOp> callers);

/// On a `halide.call`: it came from a `host.spread`, whose part and parts are
/// the last arguments of the function.
inline constexpr StringLiteral kSpreadAttr = "host.spread";

/// Moves the regions of each `host.fork` and `host.spread` into an
/// `mxrt_region`, and returns those functions.
SmallVector<func::FuncOp> outlineThreads(func::FuncOp main, Globals &globals);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_HOSTTOLLVM_PATTERNS_H
