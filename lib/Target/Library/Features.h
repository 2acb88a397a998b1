//===- Features.h - How a library checks its processor ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_LIBRARY_FEATURES_H
#define MX_LIB_TARGET_LIBRARY_FEATURES_H

#include "mx/Machine/Processor.h"
#include "mx/Runtime/Program.h"

namespace mlir::mx {

using FeatureWords = std::array<uint64_t, mxrt::FeatureWordCount>;

/// Returns the bits by which a processor shows that it has all of `processor`'s
/// instruction sets. One that cannot be checked is an error.
llvm::Expected<FeatureWords> getFeatureWords(const Processor &processor);

} // namespace mlir::mx

#endif // MX_LIB_TARGET_LIBRARY_FEATURES_H
