//===- OuterProducts.cpp - Products over the rows of both inputs ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OuterProducts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mx/Transforms/Contractions.h"

using namespace mlir;
using namespace mlir::mx;

/// Enough to pay for reading and writing the result once more.
static constexpr int64_t kBlockRows = 256;

bool mx::sumsOuterProducts(linalg::GenericOp op) {
  if (op->getNumResults() != 1 || op.getNumDpsInputs() != 2 ||
      !isContraction(op))
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return llvm::all_of(llvm::seq(2), [&](unsigned input) {
    AffineMap map = maps[input];
    if (!map.isProjectedPermutation() ||
        map.getNumResults() <= op.getNumReductionLoops() ||
        matchPattern(op->getOperand(input), m_Constant()))
      return false;
    unsigned columns = map.getDimPosition(map.getNumResults() - 1);
    return maps[2].isFunctionOfDim(columns) &&
           !maps[1 - input].isFunctionOfDim(columns);
  });
}

void mx::blockOuterProducts(linalg::GenericOp op) {
  if (!sumsOuterProducts(op))
    return;
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  SmallVector<int64_t> sizes = getStaticLoopSizes(op);
  double rows = 1;
  for (unsigned loop : loops)
    rows *= ShapedType::isStatic(sizes[loop]) ? sizes[loop] : INT32_MAX;
  if (rows <= 2 * kBlockRows)
    return;

  // The innermost loops are filled first.
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Range, 4> ranges =
      cast<linalg::LinalgOp>(*op).createLoopRanges(b, b.getLoc());
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value room = arith::ConstantIndexOp::create(b, kBlockRows);
  SmallVector<Value, 4> block(sizes.size(),
                              arith::ConstantIndexOp::create(b, 0));
  for (unsigned loop : llvm::reverse(loops)) {
    Value size = b.createOrFold<arith::MaxSIOp>(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), ranges[loop].size), one);
    Value count = b.createOrFold<arith::CeilDivUIOp>(size, room);
    // A dynamic batch is seldom that large, and a loop costs code.
    if (loop == loops.front() ||
        (ShapedType::isStatic(sizes[loop]) && sizes[loop] > kBlockRows))
      block[loop] = b.createOrFold<arith::CeilDivUIOp>(size, count);
    room = b.createOrFold<arith::CeilDivUIOp>(room, size);
  }

  IRRewriter rewriter(b);
  FailureOr<linalg::TiledLinalgOp> tiled = linalg::tileLinalgOp(
      rewriter, op, linalg::LinalgTilingOptions().setTileSizes(block));
  if (succeeded(tiled))
    rewriter.replaceOp(op, tiled->tensorResults);
}
