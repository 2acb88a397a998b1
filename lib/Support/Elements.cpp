//===- Elements.cpp - Single elements of tensors --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Elements.h"

#include "ScalarFunctions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::mx;

/// How many producers one element may be followed through, in depth and in all.
static constexpr int64_t kMaxDepth = 96;
static constexpr int64_t kMaxSteps = 2048;
/// A reduction over up to this many elements is unrolled.
static constexpr int64_t kMaxUnrolled = 16;

namespace {

using Indexes = SmallVector<int64_t>;

/// Each `follow` returns null if it cannot see through its op.
class ElementBuilder {
public:
  explicit ElementBuilder(ImplicitLocOpBuilder &b) : b(b) {}

  Value build(Value tensor, ArrayRef<int64_t> indexes);

private:
  Value follow(Value tensor, ArrayRef<int64_t> indexes);
  Value followConcat(tensor::ConcatOp op, Indexes indexes);
  Value followExtractSlice(tensor::ExtractSliceOp op,
                           ArrayRef<int64_t> indexes);
  Value followInsertSlice(tensor::InsertSliceOp op, ArrayRef<int64_t> indexes);
  Value followPad(tensor::PadOp op, Indexes indexes);
  Value followReshape(Operation *op, ArrayRef<int64_t> indexes);
  Value followLinalg(linalg::LinalgOp op, OpResult result,
                     ArrayRef<int64_t> indexes);
  SmallVector<Value> inlineBody(Block &body, ValueRange arguments,
                                ArrayRef<int64_t> point);

  std::optional<Indexes> getShape(Value tensor) {
    return getConstantIntValues(getSizes(b, tensor));
  }
  Value buildConstant(const ConstantData &data, ArrayRef<int64_t> indexes) {
    int64_t position = linearize(indexes, computeStrides(data.type.getShape()));
    return arith::ConstantOp::create(b, data.getElement(position));
  }
  SmallVector<Value> buildIndexes(ArrayRef<int64_t> indexes) {
    return llvm::map_to_vector(indexes, [&](int64_t index) -> Value {
      return arith::ConstantIndexOp::create(b, index);
    });
  }

  ImplicitLocOpBuilder &b;
  std::map<std::pair<void *, Indexes>, Value> elements;
  int64_t depth = 0, steps = 0;
};

} // namespace

static bool isInBounds(ArrayRef<int64_t> indexes, ArrayRef<int64_t> shape) {
  return llvm::all_of_zip(indexes, shape, [](int64_t index, int64_t size) {
    return index >= 0 && (ShapedType::isDynamic(size) || index < size);
  });
}

Value ElementBuilder::build(Value tensor, ArrayRef<int64_t> indexes) {
  Value &element = elements[{tensor.getAsOpaquePointer(), Indexes(indexes)}];
  if (element)
    return element;
  if (depth < kMaxDepth && ++steps <= kMaxSteps && tensor.getDefiningOp() &&
      isInBounds(indexes, cast<ShapedType>(tensor.getType()).getShape())) {
    ++depth;
    element = follow(tensor, indexes);
    --depth;
  }
  if (element)
    return element;
  if (std::optional<ConstantData> data = evaluateConstant(tensor);
      data && isInBounds(indexes, data->type.getShape()))
    return element = buildConstant(*data, indexes);
  return element = tensor::ExtractOp::create(b, tensor, buildIndexes(indexes));
}

Value ElementBuilder::follow(Value tensor, ArrayRef<int64_t> indexes) {
  return TypeSwitch<Operation *, Value>(tensor.getDefiningOp())
      .Case([&](tensor::CastOp op) {
        return op.getSource().getType().hasRank()
                   ? build(op.getSource(), indexes)
                   : Value();
      })
      .Case([&](tensor::SplatOp op) { return op.getInput(); })
      .Case([&](tensor::FromElementsOp op) {
        return op.getElements()[linearize(
            indexes, computeStrides(op.getType().getShape()))];
      })
      .Case([&](tensor::GenerateOp op) {
        return inlineBody(op.getBody().front(), buildIndexes(indexes), {})[0];
      })
      .Case([&](tensor::InsertOp op) {
        std::optional<Indexes> at =
            getConstantIntValues(getAsOpFoldResult(op.getIndices()));
        if (!at)
          return Value();
        return llvm::equal(*at, indexes) ? op.getScalar()
                                         : build(op.getDest(), indexes);
      })
      .Case([&](tensor::ConcatOp op) {
        return followConcat(op, Indexes(indexes));
      })
      .Case([&](tensor::ExtractSliceOp op) {
        return followExtractSlice(op, indexes);
      })
      .Case([&](tensor::InsertSliceOp op) {
        return followInsertSlice(op, indexes);
      })
      .Case([&](tensor::PadOp op) { return followPad(op, Indexes(indexes)); })
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          [&](Operation *op) { return followReshape(op, indexes); })
      .Case([&](linalg::LinalgOp op) {
        return followLinalg(op, cast<OpResult>(tensor), indexes);
      })
      .Default([](Operation *) { return Value(); });
}

Value ElementBuilder::followConcat(tensor::ConcatOp op, Indexes indexes) {
  for (Value input : op.getInputs()) {
    std::optional<int64_t> size =
        getConstantIntValue(getSize(b, input, op.getDim()));
    if (!size)
      break;
    if (indexes[op.getDim()] < *size)
      return build(input, indexes);
    indexes[op.getDim()] -= *size;
  }
  return {};
}

Value ElementBuilder::followExtractSlice(tensor::ExtractSliceOp op,
                                         ArrayRef<int64_t> indexes) {
  std::optional<Indexes> source = getConstantIntValues(op.getMixedOffsets());
  std::optional<Indexes> strides = getConstantIntValues(op.getMixedStrides());
  if (!source || !strides)
    return {};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [dim, index] : llvm::enumerate(*source))
    if (!dropped[dim])
      index += indexes.consume_front() * (*strides)[dim];
  return build(op.getSource(), *source);
}

Value ElementBuilder::followInsertSlice(tensor::InsertSliceOp op,
                                        ArrayRef<int64_t> indexes) {
  std::optional<Indexes> offsets = getConstantIntValues(op.getMixedOffsets());
  std::optional<Indexes> sizes = getConstantIntValues(op.getMixedSizes());
  if (!offsets || !sizes || !op.hasUnitStride())
    return {};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Indexes source;
  for (auto [dim, index, offset, size] :
       llvm::enumerate(indexes, *offsets, *sizes)) {
    if (index < offset || index - offset >= size)
      return build(op.getDest(), indexes);
    if (!dropped[dim])
      source.push_back(index - offset);
  }
  return build(op.getSource(), source);
}

Value ElementBuilder::followPad(tensor::PadOp op, Indexes indexes) {
  std::optional<Indexes> low = getConstantIntValues(op.getMixedLowPad());
  std::optional<Indexes> shape = getShape(op.getSource());
  if (!low || !shape)
    return {};
  Indexes source = indexes;
  for (auto [index, before] : llvm::zip(source, *low))
    index -= before;
  return isInBounds(source, *shape)
             ? build(op.getSource(), source)
             : inlineBody(*op.getBody(), buildIndexes(indexes), {})[0];
}

Value ElementBuilder::followReshape(Operation *op, ArrayRef<int64_t> indexes) {
  std::optional<Indexes> from = getShape(op->getOperand(0));
  std::optional<Indexes> to = getShape(op->getResult(0));
  if (!from || !to || countElements(*from) == 0)
    return {};
  return build(op->getOperand(0),
               delinearize(linearize(indexes, computeStrides(*to)),
                           computeStrides(*from)));
}

Value ElementBuilder::followLinalg(linalg::LinalgOp op, OpResult result,
                                   ArrayRef<int64_t> indexes) {
  // The output's indexes fix the parallel loops. The others are unrolled.
  AffineMap outputMap = op.getIndexingMapMatchingResult(result);
  Indexes first(op.getNumLoops()), ranges = op.getStaticLoopRanges();
  if (!outputMap.isProjectedPermutation() ||
      op.getBlock()->getNumArguments() != op->getNumOperands() ||
      !llvm::all_equal(
          ArrayRef(op.getIndexingMapsArray()).take_back(op.getNumDpsInits())))
    return {};
  for (auto [dim, index] : llvm::enumerate(indexes)) {
    first[outputMap.getDimPosition(dim)] = index;
    ranges[outputMap.getDimPosition(dim)] = 1;
  }
  if (countElements(ranges) > kMaxUnrolled)
    return {};

  SmallVector<Value> outputs;
  for (OpOperand &init : op.getDpsInitsMutable())
    outputs.push_back(op.payloadUsesValueFromOperand(&init) ||
                              countElements(ranges) == 0
                          ? build(init.get(), indexes)
                          : Value());
  (void)forEachIndex(ranges, [&](ArrayRef<int64_t> offsets) {
    Indexes point = first;
    for (auto [index, offset] : llvm::zip(point, offsets))
      index += offset;
    SmallVector<Value> arguments;
    for (OpOperand *input : op.getDpsInputOperands())
      arguments.push_back(
          op.isScalar(input)
              ? input->get()
              : build(input->get(),
                      op.getMatchingIndexingMap(input).compose(point)));
    llvm::append_range(arguments, outputs);
    outputs = inlineBody(*op.getBlock(), arguments, point);
    return success();
  });
  return outputs[result.getResultNumber()];
}

/// Builds `body` at one point of its op's loops, and returns what it yields.
SmallVector<Value> ElementBuilder::inlineBody(Block &body, ValueRange arguments,
                                              ArrayRef<int64_t> point) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  auto lookUp = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  for (Operation &op : body.without_terminator()) {
    if (auto loop = dyn_cast<linalg::IndexOp>(op)) {
      mapping.map(loop.getResult(), buildIndexes(point[loop.getDim()])[0]);
      continue;
    }
    if (auto gather = dyn_cast<tensor::ExtractOp>(op)) {
      if (std::optional<Indexes> at = getConstantIntValues(
              getAsOpFoldResult(lookUp(gather.getIndices())))) {
        mapping.map(gather.getResult(),
                    build(mapping.lookupOrDefault(gather.getTensor()), *at));
        continue;
      }
    }
    Operation *clone = b.clone(op, mapping);
    SmallVector<Value> folded;
    if (succeeded(b.tryFold(clone, folded)) && !folded.empty()) {
      mapping.map(op.getResults(), folded);
      clone->erase();
    }
  }
  return lookUp(body.getTerminator()->getOperands());
}

Value mx::buildElement(ImplicitLocOpBuilder &b, Value tensor,
                       ArrayRef<int64_t> indexes) {
  return ElementBuilder(b).build(tensor, indexes);
}
