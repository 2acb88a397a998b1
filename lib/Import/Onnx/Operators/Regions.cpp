//===- Regions.cpp - What If, Loop and the sequence operators share -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Regions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// How long a chain of arithmetic may be hoisted.
static constexpr int kMaxHoistDepth = 128;

Draft::Draft(Node &node)
    : holder(scf::ExecuteRegionOp::create(node, TypeRange())) {
  holder->getRegion(0).emplaceBlock();
}

void Draft::moveInto(Block *block, ValueRange arguments) {
  for (auto [own, argument] :
       llvm::zip_equal(getBlock()->getArguments(), arguments))
    own.replaceAllUsesWith(argument);
  block->getOperations().splice(block->end(), getBlock()->getOperations());
}

bool Draft::hoist(Value value, int depth) {
  if (!value || value.getParentBlock() != getBlock())
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || depth == kMaxHoistDepth || !isScalarArithmetic(op) ||
      !llvm::all_of(op->getOperands(),
                    [&](Value operand) { return hoist(operand, depth + 1); }))
    return false;
  op->moveBefore(holder);
  return true;
}

bool mx::importer::isScalarArithmetic(Operation *op) {
  return isa<arith::ArithDialect>(op->getDialect()) && isPure(op);
}

bool mx::importer::isScalarInteger(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return type.getElementType().isInteger() && type.hasStaticShape() &&
         type.getNumElements() == 1;
}

Value mx::importer::buildStandIn(Node &node, Type type) {
  auto tensor = cast<ShapedType>(type);
  Shape shape;
  for (int64_t size : tensor.getShape())
    shape.push_back(std::max<int64_t>(size, 0));
  return fill(node, shape, 0, tensor.getElementType());
}

Value mx::importer::getPresence(Node &node, const OnnxValue &value) {
  return value.presence ? value.presence
                        : fromElements(node, {}, Expr(true), node.getI1Type());
}
