//===- HostOps.cpp - The host dialect -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Host/Host.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mx/Support/Constants.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx::host;

#include "mx/Dialect/Host/HostDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "mx/Dialect/Host/HostTypes.cpp.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Host/HostOps.cpp.inc"

void HostDialect::initialize() {
  addTypes<AddressType>();
  addOperations<
#define GET_OP_LIST
#include "mx/Dialect/Host/HostOps.cpp.inc"
      >();
}

Operation *HostDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult ConstantOp::verify() {
  if (!readConstant(getValue()))
    return emitOpError("needs dense integers or floats of at most 64 bits");
  return success();
}

OpFoldResult SizeOp::fold(FoldAdaptor adaptor) {
  int64_t bytes = getFactor();
  for (Attribute operand : adaptor.getSizes()) {
    auto size = dyn_cast_or_null<IntegerAttr>(operand);
    if (!size)
      return {};
    if (bytes < 0 || size.getInt() < 0 ||
        llvm::MulOverflow(bytes, size.getInt(), bytes))
      bytes = -1;
  }
  return IntegerAttr::get(getType(), bytes);
}

LogicalResult AllocOp::verify() {
  if (!getApart())
    return success();
  auto argument = dyn_cast<BlockArgument>(getApart());
  if (!argument ||
      !isa<LoopLikeOpInterface>(argument.getOwner()->getParentOp()))
    return emitOpError("can only be kept apart from a loop's argument");
  return success();
}

static LogicalResult verifyYields(Operation *op) {
  SmallVector<Type> types;
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.front().back().getOperandTypes());
  if (!llvm::equal(types, op->getResultTypes()))
    return op->emitOpError("must have the results that its regions yield");
  return success();
}

LogicalResult ForkOp::verifyRegions() { return verifyYields(*this); }

LogicalResult SpreadOp::verifyRegions() { return verifyYields(*this); }

OpFoldResult OffsetOp::fold(FoldAdaptor adaptor) {
  return matchPattern(adaptor.getBytes(), m_Zero()) ? getBase() : Value();
}

LogicalResult ViewOp::verify() {
  if (!getType().getLayout().isIdentity())
    return emitOpError("needs a memref of identity layout");
  if (getType().getNumDynamicDims() != getDynamicSizes().size())
    return emitOpError("needs one size for each dynamic dimension");
  return success();
}
