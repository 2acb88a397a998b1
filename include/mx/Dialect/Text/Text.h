//===- Text.h - The text dialect --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_TEXT_TEXT_H
#define MX_DIALECT_TEXT_TEXT_H

#include "mx/Dialect/Text/Matrix.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "mx/Dialect/Text/TextDialect.h.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Text/TextOps.h.inc"

#endif // MX_DIALECT_TEXT_TEXT_H
