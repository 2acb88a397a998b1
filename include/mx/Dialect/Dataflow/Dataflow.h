//===- Dataflow.h - The dataflow dialect ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_DATAFLOW_DATAFLOW_H
#define MX_DIALECT_DATAFLOW_DATAFLOW_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::mx::dataflow {
class CodeGenerator;
} // namespace mlir::mx::dataflow

#include "mx/Dialect/Dataflow/DataflowDialect.h.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Dataflow/DataflowOps.h.inc"

namespace mlir::mx::dataflow {

/// Follows an argument of an operator, a stage or a subgraph outwards, to the
/// value that was passed. It stops at the arguments of `scope`, if given.
Value getPassedValue(Value value, Operation *scope = nullptr);

/// Follows `value` through the boundaries of subgraphs, and of stages too if
/// `intoStages`, to where it is computed.
Value getOrigin(Value value, bool intoStages = false);

} // namespace mlir::mx::dataflow

#endif // MX_DIALECT_DATAFLOW_DATAFLOW_H
