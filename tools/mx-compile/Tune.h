//===- Tune.h - Chooses schedules by timing them ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TOOLS_MX_COMPILE_TUNE_H
#define MX_TOOLS_MX_COMPILE_TUNE_H

#include "mx/Driver/Tool.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::mx {

/// Tries other values of each scheduling flag that the user did not give, for
/// about `seconds`, and leaves the fastest in the invocation's options. Returns
/// them as the text of a response file.
FailureOr<std::string> tune(Invocation &invocation, llvm::MemoryBufferRef model,
                            double seconds);

} // namespace mlir::mx

#endif // MX_TOOLS_MX_COMPILE_TUNE_H
