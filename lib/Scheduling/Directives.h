//===- Directives.h - What the recipes write schedules with -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SCHEDULING_DIRECTIVES_H
#define MX_LIB_SCHEDULING_DIRECTIVES_H

#include "KernelWork.h"
#include "mlir/IR/Builders.h"

namespace mlir::mx::halide {

/// Loops up to this long are unrolled, where they are innermost.
inline constexpr int64_t kMaxUnroll = 5;

/// The names of loops, innermost first.
using Loops = SmallVector<std::string>;

/// How the host cuts a call into pieces: see `halide.distribute`.
struct Distribution {
  VarOp rows;
  /// The width of the panels of the vector's var, or 0.
  int64_t panel = 0;
  bool sharePanels = false;
};

/// Appends a distribution and schedules to a kernel.
class ScheduleBuilder : public ImplicitLocOpBuilder {
public:
  ScheduleBuilder(const KernelWork &work, Distribution distribution);

  /// Starts the schedule for tiles of `height` rows, with the output's bounds.
  /// Directives then go into it.
  void startSchedule(int64_t height = 1);

  void reorder(Value stage, const Loops &loops);

private:
  const KernelWork &work;
  Distribution distribution;
};

/// Returns the name of a var or an rvar.
std::string getName(Value var);

} // namespace mlir::mx::halide

#endif // MX_LIB_SCHEDULING_DIRECTIVES_H
