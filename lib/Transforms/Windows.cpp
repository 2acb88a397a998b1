//===- Windows.cpp - What a part of a result reads ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Windows.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Contractions.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;

using Windows = std::optional<SmallVector<Window>>;

static Windows read(linalg::GenericOp op, unsigned dim) {
  AffineMap result = op.getIndexingMapsArray().back();
  if (!op.hasPureTensorSemantics() || !result.isProjectedPermutation())
    return std::nullopt;
  unsigned loop = result.getDimPosition(dim);
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  SmallVector<Window> windows;
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [at, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      if (!index.isFunctionOfDim(loop))
        continue;
      Window window{&operand, unsigned(at)};
      if ((!windows.empty() && windows.back().operand == &operand) ||
          failed(readWindow(index, loop, sizes, window.stride, window.reach)))
        return std::nullopt;
      windows.push_back(window);
    }
  }
  return windows;
}

static Windows read(tensor::PadOp op, unsigned dim) {
  Value scalar = op.getConstantPaddingValue();
  if (!scalar || op->isAncestor(scalar.getParentBlock()->getParentOp()))
    return std::nullopt;
  Window window{&op.getSourceMutable(), dim};
  if (op.getPaddedDims()[dim])
    window.padding = op.getMixedLowPad()[dim];
  return {{window}};
}

static Windows read(tensor::ExtractSliceOp op, unsigned dim) {
  llvm::SmallBitVector kept = ~op.getDroppedDims();
  Window window{&op.getSourceMutable(), *std::next(kept.set_bits_begin(), dim)};
  window.stride = op.getStaticStrides()[window.dim];
  if (OpFoldResult offset = op.getMixedOffsets()[window.dim];
      !isZeroInteger(offset))
    window.offset = offset;
  return window.stride > 0 ? Windows({window}) : std::nullopt;
}

/// Returns the first dimension of `group` that is not 1, and the product of the
/// later ones, which is 0 if one of them is open.
static std::pair<unsigned, int64_t> splitGroup(ShapedType type,
                                               ArrayRef<int64_t> group) {
  while (group.size() > 1 && type.getDimSize(group.front()) == 1)
    group = group.drop_front();
  int64_t inner = 1;
  for (int64_t dim : group.drop_front())
    inner *= std::max<int64_t>(type.getDimSize(dim), 0);
  return {group.front(), inner};
}

static Windows read(tensor::CollapseShapeOp op, unsigned dim) {
  auto [outer, inner] =
      splitGroup(op.getSrcType(), op.getReassociationIndices()[dim]);
  if (!inner)
    return std::nullopt;
  return {{{.operand = &op.getSrcMutable(), .dim = outer, .divisor = inner}}};
}

static Windows read(tensor::ExpandShapeOp op, unsigned dim) {
  for (auto [source, group] : llvm::enumerate(op.getReassociationIndices()))
    if (auto [outer, inner] = splitGroup(op.getResultType(), group);
        outer == dim && inner)
      return {{{&op.getSrcMutable(), unsigned(source), inner, 1, inner - 1}}};
  return std::nullopt;
}

static Windows read(tensor::CastOp op, unsigned dim) {
  if (!op.getSource().getType().hasRank())
    return std::nullopt;
  return {{{&op.getSourceMutable(), dim}}};
}

static Windows read(tensor::ConcatOp op, unsigned dim) {
  if (op.getDim() == dim)
    return std::nullopt;
  return llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &operand) {
    return Window{&operand, dim};
  });
}

static Windows read(tensor::EmptyOp, unsigned) { return SmallVector<Window>(); }

Windows mx::getWindows(Operation *op, unsigned dim) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  return TypeSwitch<Operation *, Windows>(op)
      .Case<linalg::GenericOp, tensor::CastOp, tensor::CollapseShapeOp,
            tensor::ConcatOp, tensor::EmptyOp, tensor::ExpandShapeOp,
            tensor::ExtractSliceOp, tensor::PadOp>(
          [&](auto known) { return read(known, dim); })
      .Default(std::nullopt);
}
