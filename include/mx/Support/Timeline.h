//===- Timeline.h - Positions of ops in a function --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_TIMELINE_H
#define MX_SUPPORT_TIMELINE_H

#include "mlir/IR/Operation.h"

namespace mlir::mx {

/// Numbers ops in program order, so that lifetimes are intervals. The inside of
/// an op that is not control flow, such as a linalg body, has the op's number.
class Timeline {
public:
  explicit Timeline(Region &region) { number(region); }

  int64_t getStart(Operation *op) const { return spans.at(op).first; }
  int64_t getEnd(Operation *op) const { return spans.at(op).second; }

  /// Returns the op until whose end `use` needs its value: the outermost loop
  /// around the user that the value comes from outside of, or else the user.
  static Operation *getHolder(OpOperand &use);

  /// Returns the last position at which `use` needs its value.
  int64_t getEnd(OpOperand &use) const;

private:
  void number(Region &region);

  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  int64_t next = 0;
};

} // namespace mlir::mx

#endif // MX_SUPPORT_TIMELINE_H
