//===- Placement.h - Deciding where each operator runs ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DATAFLOW_PLACEMENT_H
#define MX_LIB_DATAFLOW_PLACEMENT_H

#include "Annotation.h"

#include "mlir/IR/Remarks.h"

namespace mlir::mx::dataflow {

/// Why each of some operators stays on the host.
using Refusals = DenseMap<Operation *, std::string>;

/// Starts the options of one of the partitioner's remarks.
inline remark::RemarkOpts getRemark(StringRef name) {
  return remark::RemarkOpts::name(name).category("dataflow");
}

/// Encloses the operators of `body` that `device` should run in stages and
/// subgraphs. The others stay in `body`, and are returned with the reasons.
Refusals placeOperators(Block &body, const Weights &weights,
                        const Device &device, const CodeGenerator *generator);

/// Draws the result of `placeOperators` in Graphviz's language.
void printGraph(Block &body, const Refusals &refusals, raw_ostream &os);

} // namespace mlir::mx::dataflow

#endif // MX_LIB_DATAFLOW_PLACEMENT_H
