//===- Convolution.cpp - The roles of a window's loops --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Signature.h"
#include "mx/Transforms/Contractions.h"

using namespace mlir;
using namespace mlir::mx;

std::optional<unsigned> mx::findDim(AffineMap map, unsigned loop) {
  return map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
}

std::optional<Convolution> Convolution::match(linalg::GenericOp op) {
  if (!isContraction(op) || op->getNumOperands() != 3)
    return std::nullopt;
  Convolution found{op.getDpsInputOperand(0), op.getDpsInputOperand(1)};
  auto isWindowed = [&](OpOperand *input) {
    return llvm::any_of(op.getMatchingIndexingMap(input).getResults(),
                        llvm::IsaPred<AffineBinaryOpExpr>);
  };
  if (!isWindowed(found.image))
    std::swap(found.image, found.filter);
  AffineMap image = op.getMatchingIndexingMap(found.image);
  AffineMap filter = op.getMatchingIndexingMap(found.filter);
  if (!isWindowed(found.image) || !filter.isProjectedPermutation() ||
      !ShapedType::isStaticShape(op.getShape(found.filter)))
    return std::nullopt;

  std::optional<unsigned> channels;
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    if (kind == utils::IteratorType::reduction) {
      if (findDim(image, loop) && findDim(filter, loop))
        found.inputs = loop;
    } else if (!filter.isFunctionOfDim(loop)) {
      found.positions *= estimateLength(sizes[loop]);
    } else if (image.isFunctionOfDim(loop)) {
      found.outputs.push_back(loop);
    } else if (!channels) {
      // Any later ones are the phases of a transposed convolution.
      channels = loop;
    }
  }
  if (channels) {
    found.outputs.push_back(*channels);
    found.channels = sizes[*channels];
  }

  return found;
}

SmallVector<Operation *> mx::getOpsOutsideLoops(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<func::FuncOp, scf::IfOp>(op) || op->hasAttr(kStripsAttr)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
  return ops;
}

bool mx::hasResidentState(func::FuncOp function) {
  return llvm::any_of(
      llvm::enumerate(function.getArgumentTypes()), [&](auto argument) {
        return function.getArgAttr(argument.index(), kStateAttr) &&
               !getElementTypeOrSelf(argument.value()).isInteger();
      });
}

bool mx::returnsState(func::FuncOp function) {
  return function.getNumArguments() > 1 && function.getNumResults() > 1 &&
         llvm::any_of(function.getResultTypes(), [&](Type type) {
           auto tensor = dyn_cast<RankedTensorType>(type);
           return tensor && tensor.getRank() > 1 &&
                  llvm::is_contained(function.getArgumentTypes().drop_front(),
                                     type);
         });
}
