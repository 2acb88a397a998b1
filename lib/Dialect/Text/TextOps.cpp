//===- TextOps.cpp - The text dialect -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Text/Text.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::mx::text;

#include "mx/Dialect/Text/TextDialect.cpp.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Text/TextOps.cpp.inc"

void TextDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "mx/Dialect/Text/TextOps.cpp.inc"
      >();
}

FailureOr<Matrix> MixOp::getCoefficients() {
  return parseMatrices(
      llvm::to_vector(getMatrices().getAsValueRange<StringAttr>()),
      [&] { return emitOpError(); });
}

LogicalResult MixOp::verify() {
  FailureOr<Matrix> matrix = getCoefficients();
  if (failed(matrix))
    return failure();
  if (bool(getWindow()) != bool(getNextWindow()))
    return emitOpError("must return a window exactly when it takes one");

  auto hashes = cast<RankedTensorType>(getHashes().getType());
  RankedTensorType features = RankedTensorType::Builder(hashes).insertDim(
      matrix->size(), hashes.getRank());
  if (failed(verifyCompatibleShape(getFeatures().getType(), features)))
    return emitOpError("expects features of type ") << features;
  if (!getWindow())
    return success();

  ArrayRef<int64_t> window = getWindow().getType().getShape();
  if (int64_t slots = matrix->front().size(); window.front() < slots)
    return emitOpError("expects a window of a fixed number of slots, at least ")
           << slots;
  if (window.drop_front() != hashes.getShape().drop_front())
    return emitOpError(
        "expects a window with the batch dimensions of the hashes");
  if (getNextWindow().getType() != getWindow().getType())
    return emitOpError("expects a next window of type ")
           << getWindow().getType();
  return success();
}
