//===- Launcher.h - The host functions that run a kernel --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H
#define MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H

// A call fills a closure, which is an array of words: whether to run backwards;
// whether threads must keep to their rows; the dynamic extents; and for each
// argument of the kernel a scalar, or an address and the dynamic sizes. A
// launcher cuts one thread's part of the work into pieces, and a piece's
// function hands one of them to Halide's code.

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mx/Dialect/Halide/HalideOps.h"

namespace mlir::mx {

inline constexpr int64_t kFlagWords = 2;

int64_t countClosureWords(halide::KernelOp kernel);

/// Builds the address of a word of a closure.
Value buildWordAddress(ImplicitLocOpBuilder &b, Value closure, int64_t word);

/// Builds the `mxrt_task` that follows the kernel's `halide.distribute`.
void buildLauncher(halide::KernelOp kernel, Globals &globals);

/// Builds the function that runs `schedule`, given a closure and then the first
/// index and the count of each var, and lastly the start and the share of any
/// `halide.prefetch_panel`. Returns its name.
StringRef buildPiece(halide::ScheduleOp schedule, Globals &globals);

/// The indexes [first, first + count) of a var or a dimension.
struct Span {
  Value first, count;
};

/// Builds a function that reads a closure and does arithmetic on indexes.
class ClosureReader {
protected:
  explicit ClosureReader(halide::KernelOp kernel)
      : kernel(kernel), vars(kernel.getVars()), b(kernel.getLoc(), kernel) {}

  Value readWord(Type type) {
    return LLVM::LoadOp::create(b, type, buildWordAddress(b, closure, words++));
  }
  Value readSize(int64_t size) {
    return ShapedType::isStatic(size) ? constant(size)
                                      : toIndex(readWord(b.getI64Type()));
  }

  Value constant(int64_t n) { return arith::ConstantIndexOp::create(b, n); }
  Value add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
  Value sub(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
  Value mul(Value x, Value y) { return b.createOrFold<arith::MulIOp>(x, y); }
  Value min(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
  Value max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }
  Value toIndex(Value x) {
    return arith::IndexCastOp::create(b, b.getIndexType(), x);
  }

  halide::KernelOp kernel;
  SmallVector<halide::VarOp> vars;
  ImplicitLocOpBuilder b;
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  Value closure;
  /// How many have been read.
  int64_t words = 0;
  /// What the work covers of each var.
  DenseMap<Value, Span> spans;
};

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_HOSTTOLLVM_LAUNCHER_H
