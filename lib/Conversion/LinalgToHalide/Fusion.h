//===- Fusion.h - The ops that share a kernel -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_LINALGTOHALIDE_FUSION_H
#define MX_LIB_CONVERSION_LINALGTOHALIDE_FUSION_H

#include "Member.h"

namespace mlir::mx {

/// Ops of one block that are computed together, point by point, where the last
/// of them stands.
struct Group {
  /// Each follows those that it reads.
  SmallVector<Member, 0> members;
  /// Of the kernel's vars, outermost first.
  SmallVector<OpFoldResult> sizes;
  /// The members' results that something else reads.
  SetVector<Value> stored;
  /// Why no more ops joined it.
  StringRef ending;

  const Member &getMember(Value result) const {
    return *llvm::find_if(members, [&](const Member &member) {
      return member.op == result.getDefiningOp();
    });
  }
};

/// Returns the groups of the ops in `region`, each after those that it reads.
/// Without `fuse`, each has one member.
SmallVector<Group, 0> formGroups(Region &region, bool fuse);

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_LINALGTOHALIDE_FUSION_H
