//===- SameBody.h - Blocks as keys ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_SUPPORT_SAMEBODY_H
#define MX_SUPPORT_SAMEBODY_H

#include "mlir/IR/Operation.h"

namespace mlir::mx {

/// Compares the bodies of functions or kernels by what they compute.
struct SameBody : DenseMapInfo<Block *> {
  static unsigned getHashValue(Block *body) {
    llvm::hash_code hash = 0;
    body->walk([&](Operation *op) {
      hash = llvm::hash_combine(hash,
                                OperationEquivalence::computeHash(
                                    op, OperationEquivalence::ignoreHashValue,
                                    OperationEquivalence::ignoreHashValue,
                                    OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }
  static bool isEqual(Block *lhs, Block *rhs) {
    for (Block *special : {getEmptyKey(), getTombstoneKey()})
      if (lhs == special || rhs == special)
        return lhs == rhs;
    return OperationEquivalence::isRegionEquivalentTo(
        lhs->getParent(), rhs->getParent(),
        OperationEquivalence::IgnoreLocations);
  }
};

} // namespace mlir::mx

#endif // MX_SUPPORT_SAMEBODY_H
