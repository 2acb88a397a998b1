//===- Processor.h - The processor to compile for -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_PROCESSOR_H
#define MX_TARGET_PROCESSOR_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::mx {

/// What schedules and code generators need to know about a processor.
struct Processor {
  /// LLVM's target triple and the processor to tune for.
  std::string triple;
  std::string tuning;
  /// The instruction sets that code may use, by LLVM's names. A library checks
  /// for them before it runs.
  std::vector<std::string> features;
  /// The same machine, as Halide names it.
  std::string halideTarget;

  int64_t vectorBytes;
  int64_t vectorRegisters;
  /// The data caches of one core.
  int64_t l1Bytes;
  int64_t l2Bytes;

  /// Looks up a value of `--target`, such as host or avx2.
  static llvm::Expected<Processor> lookup(StringRef name);
};

} // namespace mlir::mx

#endif // MX_TARGET_PROCESSOR_H
