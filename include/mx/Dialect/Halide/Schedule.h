//===- Schedule.h - A former name -------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HALIDE_SCHEDULE_H
#define MX_DIALECT_HALIDE_SCHEDULE_H

#include "mx/Scheduling/Schedule.h" // IWYU pragma: export

#include "mx/Machine/CostModel.h"

namespace mlir::mx::halide {
using mx::kFlopsPerThread; // NOLINT(misc-unused-using-decls)
using mx::kLineBytes;      // NOLINT(misc-unused-using-decls)
} // namespace mlir::mx::halide

#endif // MX_DIALECT_HALIDE_SCHEDULE_H
