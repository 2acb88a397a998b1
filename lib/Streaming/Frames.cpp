//===- Frames.cpp - Tensors along their time axis -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frames.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "mx/Support/Views.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

Value Interval::contains(ImplicitLocOpBuilder &b, Value position) const {
  Value result;
  for (auto [bound, predicate] : {std::pair(begin, arith::CmpIPredicate::sge),
                                  {end, arith::CmpIPredicate::slt}}) {
    if (!bound)
      continue;
    Value test = arith::CmpIOp::create(b, predicate, position, bound);
    result = result ? arith::AndIOp::create(b, result, test) : test;
  }
  return result;
}

Value streaming::buildIndex(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

Value streaming::buildClamp(ImplicitLocOpBuilder &b, Value index, int64_t low,
                            int64_t high) {
  Value raised = arith::MaxSIOp::create(b, index, buildIndex(b, low));
  return arith::MinSIOp::create(b, raised, buildIndex(b, high));
}

Value streaming::buildCast(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  return tensor.getType() == type
             ? tensor
             : b.createOrFold<tensor::CastOp>(type, tensor);
}

RankedTensorType streaming::withFrames(Value tensor, TimeAxis axis,
                                       int64_t count) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[axis.dim] = axis.outer * count;
  return type.clone(shape);
}

static int64_t countFrames(Value tensor, TimeAxis axis) {
  return cast<ShapedType>(tensor.getType()).getDimSize(axis.dim) / axis.outer;
}

/// Applies `edit` to tensors in which the frames have a dimension of their own.
static Value
editFrames(ImplicitLocOpBuilder &b, SmallVector<Value> tensors, TimeAxis axis,
           function_ref<Value(ValueRange tensors, unsigned dim)> edit) {
  if (axis.outer == 1)
    return edit(tensors, axis.dim);
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim :
       llvm::seq(cast<ShapedType>(tensors.front().getType()).getRank()))
    groups.push_back({dim + (dim > axis.dim)});
  groups[axis.dim].push_back(axis.dim + 1);
  for (Value &tensor : tensors) {
    RankedTensorType type =
        RankedTensorType::Builder(
            withFrames(tensor, {axis.dim}, countFrames(tensor, axis)))
            .insertDim(axis.outer, axis.dim);
    tensor = tensor::ExpandShapeOp::create(b, type, tensor, groups);
  }
  return tensor::CollapseShapeOp::create(b, edit(tensors, axis.dim + 1),
                                         groups);
}

Value streaming::sliceFrames(ImplicitLocOpBuilder &b, Value tensor,
                             TimeAxis axis, Span span) {
  if (span.count == countFrames(tensor, axis))
    return tensor;
  return editFrames(b, {tensor}, axis, [&](ValueRange tensors, unsigned dim) {
    return buildSlice(b, tensors.front(), dim, b.getIndexAttr(span.first),
                      b.getIndexAttr(span.count));
  });
}

Value streaming::joinFrames(ImplicitLocOpBuilder &b, Value early, Value late,
                            TimeAxis axis) {
  return editFrames(b, {early, late}, axis,
                    [&](ValueRange tensors, unsigned dim) -> Value {
                      return tensor::ConcatOp::create(b, dim, tensors);
                    });
}

Value streaming::buildPosition(ImplicitLocOpBuilder &b, TimeAxis loop,
                               int64_t count) {
  Value index = linalg::IndexOp::create(b, loop.dim);
  return loop.outer == 1
             ? index
             : arith::RemSIOp::create(b, index, buildIndex(b, count));
}

Value streaming::buildLocalIndex(ImplicitLocOpBuilder &b,
                                 const Reading &reading, Span span,
                                 Value position) {
  int64_t phase =
      llvm::mod(span.first * reading.stride + reading.phase, reading.divisor);
  Value index =
      b.createOrFold<arith::MulIOp>(position, buildIndex(b, reading.stride));
  index = b.createOrFold<arith::AddIOp>(index, buildIndex(b, phase));
  return b.createOrFold<arith::DivSIOp>(index, buildIndex(b, reading.divisor));
}

Value streaming::maskFrames(ImplicitLocOpBuilder &b, Value tensor,
                            TimeAxis axis, Interval kept, Value scalar) {
  if (!kept.begin && !kept.end)
    return tensor;
  return buildMap(b, tensor, [&](ImplicitLocOpBuilder &inner, ValueRange in) {
    Value position = buildPosition(inner, axis, countFrames(tensor, axis));
    return arith::SelectOp::create(inner, kept.contains(inner, position), in[0],
                                   scalar);
  });
}

bool streaming::isAllZero(Value value) {
  while (Value source = getViewSource(value))
    value = source;
  if (!isa<ShapedType>(value.getType()))
    return matchPattern(value, m_Zero()) ||
           matchPattern(value, m_PosZeroFloat());
  std::optional<ConstantData> data = evaluateConstant(value);
  return data && llvm::all_of(data->bytes, std::logical_not());
}
