//===- StreamAxis.cpp - An axis over streams ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StreamAxis.h"

#include "Frames.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Remarks.h"
#include "mx/Support/Builders.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

RankedTensorType streaming::getStackedType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return RankedTensorType::Builder(tensor).insertDim(ShapedType::kDynamic, 0);
  return RankedTensorType::get(ShapedType::kDynamic, type);
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

void StreamAxis::bind(ValueRange originals, ValueRange values) {
  for (auto [original, value] : llvm::zip_equal(originals, values)) {
    if (variation.contains(original))
      stacked[original] =
          buildCast(b, value, getStackedType(original.getType()));
    else
      shared.map(original, value);
  }
}

Value StreamAxis::get(Value original) {
  return variation.contains(original) ? getStacked(original)
                                      : shared.lookup(original);
}

SmallVector<OpFoldResult>
StreamAxis::prepend(OpFoldResult first, ArrayRef<OpFoldResult> originals) {
  SmallVector<OpFoldResult> values = {first};
  for (OpFoldResult original : originals)
    values.push_back(isa<Value>(original) ? get(cast<Value>(original))
                                          : original);
  return values;
}

Value StreamAxis::getStacked(Value original) {
  if (Value value = stacked.lookup(original))
    return value;
  auto type = dyn_cast<RankedTensorType>(original.getType());
  if (!type)
    return buildGenerate(b, {count},
                         [&](ImplicitLocOpBuilder &inner, ValueRange at) {
                           OpBuilder::InsertionGuard guard(b);
                           b.restoreInsertionPoint(inner.saveInsertionPoint());
                           IRMapping known;
                           return getInStream(original, at[0], known);
                         });

  // The start of a sum stays a fill or a broadcast, as later passes expect.
  Operation *producer = original.getDefiningOp();
  auto generic = dyn_cast_or_null<linalg::GenericOp>(producer);
  if (isa_and_nonnull<tensor::EmptyOp>(producer) ||
      (generic && generic.getBody()->without_terminator().empty()))
    return widen(producer)->getResult(
        cast<OpResult>(original).getResultNumber());

  Value value = shared.lookup(original);
  SmallVector<OpFoldResult> sizes = getSizes(b, value);
  sizes.insert(sizes.begin(), count);
  return buildCast(
      b,
      buildMap(b, sizes, value,
               b.getMultiDimIdentityMap(sizes.size()).dropResult(0),
               [](ImplicitLocOpBuilder &, ValueRange in) { return in[0]; }),
      getStackedType(type));
}

namespace {
/// The part of a stacked tensor that is one stream's.
struct Row {
  Row(ImplicitLocOpBuilder &b, Value tensor, Value stream)
      : sizes(tensor::getMixedSizes(b, b.getLoc(), tensor)),
        offsets(sizes.size(), b.getIndexAttr(0)),
        strides(sizes.size(), b.getIndexAttr(1)) {
    offsets.front() = stream;
    sizes.front() = b.getIndexAttr(1);
  }

  SmallVector<OpFoldResult> sizes, offsets, strides;
};
} // namespace

Value StreamAxis::getInStream(Value original, Value stream, IRMapping &known) {
  if (!variation.contains(original))
    return shared.lookup(original);
  if (Value value = known.lookupOrNull(original))
    return value;
  auto type = dyn_cast<RankedTensorType>(original.getType());
  Value all = stacked.lookup(original), value;
  if (!all) {
    value = cloneInStream(original.getDefiningOp(), stream, known)
                ->getResult(cast<OpResult>(original).getResultNumber());
  } else if (type) {
    Row row(b, all, stream);
    value = tensor::ExtractSliceOp::create(b, type, all, row.offsets, row.sizes,
                                           row.strides);
  } else {
    value = tensor::ExtractOp::create(b, all, stream);
  }
  known.map(original, value);
  return value;
}

void StreamAxis::localize(Operation *copy, Value stream, IRMapping &known) {
  copy->walk([&](Operation *op) {
    if (isa<tensor::DimOp, tensor::ExtractOp>(op) &&
        variation.contains(op->getOperand(0))) {
      op->setOperand(0, stacked.at(op->getOperand(0)));
      if (isa<tensor::ExtractOp>(op))
        op->insertOperands(1, stream);
      else
        op->setOperand(1, [&] {
          OpBuilder::InsertionGuard guard(b);
          b.setInsertionPoint(op);
          return b.createOrFold<arith::AddIOp>(op->getOperand(1),
                                               buildIndex(b, 1));
        }());
    }
    for (OpOperand &operand : op->getOpOperands())
      if (variation.contains(operand.get()))
        operand.set(getInStream(operand.get(), stream, known));
  });
}

Operation *StreamAxis::cloneInStream(Operation *op, Value stream,
                                     IRMapping &known) {
  // An argument that is mapped already would be left out of the copy.
  op->walk([&](Block *block) {
    for (Value argument : block->getArguments())
      shared.erase(argument);
  });
  Operation *copy = b.clone(*op, shared);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(copy);
  for (Value result : op->getResults())
    if (variation.contains(result))
      shared.erase(result);
  localize(copy, stream, known);
  return copy;
}

//===----------------------------------------------------------------------===//
// Ops that take the axis
//===----------------------------------------------------------------------===//

Operation *StreamAxis::widen(linalg::GenericOp op) {
  SmallVector<Value> inputs, outputs;
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : op->getOpOperands()) {
    bool isInit = op.isDpsInit(&operand);
    AffineMap map = op.getMatchingIndexingMap(&operand).shiftDims(1);
    bool isStacked = isInit || variation.contains(operand.get());
    maps.push_back(isStacked ? map.insertResult(b.getAffineDimExpr(0), 0)
                             : map);
    (isInit ? outputs : inputs)
        .push_back(isStacked ? getStacked(operand.get()) : get(operand.get()));
  }
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators.insert(iterators.begin(), utils::IteratorType::parallel);
  auto wider = linalg::GenericOp::create(b, ValueRange(outputs).getTypes(),
                                         inputs, outputs, maps, iterators);
  wider->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  wider->removeDiscardableAttr(
      linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);

  OpBuilder::InsertionGuard guard(b);
  Block *body = op.getBody();
  b.createBlock(&wider.getRegion(), {}, body->getArgumentTypes(),
                SmallVector<Location>(body->getNumArguments(), op.getLoc()));
  shared.map(body->getArguments(), wider.getBody()->getArguments());
  auto stream = linalg::IndexOp::create(b, 0);
  IRMapping known;
  for (Operation &inner : *body)
    cloneInStream(&inner, stream, known)->walk([&](linalg::IndexOp index) {
      if (index->getParentOfType<linalg::LinalgOp>() == wider)
        index.setDim(index.getDim() + 1);
    });
  if (stream->use_empty())
    stream.erase();
  return wider;
}

Operation *StreamAxis::widen(tensor::PadOp op) {
  Value padding = op.getConstantPaddingValue();
  if (!padding || variation.contains(padding))
    return nullptr;
  padding = shared.contains(padding) && padding.getParentBlock() != op.getBody()
                ? get(padding)
                : b.clone(*padding.getDefiningOp())->getResult(0);
  OpFoldResult zero = b.getIndexAttr(0);
  return tensor::PadOp::create(b, getStackedType(op.getType()),
                               get(op.getSource()),
                               prepend(zero, op.getMixedLowPad()),
                               prepend(zero, op.getMixedHighPad()), padding);
}

/// Returns the groups of a reshape whose longer side has `rank` dimensions.
static SmallVector<ReassociationIndices>
widenGroups(ArrayRef<ReassociationIndices> groups, int64_t rank) {
  if (groups.empty())
    return {llvm::to_vector<2>(llvm::seq(rank + 1))};
  SmallVector<ReassociationIndices> wider = {{0}};
  for (const ReassociationIndices &group : groups)
    for (int64_t &dim : wider.emplace_back(group))
      ++dim;
  return wider;
}

Operation *StreamAxis::widen(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return widen(generic);
  if (op->getNumResults() != 1 ||
      llvm::any_of(op->getOperands(), [&](Value operand) {
        return !isa<TensorType>(operand.getType()) &&
               variation.contains(operand);
      }))
    return nullptr;
  RankedTensorType type = getStackedType(op->getResult(0).getType());
  OpFoldResult zero = b.getIndexAttr(0), one = b.getIndexAttr(1);
  return llvm::TypeSwitch<Operation *, Operation *>(op)
      .Case([&](tensor::PadOp pad) { return widen(pad); })
      .Case([&](tensor::EmptyOp empty) {
        return tensor::EmptyOp::create(b, prepend(count, empty.getMixedSizes()),
                                       type.getElementType());
      })
      .Case([&](tensor::CastOp cast) {
        return tensor::CastOp::create(b, type, get(cast.getSource()));
      })
      .Case([&](tensor::ConcatOp concat) {
        return tensor::ConcatOp::create(
            b, type, concat.getDim() + 1,
            llvm::map_to_vector(concat.getInputs(),
                                [&](Value part) { return getStacked(part); }));
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        return tensor::CollapseShapeOp::create(
            b, type, get(collapse.getSrc()),
            widenGroups(collapse.getReassociationIndices(),
                        collapse.getSrcType().getRank()));
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        return tensor::ExpandShapeOp::create(
            b, type, get(expand.getSrc()),
            widenGroups(expand.getReassociationIndices(), type.getRank() - 1),
            prepend(count, expand.getMixedOutputShape()));
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        return tensor::ExtractSliceOp::create(
            b, type, get(slice.getSource()),
            prepend(zero, slice.getMixedOffsets()),
            prepend(count, slice.getMixedSizes()),
            prepend(one, slice.getMixedStrides()));
      })
      .Case([&](tensor::InsertSliceOp slice) {
        Value part = getStacked(slice.getSource());
        return tensor::InsertSliceOp::create(
            b, part, getStacked(slice.getDest()),
            prepend(zero, slice.getMixedOffsets()),
            prepend(count, slice.getMixedSizes()),
            prepend(one, slice.getMixedStrides()));
      })
      .Default(nullptr);
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

LogicalResult StreamAxis::copyInLockstep(Operation *op) {
  auto getAs = [&](ValueRange originals) {
    SmallVector<Value> values;
    for (auto [original, result] : llvm::zip_equal(originals, op->getResults()))
      values.push_back(variation.contains(result) ? getStacked(original)
                                                  : get(original));
    return values;
  };
  SmallVector<Value> operands;
  auto loop = dyn_cast<scf::ForOp>(op);
  for (Value control :
       op->getOperands().drop_back(loop ? op->getNumResults() : 0))
    operands.push_back(get(control));
  if (loop)
    llvm::append_range(operands, getAs(loop.getInitArgs()));
  auto getType = [&](Value original) {
    return variation.contains(original) ? getStackedType(original.getType())
                                        : original.getType();
  };
  Operation *copy = b.cloneWithoutRegions(*op);
  copy->setOperands(operands);
  for (auto [original, result] :
       llvm::zip_equal(op->getResults(), copy->getResults()))
    result.setType(getType(original));

  for (auto [region, target] :
       llvm::zip_equal(op->getRegions(), copy->getRegions()))
    for (Block &body : region) {
      OpBuilder::InsertionGuard guard(b);
      Block *block = b.createBlock(&target);
      for (BlockArgument argument : body.getArguments())
        block->addArgument(getType(argument), argument.getLoc());
      bind(body.getArguments(), block->getArguments());
      if (failed(copyBlock(body)))
        return failure();
      scf::YieldOp::create(b, getAs(body.getTerminator()->getOperands()));
    }
  bind(op->getResults(), copy->getResults());
  return success();
}

///   scf.for %stream = 0 to %count iter_args(%stack = tensor.empty) {
///     %result = the op, on the rows of %stream
///     scf.yield (tensor.insert_slice %result into %stack[%stream])
///   }
///
/// If a result's size is open, the first stream runs ahead of the loop to tell.
void StreamAxis::copyForEachStream(Operation *op) {
  auto store = [&](Operation *copy, ValueRange stacks, Value stream) {
    SmallVector<Value> next;
    for (auto [result, stack] : llvm::zip_equal(copy->getResults(), stacks)) {
      auto type = dyn_cast<RankedTensorType>(result.getType());
      if (!type) {
        next.push_back(tensor::InsertOp::create(b, result, stack, stream));
        continue;
      }
      Row row(b, stack, stream);
      for (int64_t dim : llvm::seq(type.getRank()))
        if (type.isDynamicDim(dim))
          cf::AssertOp::create(
              b,
              arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                    tensor::DimOp::create(b, result, dim),
                                    cast<Value>(row.sizes[dim + 1])),
              "the streams of one call give results of different sizes");
      next.push_back(tensor::InsertSliceOp::create(
          b, result, stack, row.offsets, row.sizes, row.strides));
    }
    return next;
  };

  bool isOpen = llvm::any_of(op->getResultTypes(), [](Type type) {
    return isa<ShapedType>(type) && !cast<ShapedType>(type).hasStaticShape();
  });
  Value zero = buildIndex(b, 0), one = buildIndex(b, 1);
  IRMapping known;
  Operation *model = isOpen ? cloneInStream(op, zero, known) : op;
  SmallVector<Value> stacks;
  for (Value result : model->getResults()) {
    SmallVector<OpFoldResult> sizes = {count};
    if (isa<TensorType>(result.getType()))
      llvm::append_range(sizes, tensor::getMixedSizes(b, b.getLoc(), result));
    stacks.push_back(
        tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(result)));
  }
  if (isOpen)
    stacks = store(model, stacks, zero);

  auto loop =
      scf::ForOp::create(b, isOpen ? one : zero, count, one, stacks,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  Value stream = loop.getInductionVar();
  known.clear();
  scf::YieldOp::create(b, store(cloneInStream(op, stream, known),
                                loop.getRegionIterArgs(), stream));
  b.setInsertionPointAfter(loop);
  bind(op->getResults(), loop.getResults());
}

/// Returns the operands that give a result its size.
static ValueRange getSizeOperands(Operation *op) {
  return llvm::TypeSwitch<Operation *, ValueRange>(op)
      .Case([](tensor::EmptyOp empty) { return empty.getDynamicSizes(); })
      .Case([](tensor::ExtractSliceOp slice) { return slice.getSizes(); })
      .Case(
          [](tensor::ExpandShapeOp expand) { return expand.getOutputShape(); })
      .Case([](tensor::PadOp pad) { return pad->getOperands().drop_front(); })
      .Default(ValueRange());
}

LogicalResult StreamAxis::copyOp(Operation *op) {
  b.setLoc(op->getLoc());
  if (!variation.reaches(op)) {
    IRMapping known;
    cloneInStream(op, /*stream=*/{}, known);
    return success();
  }
  if (variation.isInLockstep(op))
    return copyInLockstep(op);
  if (llvm::any_of(getSizeOperands(op),
                   [&](Value size) { return variation.contains(size); }))
    return b.emitError(
        "cannot batch streams here: a size depends on the values "
        "of the inputs; if one input decides, fix that with --const");
  if (!op->getNumRegions() && isMemoryEffectFree(op) &&
      llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
    return success();
  if (Operation *wider = widen(op)) {
    bind(op->getResults(), wider->getResults());
    return success();
  }

  if (op->walk([](linalg::GenericOp inner) {
          return inner.getNumReductionLoops() ? WalkResult::interrupt()
                                              : WalkResult::advance();
        }).wasInterrupted())
    remark::failed(op->getLoc(),
                   remark::RemarkOpts::name("alone").category("streams"))
        << remark::reason("its path depends on the values of the inputs, so "
                          "it takes one stream at a time; if one input "
                          "decides, fix that with --const");
  copyForEachStream(op);
  return success();
}

LogicalResult StreamAxis::copyBlock(Block &block) {
  return success(llvm::all_of(block.without_terminator(), [&](Operation &op) {
    return succeeded(copyOp(&op));
  }));
}
