//===- Member.cpp - One op of a kernel ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Member.h"

#include "mlir/Transforms/RegionUtils.h"
#include "mx/Dialect/Halide/Expressions.h"
#include "mx/Support/Builders.h"
#include "mx/Transforms/Contractions.h"

using namespace mlir;
using namespace mlir::mx;

/// Returns the size of a loop, from an operand that is indexed by it alone.
static OpFoldResult getLoopSize(linalg::GenericOp op, unsigned loop) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  AffineExpr index = b.getAffineDimExpr(loop);
  for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
    if (auto dim = op.getMatchingIndexingMap(&operand).getResultPosition(index))
      return getSize(b, operand.get(), *dim);
  llvm_unreachable("linalg verifies that each loop indexes an operand");
}

Member::Member(linalg::GenericOp generic) : op(generic) {
  Builder b(op);
  SmallVector<int64_t> sizes = getStaticLoopSizes(generic);
  SmallVector<AffineExpr> indexes(sizes.size(), b.getAffineConstantExpr(0));
  auto addLoop = [&](unsigned loop, SmallVectorImpl<OpFoldResult> &kind) {
    if (sizes[loop] == 1)
      return;
    indexes[loop] = b.getAffineDimExpr(varSizes.size() + rvarSizes.size());
    kind.push_back(ShapedType::isStatic(sizes[loop])
                       ? b.getIndexAttr(sizes[loop])
                       : getLoopSize(generic, loop));
  };
  for (AffineExpr index : generic.getIndexingMapsArray().back().getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      addLoop(loop.getPosition(), varSizes);
  for (auto [loop, kind] : llvm::enumerate(generic.getIteratorTypesArray()))
    if (kind == utils::IteratorType::reduction)
      addLoop(loop, rvarSizes);
  loops = AffineMap::get(varSizes.size() + rvarSizes.size(), 0, indexes,
                         b.getContext());

  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = generic.getMatchingIndexingMap(&operand);
    View view{operand.get(), simplifyAffineMap(map.compose(loops))};
    view.isSliced = !map.isProjectedPermutation(/*allowZeroInResults=*/true);
    if (generic.isDpsInit(&operand))
      writes.push_back(view);
    reads.push_back(
        {generic.payloadUsesValueFromOperand(&operand) ? view : View()});
  }
}

Member::Member(tensor::InsertSliceOp insert) : op(insert) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<AffineExpr> indexes;
  for (OpFoldResult size : getSizes(b, insert.getSource())) {
    indexes.push_back(isOneInteger(size) ? b.getAffineConstantExpr(0)
                                         : b.getAffineDimExpr(varSizes.size()));
    if (!isOneInteger(size))
      varSizes.push_back(size);
  }
  loops = AffineMap::get(varSizes.size(), 0, indexes, b.getContext());
  reads.push_back({{insert.getSource(), loops}});

  View &write = writes.emplace_back(View{insert.getDest()});
  indexes =
      getSlicedIndexes(insert, insert.getDroppedDims(), indexes, write.symbols);
  write.map = AffineMap::get(varSizes.size(), write.symbols.size(), indexes,
                             b.getContext());
}

bool Member::isSum() const {
  return !rvarSizes.empty() &&
         llvm::all_of(llvm::seq(op->getNumResults()), [&](unsigned result) {
           return getAccumulation(getGeneric(), result);
         });
}

/// Returns whether Halide can address the elements of `type`. In memory an
/// index is wider than in a kernel.
static bool isBufferType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !halide::isScalarType(tensor.getElementType()) ||
      tensor.getElementType().isIndex())
    return false;
  double elements = 1;
  for (int64_t size : tensor.getShape())
    elements *= ShapedType::isStatic(size) ? size : 1;
  return elements > 0 && elements <= INT32_MAX;
}

/// Returns whether each point of the parallel loops has its own element of
/// `init`, and together they cover it.
static bool isCovered(linalg::GenericOp op, OpOperand &init) {
  AffineMap map = op.getMatchingIndexingMap(&init);
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (sizes[loop] != 1 &&
        map.isFunctionOfDim(loop) != (kind == utils::IteratorType::parallel))
      return false;
  for (auto [index, size] : llvm::zip(map.getResults(), op.getShape(&init)))
    if (!isa<AffineDimExpr>(index) && size != 1)
      return false;
  return map.isProjectedPermutation(/*allowZeroInResults=*/true);
}

std::string mx::findObstacle(linalg::GenericOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() == 0)
    return "it does not work on tensors";
  if (!llvm::all_of(op.getDpsInitsMutable(),
                    [&](OpOperand &init) { return isCovered(op, init); }))
    return "its results are scattered";
  if (!llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return llvm::all_of(map.getResults(), [](AffineExpr index) {
          return index.isPureAffine();
        });
      }))
    return "an index is not affine";

  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op.getRegion(), inputs);
  for (Value input : inputs) {
    Type type = input.getType();
    if (isa<ShapedType>(type) ? !isBufferType(type)
                              : !halide::isScalarType(type))
      return "an operand is empty, too large or of a type that Halide lacks";
    auto index = input.getDefiningOp<arith::ConstantIndexOp>();
    if (index && !halide::isExpression(index))
      return "an index needs more than 32 bits";
  }
  for (Operation &inner : op.getBody()->without_terminator())
    if (!isa<linalg::IndexOp, tensor::ExtractOp>(inner) &&
        !halide::isExpression(&inner))
      return ("Halide has no " + inner.getName().getStringRef()).str();
  return "";
}

bool mx::canStore(tensor::InsertSliceOp op) {
  return op.getStrides().empty() && isBufferType(op.getSourceType()) &&
         isBufferType(op.getDestType());
}

bool mx::isPacked(AffineMap map) {
  return llvm::any_of(map.getResults(), [](AffineExpr index) {
    return index.getKind() == AffineExprKind::Mod;
  });
}
