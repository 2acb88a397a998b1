//===- Host.h - The host dialect --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HOST_HOST_H
#define MX_DIALECT_HOST_HOST_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "mx/Dialect/Host/HostDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "mx/Dialect/Host/HostTypes.h.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Host/HostOps.h.inc"

namespace mlir::mx::host {

/// The function that the runtime calls.
inline constexpr StringLiteral kMainName = "mxrt_main";

/// On that function: how many slots of the workspace it uses.
inline constexpr StringLiteral kSlotsAttr = "host.slots";

/// The alignment of buffers and constants, in bytes.
inline constexpr int64_t kAlignment = 64;

} // namespace mlir::mx::host

#endif // MX_DIALECT_HOST_HOST_H
