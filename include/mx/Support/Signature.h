//===- Signature.h - The entry function -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_SIGNATURE_H
#define MX_SUPPORT_SIGNATURE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::mx {

/// On an argument or result of the entry function: the name that users know.
inline constexpr StringLiteral kNameAttr = "mx.name";

/// On an argument or result of the entry function: a unit attribute that marks
/// its signless integers as unsigned.
inline constexpr StringLiteral kUnsignedAttr = "mx.unsigned";

/// Returns the function that a compiled model runs: `@main`, or else the only
/// public one. Reports an error if there is no such function.
FailureOr<func::FuncOp> getEntryFunction(ModuleOp module);

} // namespace mlir::mx

#endif // MX_SUPPORT_SIGNATURE_H
