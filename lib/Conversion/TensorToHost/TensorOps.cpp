//===- TensorOps.cpp - Buffers for ops without control flow ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bufferizer.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mx/Support/Constants.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

/// A slice as runs of adjacent bytes. It is contiguous if it has no loops.
struct Bufferizer::Slice {
  struct Loop {
    Value count, wholeStride, partStride;
  };
  Value offset, runBytes;
  /// Innermost first.
  SmallVector<Loop> loops;
};

Bufferizer::Slice Bufferizer::getSlice(const Buffer &whole,
                                       OffsetSizeAndStrideOpInterface op) {
  SmallVector<Value> offsets = getScalars(op.getMixedOffsets());
  SmallVector<Value> sizes = getScalars(op.getMixedSizes());
  SmallVector<Value> steps = getScalars(op.getMixedStrides());
  Value wholeStride = getIndex(getElementBytes(whole.elementType));
  Value partStride = wholeStride;
  Slice slice{getIndex(0), partStride};
  bool areInnerDimsWhole = true;
  for (size_t dim = sizes.size(); dim--;) {
    Value outerStride = multiply(partStride, sizes[dim]);
    if (areInnerDimsWhole && isOneInteger(steps[dim]))
      slice.runBytes = outerStride;
    else if (!isOneInteger(sizes[dim]))
      slice.loops.push_back(
          {sizes[dim], multiply(wholeStride, steps[dim]), partStride});
    areInnerDimsWhole &=
        isOneInteger(steps[dim]) &&
        isEqualConstantIntOrValue(sizes[dim], whole.sizes[dim]);
    slice.offset = add(slice.offset, multiply(offsets[dim], wholeStride));
    wholeStride = multiply(wholeStride, whole.sizes[dim]);
    partStride = outerStride;
  }
  return slice;
}

void Bufferizer::copySlice(const Slice &slice, Value whole, Value part,
                           bool isInsert) {
  OpBuilder::InsertionGuard guard(b);
  whole = b.createOrFold<host::OffsetOp>(whole, slice.offset);
  for (auto [count, wholeStride, partStride] : llvm::reverse(slice.loops)) {
    auto loop = scf::ForOp::create(b, getIndex(0), count, getIndex(1));
    b.setInsertionPointToStart(loop.getBody());
    Value index = loop.getInductionVar();
    whole = host::OffsetOp::create(b, whole, multiply(index, wholeStride));
    part = host::OffsetOp::create(b, part, multiply(index, partStride));
  }
  host::CopyOp::create(b, slice.runBytes, isInsert ? part : whole,
                       isInsert ? whole : part);
}

void Bufferizer::convertExtractSlice(tensor::ExtractSliceOp op) {
  Buffer whole = buffers.at(op.getSource());
  Buffer part = whole;
  part.sizes.clear();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[dim])
      part.sizes.push_back(getScalar(size));
  if (!whole.address)
    return bind(op, part);

  Slice slice = getSlice(whole, op);
  if (slice.loops.empty()) {
    part.address = b.createOrFold<host::OffsetOp>(whole.address, slice.offset);
    part.isWhole = false;
  } else {
    part = allocate(part);
    copySlice(slice, whole.address, part.address, /*isInsert=*/false);
  }
  bind(op, part);
}

void Bufferizer::convertInsertSlice(tensor::InsertSliceOp op) {
  if (finishedInsertions.contains(op))
    return bind(op, buffers.at(op.getDest()));
  Buffer whole = write(op.getDestMutable());
  if (Value part = buffers.at(op.getSource()).address)
    copySlice(getSlice(whole, op), whole.address, part, /*isInsert=*/true);
  bind(op, whole);
}

/// If `init` is a slice, returns the op that puts `result` back in its place.
static tensor::InsertSliceOp findWriteBack(Value init, Value result) {
  auto slice = init.getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice)
    return {};
  for (Operation *user : result.getUsers()) {
    auto insert = dyn_cast<tensor::InsertSliceOp>(user);
    if (insert && insert->getBlock() == result.getParentBlock() &&
        insert.getDest() == slice.getSource() &&
        insert.isSameAs(slice, isEqualConstantIntOrValue))
      return insert;
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Other tensor ops
//===----------------------------------------------------------------------===//

/// Builds the scalar that a `tensor.extract` or `tensor.dim` gives. `scalars`
/// maps its other operands.
Value Bufferizer::buildQuery(Operation *op, IRMapping &scalars) {
  Value tensor = op->getOperand(0);
  SmallVector<Value> at =
      llvm::map_to_vector(op->getOperands().drop_front(), [&](Value index) {
        return scalars.lookupOrDefault(index);
      });
  const Buffer &buffer = buffers.at(tensor);
  if (isa<tensor::ExtractOp>(op)) {
    if (!buffer.address)
      return arith::ConstantOp::create(b, b.getZeroAttr(buffer.elementType));
    return memref::LoadOp::create(b, buildView(tensor, buffer), at);
  }
  Value size = getIndex(0);
  for (auto [dim, candidate] : llvm::enumerate(buffer.sizes)) {
    Value isAsked = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                  at.front(), getIndex(dim));
    size = b.createOrFold<arith::SelectOp>(isAsked, candidate, size);
  }
  return size;
}

LogicalResult Bufferizer::convertTensorOp(Operation *op) {
  auto bindView = [&](ArrayRef<Value> sizes) {
    Buffer buffer = buffers.at(op->getOperand(0));
    buffer.sizes.assign(sizes);
    bind(op->getResult(0), buffer);
  };
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([&](arith::ConstantOp op) {
        Buffer buffer{.address = host::ConstantOp::create(
                          b, cast<ElementsAttr>(op.getValue()))};
        buffer.storages.insert(readOnly);
        bind(op, buffer);
      })
      .Case([&](tensor::EmptyOp op) {
        bind(op, {.sizes = getScalars(op.getMixedSizes())});
      })
      .Case([&](ub::PoisonOp op) {
        int64_t rank = cast<ShapedType>(op.getType()).getRank();
        bind(op, {.sizes = SmallVector<Value>(rank, getIndex(0))});
      })
      .Case<tensor::DimOp, tensor::ExtractOp>([&](auto op) {
        mapping.map(op.getResult(), buildQuery(op, mapping));
      })
      .Case([&](tensor::InsertOp op) {
        Buffer buffer = write(op.getDestMutable());
        memref::StoreOp::create(b, getScalar(op.getScalar()),
                                buildView(op, buffer),
                                getScalars(getAsOpFoldResult(op.getIndices())));
        bind(op, buffer);
      })
      .Case<tensor::BitcastOp, tensor::CastOp>(
          [&](auto op) { bindView(buffers.at(op.getSource()).sizes); })
      .Case([&](tensor::ExpandShapeOp op) {
        bindView(getScalars(op.getMixedOutputShape()));
      })
      .Case([&](tensor::CollapseShapeOp op) {
        SmallVector<Value> sizes;
        for (const ReassociationIndices &group : op.getReassociationIndices()) {
          Value &size = sizes.emplace_back(getIndex(1));
          for (int64_t dim : group)
            size = multiply(size, buffers.at(op.getSrc()).sizes[dim]);
        }
        bindView(sizes);
      })
      .Case([&](tensor::ExtractSliceOp op) { convertExtractSlice(op); })
      .Case([&](tensor::InsertSliceOp op) { convertInsertSlice(op); })
      .Case([&](arith::SelectOp op) {
        if ((isKnown = !isTensor(op.getCondition())))
          convertSelect(op);
      })
      .Default([&](Operation *) { isKnown = false; });
  if (!isKnown)
    return op->emitOpError("is not supported on tensors in a compiled model");
  return success();
}

//===----------------------------------------------------------------------===//
// Scalar and destination-style ops
//===----------------------------------------------------------------------===//

/// Whether any old element of a destination is read or left as it is.
static bool keepsElements(OpOperand &init) {
  auto op = dyn_cast<linalg::LinalgOp>(init.getOwner());
  return !op || op.payloadUsesValueFromOperand(&init) ||
         !op.getMatchingIndexingMap(&init).isPermutation();
}

LogicalResult Bufferizer::convertComputation(Operation *op) {
  auto structured = dyn_cast<DestinationStyleOpInterface>(op);
  SmallVector<Value> operands;
  SmallVector<std::pair<Value, Buffer>> results;
  for (OpOperand &use : op->getOpOperands()) {
    if (!isTensor(use.get())) {
      operands.push_back(mapping.lookup(use.get()));
      continue;
    }
    if (!structured.isDpsInit(&use)) {
      operands.push_back(buildView(use.get(), read(use.get())));
      continue;
    }
    Value result = structured.getTiedOpResult(&use);
    tensor::InsertSliceOp back = findWriteBack(use.get(), result);
    Buffer buffer =
        write(use, keepsElements(use), back ? &back.getDestMutable() : nullptr);
    if (back && buffer.storages == buffers.at(back.getDest()).storages)
      finishedInsertions.insert(back);
    operands.push_back(buildView(use.get(), buffer));
    results.emplace_back(result, buffer);
  }

  ResultRange scalars = op->getResults().drop_front(results.size());
  OperationState state(op->getLoc(), op->getName(), operands,
                       TypeRange(scalars),
                       op->getDiscardableAttrDictionary().getValue());
  state.propertiesAttr = op->getPropertiesAsAttribute();
  for (Region &region : op->getRegions())
    region.cloneInto(state.addRegion(), mapping);
  Operation *built = b.create(state);
  mapping.map(scalars, built->getResults());

  // A body may look into the tensors around it.
  WalkResult walk = built->walk([&](Operation *inner) {
    if (llvm::any_of(inner->getResults(), isTensor))
      return WalkResult(inner->emitOpError("cannot make a tensor inside ")
                        << op->getName());
    if (llvm::none_of(inner->getOperands(), isTensor))
      return WalkResult::advance();
    if (!isa<tensor::DimOp, tensor::ExtractOp>(inner) ||
        !buffers.contains(inner->getOperand(0)))
      return WalkResult(inner->emitOpError("cannot use a tensor inside ")
                        << op->getName());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(inner);
    IRMapping identity;
    inner->getResult(0).replaceAllUsesWith(buildQuery(inner, identity));
    inner->erase();
    return WalkResult::advance();
  });
  for (auto &[result, buffer] : results)
    bind(result, buffer);
  return failure(walk.wasInterrupted());
}
