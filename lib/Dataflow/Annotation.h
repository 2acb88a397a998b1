//===- Annotation.h - What a device supports --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DATAFLOW_ANNOTATION_H
#define MX_LIB_DATAFLOW_ANNOTATION_H

#include "Grouping.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "mx/Dataflow/CodeGenerator.h"
#include "mx/Dataflow/Device.h"

namespace mlir::mx::dataflow {

/// Returns why the device cannot run `op`, by its file and its generator, or
/// nothing if it can. The generator may be null.
std::optional<std::string> findRefusal(OperatorOp op, const Weights &weights,
                                       const Device &device,
                                       const CodeGenerator *generator);

/// Adds the patterns of a PDLL or PDL file, which may call `Claim`.
LogicalResult loadClaimPatterns(StringRef path, RewritePatternSet &patterns);

/// Offers each operator of `body` to `patterns` once. The last goes first, so
/// that a pattern beats one that matches only its beginning.
void applyClaimPatterns(Block &body, const FrozenRewritePatternSet &patterns);

} // namespace mlir::mx::dataflow

#endif // MX_LIB_DATAFLOW_ANNOTATION_H
