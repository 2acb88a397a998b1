//===- Lengths.cpp - Sizes, as functions of the length --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lengths.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mx/Support/Builders.h"

#include <numeric>

using namespace mlir;
using namespace mlir::mx::streaming;

/// The shortest probe has this many frames, and this many calls, at least.
static constexpr int64_t kLongFrames = 1 << 18, kLongCalls = 64;

/// The indexes that are tried at each end of a range, beyond two chunks.
static constexpr int64_t kExtraSamples = 64;

static std::optional<int64_t> toInteger(Attribute value) {
  auto integer = dyn_cast_or_null<IntegerAttr>(value);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

Lengths::Lengths(ArrayRef<TimedInput> inputs) : inputs(inputs) {
  int64_t chunk = std::ranges::max(inputs, {}, &TimedInput::chunk).chunk;
  int64_t least = std::max(kLongFrames / chunk, kLongCalls);
  calls = {least, least + 1, 8 * least};
}

/// Returns a tensor that must have the shape of `tensor`, or null. The rule for
/// a loop checks that what it carries keeps its shape.
static Value getModel(Value tensor) {
  if (auto argument = dyn_cast<BlockArgument>(tensor)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    return loop ? loop.getTiedLoopInit(argument)->get() : Value();
  }
  Operation *op = tensor.getDefiningOp();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getTiedLoopInit(cast<OpResult>(tensor))->get();
  if (op->hasTrait<OpTrait::SameOperandsAndResultShape>() ||
      op->hasTrait<OpTrait::SameOperandsAndResultType>())
    return op->getOperand(0);
  return {};
}

OpFoldResult Lengths::getSize(Value tensor, int64_t dim) {
  if (OpFoldResult size = sizes.lookup({tensor, dim}))
    return size;
  ImplicitLocOpBuilder b(tensor.getLoc(), tensor.getContext());
  b.setInsertionPointAfterValue(tensor);
  OpFoldResult size = mx::getSize(b, tensor, dim);
  auto value = dyn_cast<Value>(size);
  auto query = value ? value.getDefiningOp<tensor::DimOp>() : nullptr;
  if (query && query.getConstantIndex()) {
    Value source = query.getSource();
    int64_t at = *query.getConstantIndex();
    ReifiedRankedShapedTypeDims shapes;
    Operation *op = source.getDefiningOp();
    b.setInsertionPoint(query);
    if (source != tensor || at != dim) {
      size = getSize(source, at);
    } else if (auto loop = dyn_cast_or_null<scf::ForOp>(op);
               Value model = getModel(source)) {
      size = getSize(model, at);
      // A tensor that grows in a loop has no size that can be told.
      if (loop &&
          getLine(size) !=
              getLine(getSize(loop.getYieldedValues()[cast<OpResult>(source)
                                                          .getResultNumber()],
                              at)))
        size = value;
    } else if (op && succeeded(reifyResultShapes(b, op, shapes))) {
      size = shapes[cast<OpResult>(source).getResultNumber()][at];
    }
  }
  return sizes[{tensor, dim}] = size;
}

std::optional<size_t> Lengths::findInput(Value size) const {
  auto query = size.getDefiningOp<tensor::DimOp>();
  for (auto [position, input] : llvm::enumerate(inputs))
    if (query && query.getSource() == input.argument &&
        query.getConstantIndex() == input.axis)
      return position;
  return std::nullopt;
}

Attribute Lengths::compute(Value scalar, unsigned probe,
                           function_ref<Attribute(Value)> getOperand) {
  Attribute constant;
  if (matchPattern(scalar, m_Constant(&constant)))
    return constant;
  Operation *op = scalar.getDefiningOp();
  if (!op || isa<ShapedType>(scalar.getType()) || op->getNumRegions() ||
      !isMemoryEffectFree(op))
    return {};

  Builder b(op);
  auto resolve = [&](OpFoldResult result) -> Attribute {
    auto value = dyn_cast<Value>(result);
    return !value            ? cast<Attribute>(result)
           : value == scalar ? Attribute()
                             : getOperand(value);
  };
  if (auto query = dyn_cast<tensor::DimOp>(op)) {
    if (std::optional<size_t> input = findInput(scalar))
      return b.getIndexAttr(calls[probe] * inputs[*input].chunk);
    if (!query.getConstantIndex())
      return {};
    OpFoldResult size = getSize(query.getSource(), *query.getConstantIndex());
    auto argument = dyn_cast<BlockArgument>(query.getSource());
    if (isa<Value>(size) && argument &&
        argument.getOwner() == inputs.front().argument.getOwner())
      return b.getIndexAttr(1);
    return resolve(size);
  }

  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(getOperand(operand)))
      return {};
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(operands, results)) || results.empty())
    return {};
  return resolve(results[cast<OpResult>(scalar).getResultNumber()]);
}

Attribute Lengths::evaluate(Value scalar, unsigned probe) {
  if (auto found = known[probe].find(scalar); found != known[probe].end())
    return found->second;
  Attribute value = compute(
      scalar, probe, [&](Value operand) { return evaluate(operand, probe); });
  return known[probe][scalar] = value;
}

std::optional<int64_t> Lengths::evaluate(Value scalar, unsigned probe,
                                         ValueRange variables, int64_t at) {
  Bindings bound;
  for (Value variable : variables)
    bound[variable] = IntegerAttr::get(variable.getType(), at);
  std::function<Attribute(Value)> get = [&](Value value) {
    if (auto found = bound.find(value); found != bound.end())
      return found->second;
    Attribute result = evaluate(value, probe);
    result = result ? result : compute(value, probe, get);
    return bound[value] = result;
  };
  return toInteger(get(scalar));
}

bool Lengths::isSize(Value scalar) {
  return !isa<ShapedType>(scalar.getType()) &&
         llvm::all_of(llvm::seq(kNumProbes),
                      [&](unsigned probe) { return evaluate(scalar, probe); });
}

TypedAttr Lengths::getConstant(Value scalar) {
  Attribute first = evaluate(scalar, 0);
  for (unsigned probe : llvm::seq(kNumProbes))
    if (evaluate(scalar, probe) != first)
      return {};
  return dyn_cast_or_null<TypedAttr>(first);
}

std::optional<Line> Lengths::getLine(OpFoldResult size) {
  auto at = [&](unsigned probe) {
    auto value = dyn_cast<Value>(size);
    return toInteger(value ? evaluate(value, probe) : cast<Attribute>(size));
  };
  if (!at(0) || !at(1) || !at(2))
    return std::nullopt;
  APInt slope = APInt(128, *at(1), true) - *at(0);
  if (!slope.isSignedIntN(32) ||
      slope * (calls[2] - calls[0]) != APInt(128, *at(2), true) - *at(0))
    return std::nullopt;
  return Line{slope.getSExtValue(), *at(0) - slope.getSExtValue() * calls[0]};
}

bool Lengths::holdsAlong(
    Line range, function_ref<bool(unsigned probe, int64_t at)> holds) const {
  for (unsigned probe : llvm::seq(kNumProbes)) {
    int64_t end = range.slope * calls[probe] + range.intercept;
    // Only the first probe's start tells anything about a longer period.
    int64_t samples = kExtraSamples + (probe ? 0 : 2 * range.slope);
    for (int64_t at = 0; at < std::min(samples, end); ++at)
      if (!holds(probe, at) ||
          (at < kExtraSamples && !holds(probe, end - 1 - at)))
        return false;
  }
  return true;
}

std::optional<Reading> Lengths::fitIndex(Value index, ValueRange variables,
                                         Line range, int64_t sourceFrames) {
  int64_t common = std::gcd(sourceFrames, range.slope);
  Reading reading{{}, sourceFrames / common, range.slope / common};
  std::optional<int64_t> first = evaluate(index, 0, variables, 0);
  if (!first || *first < 0)
    return std::nullopt;
  reading.offset = *first;
  // The phase is the least that takes each index of a period far enough.
  for (int64_t at : llvm::seq(reading.divisor))
    reading.phase =
        std::max(reading.phase,
                 (evaluate(index, 0, variables, at).value_or(0) - *first) *
                         reading.divisor -
                     at * reading.stride);
  if (!holdsAlong(range, [&](unsigned probe, int64_t at) {
        return evaluate(index, probe, variables, at) == reading.locate(at);
      }))
    return std::nullopt;
  return reading;
}

int64_t Lengths::findMissingFactor(func::FuncOp function) {
  SmallVector<Operation *> divisions;
  function.walk([&](Operation *op) {
    if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::DivSIOp,
            arith::DivUIOp, arith::FloorDivSIOp, arith::RemSIOp,
            arith::RemUIOp>(op))
      divisions.push_back(op);
  });
  for (Operation *op : divisions) {
    std::optional<Line> dividend = getLine(op->getOperand(0));
    std::optional<Line> divisor = getLine(op->getOperand(1));
    if (!dividend || !divisor || divisor->slope || !divisor->intercept)
      continue;
    if (dividend->slope % divisor->intercept)
      return std::abs(divisor->intercept) /
             std::gcd(dividend->slope, divisor->intercept);
  }
  return 1;
}
