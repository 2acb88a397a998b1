//===- Dataflow.cpp - The dataflow dialect --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Dataflow/Dataflow.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

#include "mx/Dialect/Dataflow/DataflowDialect.cpp.inc"

#define GET_OP_CLASSES
#include "mx/Dialect/Dataflow/DataflowOps.cpp.inc"

void DataflowDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "mx/Dialect/Dataflow/DataflowOps.cpp.inc"
      >();
}

Value mx::dataflow::getPassedValue(Value value, Operation *scope) {
  while (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (owner == scope || !isa<OperatorOp, StageOp, SubgraphOp>(owner))
      break;
    value = owner->getOperand(argument.getArgNumber());
  }
  return value;
}

Value mx::dataflow::getOrigin(Value value, bool intoStages) {
  value = getPassedValue(value);
  Operation *op = value.getDefiningOp();
  if (!op || !(isa<SubgraphOp>(op) || (intoStages && isa<StageOp>(op))))
    return value;
  Operation &yield = op->getRegion(0).front().back();
  return getOrigin(yield.getOperand(cast<OpResult>(value).getResultNumber()),
                   intoStages);
}

//===----------------------------------------------------------------------===//
// OperatorOp, StageOp and SubgraphOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyBoundary(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), op->getOperandTypes()))
    return op->emitOpError("needs one argument of the same type per operand");
  if (!llvm::equal(body.back().getOperandTypes(), op->getResultTypes()))
    return op->emitOpError("must yield one value of the same type per result");
  return success();
}

/// Verifies an op whose body is made of `MemberOp`s.
template <typename MemberOp>
static LogicalResult verifyGroupOf(Operation *op) {
  DenseSet<Value> seen;
  for (OpOperand &operand : op->getOpOperands())
    if (!seen.insert(operand.get()).second)
      return op->emitOpError("repeats an earlier value as operand ")
             << operand.getOperandNumber();
  for (Operation &member : op->getRegion(0).front().without_terminator())
    if (!isa<MemberOp>(member))
      return op->emitOpError("may only hold '")
             << MemberOp::getOperationName() << "', but holds '"
             << member.getName() << "'";
  return verifyBoundary(op);
}

LogicalResult OperatorOp::verifyRegions() {
  return getClaimed() ? verifyGroupOf<OperatorOp>(*this)
                      : verifyBoundary(*this);
}

LogicalResult StageOp::verifyRegions() {
  return verifyGroupOf<OperatorOp>(*this);
}

LogicalResult SubgraphOp::verifyRegions() {
  return verifyGroupOf<StageOp>(*this);
}

//===----------------------------------------------------------------------===//
// UnpackOp and PackOp
//===----------------------------------------------------------------------===//

/// Marks the elements of a window. Fails at one that is taken or out of range.
static bool takeWindow(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                       int64_t offset, BitVector &taken) {
  if (sizes.empty()) {
    if (offset < 0 || offset >= taken.size() || taken.test(offset))
      return false;
    taken.set(offset);
    return true;
  }
  return llvm::all_of(llvm::seq(sizes.front()), [&](int64_t index) {
    std::optional<int64_t> start =
        llvm::checkedMulAdd(index, strides.front(), offset);
    return start &&
           takeWindow(sizes.drop_front(), strides.drop_front(), *start, taken);
  });
}

LogicalResult UnpackOp::verify() {
  RankedTensorType whole = getState().getType();
  if (!getLayouts()) {
    if (!llvm::equal(getResultTypes(), ArrayRef<Type>(whole)))
      return emitOpError("without layouts must return the whole state");
    return success();
  }
  if (getLayouts()->size() != getNumResults())
    return emitOpError("needs one layout per piece");
  if (!whole.hasStaticShape() || whole.getNumElements() > INT32_MAX)
    return emitOpError("can only divide a static state of under 2^31 elements");

  BitVector taken(whole.getNumElements());
  for (auto [piece, layout] :
       llvm::zip(getPieces(), getLayouts()->getAsRange<StridedLayoutAttr>())) {
    auto type = cast<RankedTensorType>(piece.getType());
    if (!type.hasStaticShape() || !layout.hasStaticLayout() ||
        type.getElementType() != whole.getElementType() ||
        type.getRank() != std::ssize(layout.getStrides()))
      return emitOpError("has a layout or a state that does not suit ") << type;
    if (!takeWindow(type.getShape(), layout.getStrides(), layout.getOffset(),
                    taken))
      return emitOpError("has a piece that overlaps or leaves the state");
  }
  if (!taken.all())
    return emitOpError("leaves elements of the state in no piece");
  return success();
}

UnpackOp PackOp::getUnpack() {
  for (Operation *user : getPrevious().getUsers())
    if (auto unpack = dyn_cast<UnpackOp>(user))
      return unpack;
  return {};
}

LogicalResult PackOp::verify() {
  UnpackOp unpack = getUnpack();
  if (!unpack)
    return emitOpError("must follow a state that is unpacked");
  // A whole state may come back with other sizes known.
  if (!unpack.getLayouts()) {
    if (!llvm::equal(getPieces().getTypes(), getOperation()->getResultTypes()))
      return emitOpError("without layouts must take the whole state");
    return success();
  }
  if (!llvm::equal(getPieces().getTypes(), unpack.getResultTypes()) ||
      getType() != getPrevious().getType())
    return emitOpError("needs the types that were unpacked");
  return success();
}
