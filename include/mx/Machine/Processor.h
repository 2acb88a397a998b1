//===- Processor.h - The processor to compile for -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_MACHINE_PROCESSOR_H
#define MX_MACHINE_PROCESSOR_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Location.h"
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

  /// Looks up a value of `--target`, such as avx2. No name is the host.
  static llvm::Expected<Processor> lookup(StringRef name);

  /// Looks up names with commas between them, and puts the least capable first.
  static llvm::Expected<SmallVector<Processor, 1>> lookupAll(StringRef names);

  /// Its value of `--target`.
  std::string name = "";

  /// Whether it sums four products of unsigned and signed bytes in a lane.
  bool hasVnni() const;
  /// Whether it can do that only by way of pairs, which saturate in 16 bits.
  bool hasPairedBytes() const;
};

/// On a module: the name of the processor that it is compiled for. Without it,
/// that is the host.
inline constexpr StringLiteral kTargetAttr = "mx.target";

/// Returns the variants that `module` is compiled to, like `getProcessor`.
FailureOr<SmallVector<Processor, 1>> getProcessors(ModuleOp module,
                                                   StringRef override = "");

/// Looks up `name`, and reports a mistake at `loc`.
FailureOr<Processor> lookupProcessor(StringRef name, Location loc);

/// Returns the target of the module that is or holds `op`, unless `override`
/// names another. Reports a mistake.
FailureOr<Processor> getProcessor(Operation *op, StringRef override = "");

} // namespace mlir::mx

#endif // MX_MACHINE_PROCESSOR_H
