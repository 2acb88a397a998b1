//===- Builders.cpp - Short ways to build tensor IR -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Builders.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::mx;

/// Returns the tensor that `tensor` overwrites, and so shares its sizes with.
static Value getDestination(Value tensor) {
  auto op = tensor.getDefiningOp<DestinationStyleOpInterface>();
  return op ? op.getTiedOpOperand(cast<OpResult>(tensor))->get() : Value();
}

/// Returns the initial value of a loop-carried tensor that each iteration only
/// overwrites, given its block argument or result.
static Value getInitOfSameSize(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto loop = dyn_cast_or_null<scf::ForOp>(
      argument ? argument.getOwner()->getParentOp() : tensor.getDefiningOp());
  // A loop that is still being built has no terminator.
  if (!loop || !loop.getBody()->mightHaveTerminator() ||
      loop.getYieldedValues().size() != loop.getNumResults())
    return {};
  if (!argument)
    argument = loop.getRegionIterArg(cast<OpResult>(tensor).getResultNumber());
  Value origin = loop.getTiedLoopYieldedValue(argument)->get();
  while (origin && origin != argument)
    origin = getDestination(origin);
  return origin ? loop.getTiedLoopInit(argument)->get() : Value();
}

OpFoldResult mx::getSize(ImplicitLocOpBuilder &b, Value tensor, int64_t dim) {
  while (cast<ShapedType>(tensor.getType()).isDynamicDim(dim)) {
    Operation *op = tensor.getDefiningOp();
    if (Value destination = getDestination(tensor)) {
      tensor = destination;
    } else if (Value init = getInitOfSameSize(tensor)) {
      tensor = init;
    } else if (isa_and_nonnull<tensor::CastOp>(op)) {
      tensor = op->getOperand(0);
    } else if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op)) {
      return getAsOpFoldResult(empty.getDynamicSize(dim));
    } else if (auto expand = dyn_cast_or_null<tensor::ExpandShapeOp>(op)) {
      return expand.getMixedOutputShape()[dim];
    } else if (auto slice = dyn_cast_or_null<tensor::ExtractSliceOp>(op)) {
      llvm::SmallBitVector kept = ~slice.getDroppedDims();
      return slice.getMixedSizes()[*std::next(kept.set_bits_begin(), dim)];
    } else if (auto concat = dyn_cast_or_null<tensor::ConcatOp>(op);
               concat && int64_t(concat.getDim()) != dim) {
      tensor = concat.getInputs().front();
    } else {
      break;
    }
  }
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(dim);
  if (ShapedType::isStatic(size))
    return b.getIndexAttr(size);

  if (auto collapse = tensor.getDefiningOp<tensor::CollapseShapeOp>()) {
    Value product = b.createOrFold<arith::ConstantIndexOp>(1);
    ReassociationIndices group = collapse.getReassociationIndices()[dim];
    for (int64_t source : group)
      product = b.createOrFold<arith::MulIOp>(
          getValueOrCreateConstantIndexOp(
              b, b.getLoc(), getSize(b, collapse.getSrc(), source)),
          product);
    return getAsOpFoldResult(product);
  }

  if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
    OpFoldResult sum = getSize(b, pad.getSource(), dim);
    for (OpFoldResult more :
         {pad.getMixedLowPad()[dim], pad.getMixedHighPad()[dim]})
      if (!isZeroInteger(more))
        sum = getAsOpFoldResult(b.createOrFold<arith::AddIOp>(
            getValueOrCreateConstantIndexOp(b, b.getLoc(), sum),
            getValueOrCreateConstantIndexOp(b, b.getLoc(), more)));
    return sum;
  }

  // Reuse a query that already stands first after the tensor's definition.
  OpBuilder::InsertionGuard guard(b);
  Block::iterator anchor = tensor.getDefiningOp()
                               ? ++tensor.getDefiningOp()->getIterator()
                               : tensor.getParentBlock()->begin();
  Block *block = tensor.getParentBlock();
  for (auto it = anchor;
       it != block->end() && isa<arith::ConstantOp, tensor::DimOp>(*it); ++it) {
    if (block == b.getInsertionBlock() && it == b.getInsertionPoint())
      break;
    auto query = dyn_cast<tensor::DimOp>(*it);
    if (query && query.getSource() == tensor && query.getConstantIndex() == dim)
      return query.getResult();
  }
  b.setInsertionPoint(block, anchor);
  return getAsOpFoldResult(b.createOrFold<tensor::DimOp>(tensor, dim));
}

SmallVector<OpFoldResult> mx::getSizes(ImplicitLocOpBuilder &b, Value tensor) {
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    sizes.push_back(getSize(b, tensor, dim));
  return sizes;
}

Value mx::buildFill(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                    Value scalar) {
  Value empty = tensor::EmptyOp::create(b, sizes, scalar.getType());
  return linalg::FillOp::create(b, scalar, empty).getResult(0);
}

Value mx::buildMap(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                   ValueRange inputs, ArrayRef<AffineMap> maps,
                   ElementFn body) {
  // The body comes first, because it decides the type of the result. It is
  // built in place under a stand-in type, so that folders can see its parent.
  auto empty = tensor::EmptyOp::create(b, sizes, b.getI1Type());
  SmallVector<AffineMap> allMaps(maps);
  allMaps.push_back(b.getMultiDimIdentityMap(sizes.size()));
  auto generic = linalg::GenericOp::create(
      b, empty.getType(), inputs, empty.getResult(), allMaps,
      SmallVector<utils::IteratorType>(sizes.size(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location loc, ValueRange elements) {
        ImplicitLocOpBuilder inner(loc, nested);
        Value result = body(inner, elements.drop_back());
        linalg::YieldOp::create(inner, result);
      });
  Type element = generic.getBody()->getTerminator()->getOperand(0).getType();
  RankedTensorType type = empty.getType().clone(element);
  generic.getBody()->getArguments().back().setType(element);
  empty.getResult().setType(type);
  generic->getResult(0).setType(type);
  return generic.getResult(0);
}

Value mx::buildMap(ImplicitLocOpBuilder &b, ValueRange inputs, ElementFn body) {
  SmallVector<OpFoldResult> sizes = getSizes(b, inputs.front());
  for (auto [dim, size] : llvm::enumerate(sizes))
    for (Value input : inputs)
      if (auto type = cast<ShapedType>(input.getType());
          !type.isDynamicDim(dim))
        size = b.getIndexAttr(type.getDimSize(dim));
  SmallVector<AffineMap> maps(inputs.size(),
                              b.getMultiDimIdentityMap(sizes.size()));
  return buildMap(b, sizes, inputs, maps, body);
}

Value mx::buildGenerate(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                        ElementFn body) {
  return buildMap(b, sizes, {}, {}, [&](ImplicitLocOpBuilder &inner, auto) {
    SmallVector<Value> indexes;
    for (size_t dim : llvm::seq(sizes.size()))
      indexes.push_back(linalg::IndexOp::create(inner, dim));
    return body(inner, indexes);
  });
}

SmallVector<Value> mx::cloneBody(OpBuilder &b, Block &body,
                                 ValueRange arguments) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

Value mx::buildFromBody(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                        Block &body) {
  return buildGenerate(b, sizes, [&](OpBuilder &inner, ValueRange indexes) {
    return cloneBody(inner, body, indexes).front();
  });
}
