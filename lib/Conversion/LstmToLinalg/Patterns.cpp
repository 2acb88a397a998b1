//===- Patterns.cpp - Checks, and the loop over time ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Step.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::lstm;

namespace {
/// The one value that stands for each axis.
struct AxisSizes {
  OpFoldResult &operator[](Axis axis) { return sizes[size_t(axis)]; }
  OpFoldResult sizes[kNumAxes];
};
} // namespace

static Value materialize(ImplicitLocOpBuilder &b, OpFoldResult size) {
  return getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
}

static Value buildZero(ImplicitLocOpBuilder &b, Type type) {
  return arith::ConstantOp::create(b, b.getZeroAttr(type));
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

static void require(ImplicitLocOpBuilder &b, RecurrentOp op, Value condition,
                    const Twine &problem) {
  std::string place = op.getLayer().name.str();
  if (auto name = op.getLoc()->findInstanceOf<NameLoc>())
    place += " '" + name.getName().str() + "'";
  cf::AssertOp::create(b, condition, (place + ": " + problem).str());
}

/// Takes each size from the first operand that has it, or statically from any.
static AxisSizes chooseSizes(ImplicitLocOpBuilder &b, RecurrentOp op) {
  AxisSizes sizes;
  SmallVector<ShapedOperand> operands = op.getShapedOperands();
  for (const ShapedOperand &operand : operands)
    for (auto [extent, size] :
         llvm::zip_equal(operand.shape,
                         cast<ShapedType>(operand.value.getType()).getShape()))
      if (ShapedType::isStatic(size))
        sizes[extent.axis] = b.getIndexAttr(size / extent.factor);
  for (const ShapedOperand &operand : operands)
    for (auto [dim, extent] : llvm::enumerate(operand.shape))
      if (!sizes[extent.axis] && extent.factor == 1)
        sizes[extent.axis] = getSize(b, operand.value, dim);
  return sizes;
}

/// Checks an operand against `sizes`, and returns it with those very sizes, so
/// that later passes need not prove them equal.
static Value conform(ImplicitLocOpBuilder &b, RecurrentOp op,
                     const ShapedOperand &operand, AxisSizes &sizes) {
  SmallVector<OpFoldResult> shape = getSizes(b, operand.value);
  bool changed = false;
  for (auto [dim, extent] : llvm::enumerate(operand.shape)) {
    OpFoldResult expected = sizes[extent.axis];
    if (std::optional<int64_t> size = getConstantIntValue(expected))
      expected = b.getIndexAttr(*size * extent.factor);
    else if (extent.factor != 1)
      expected = b.createOrFold<arith::MulIOp>(
          cast<Value>(expected),
          arith::ConstantIndexOp::create(b, extent.factor));
    if (isEqualConstantIntOrValue(shape[dim], expected))
      continue;
    Value actual = materialize(b, shape[dim]);
    require(b, op,
            arith::CmpIOp::create(b, arith::CmpIPredicate::eq, actual,
                                  materialize(b, expected)),
            "dimension " + Twine(dim) + " of the " + operand.name +
                " does not match the other operands");
    shape[dim] = expected;
    changed = true;
  }
  if (!changed)
    return operand.value;
  return tensor::ExtractSliceOp::create(
      b, operand.value,
      SmallVector<OpFoldResult>(shape.size(), b.getIndexAttr(0)), shape,
      SmallVector<OpFoldResult>(shape.size(), b.getIndexAttr(1)));
}

static void checkLengths(ImplicitLocOpBuilder &b, RecurrentOp op,
                         AxisSizes &sizes) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value steps = materialize(b, sizes[Axis::Steps]);
  auto loop =
      scf::ForOp::create(b, zero, materialize(b, sizes[Axis::Rows]), one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Value length = arith::IndexCastOp::create(
      b, b.getIndexType(),
      tensor::ExtractOp::create(b, op.getLengths(), loop.getInductionVar()));
  // Read as unsigned, a negative length is too long.
  require(b, op,
          arith::CmpIOp::create(b, arith::CmpIPredicate::ule, length, steps),
          "a sequence length is negative or above the number of steps");
}

//===----------------------------------------------------------------------===//
// The loop
//===----------------------------------------------------------------------===//

/// Takes from `taken` the rows that are longer than `time`, and the other rows
/// from `otherwise`, or zeros if that is null.
static Value selectRows(ImplicitLocOpBuilder &b, Value lengths, Value time,
                        Value taken, Value otherwise) {
  AffineMap identity = b.getMultiDimIdentityMap(2);
  SmallVector<Value> inputs = {lengths, taken};
  if (otherwise)
    inputs.push_back(otherwise);
  SmallVector<AffineMap> maps(inputs.size(), identity);
  maps[0] = identity.getMajorSubMap(1);
  Value bound =
      arith::IndexCastOp::create(b, getElementTypeOrSelf(lengths), time);
  return buildMap(b, getSizes(b, taken), inputs, maps,
                  [&](ImplicitLocOpBuilder &inner, ValueRange in) {
                    Value isLonger = arith::CmpIOp::create(
                        inner, arith::CmpIPredicate::sgt, in[0], bound);
                    return arith::SelectOp::create(
                        inner, isLonger, in[1],
                        otherwise ? in[2] : buildZero(inner, in[1].getType()));
                  });
}

/// Returns the output, and then the last state.
///
///   scf.for %t = 0 to T iter_args(%y = tensor.empty, %h, %c) {
///     %xt = tensor.extract_slice %x[%t]
///     %h1, %c1 = one step
///     scf.yield (tensor.insert_slice %h1 into %y[%t]), %h1, %c1
///   }
static SmallVector<Value> buildLoop(ImplicitLocOpBuilder &b, RecurrentOp op,
                                    AxisSizes &sizes, StepBuilder &step,
                                    ValueRange state) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value steps = materialize(b, sizes[Axis::Steps]);
  Value last =
      op.getReverse() ? b.createOrFold<arith::SubIOp>(steps, one) : Value();
  SmallVector<Value> inits = {tensor::EmptyOp::create(
      b, ArrayRef{sizes[Axis::Steps], sizes[Axis::Rows], sizes[Axis::Units]},
      getElementTypeOrSelf(op.getInput()))};
  llvm::append_range(inits, state);
  auto loop = scf::ForOp::create(b, zero, steps, one, inits);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Value time = loop.getInductionVar();
  if (op.getReverse())
    time = arith::SubIOp::create(b, last, time);
  OpFoldResult unit = b.getIndexAttr(1), origin = b.getIndexAttr(0);
  OpFoldResult offsets[] = {time, origin, origin};
  OpFoldResult strides[] = {unit, unit, unit};

  auto input = cast<RankedTensorType>(op.getInput().getType());
  Value x = tensor::ExtractSliceOp::create(
      b, input.clone(input.getShape().drop_front()), op.getInput(), offsets,
      ArrayRef{unit, sizes[Axis::Rows], sizes[Axis::Inputs]}, strides);
  ValueRange previous = loop.getRegionIterArgs().drop_front();
  SmallVector<Value> next = step.build(x, previous);
  Value output = next.front();
  if (Value lengths = op.getLengths()) {
    output = selectRows(b, lengths, time, output, {});
    for (auto [value, old] : llvm::zip_equal(next, previous))
      value = selectRows(b, lengths, time, value, old);
  }
  next.insert(next.begin(),
              tensor::InsertSliceOp::create(
                  b, output, loop.getRegionIterArg(0), offsets,
                  ArrayRef{unit, sizes[Axis::Rows], sizes[Axis::Units]},
                  strides));
  scf::YieldOp::create(b, next);
  return loop.getResults();
}

/// Clears the rows of `state` whose length is 0, unless there are no steps.
static Value clearEmptyRows(ImplicitLocOpBuilder &b, Value lengths, Value steps,
                            Value state) {
  // min(T - 1, 0) is below every length if T is 0.
  Value last =
      arith::SubIOp::create(b, steps, arith::ConstantIndexOp::create(b, 1));
  Value time =
      arith::MinSIOp::create(b, last, arith::ConstantIndexOp::create(b, 0));
  return selectRows(b, lengths, time, state, {});
}

namespace {
/// Each instance matches one kind of op. The conversion driver would put a
/// pattern on the interface before one on an op, whatever their benefits.
struct LowerRecurrentOp final : RewritePattern {
  LowerRecurrentOp(RegisteredOperationName name)
      : RewritePattern(name.getStringRef(), /*benefit=*/1, name.getContext()) {}

  LogicalResult matchAndRewrite(Operation *root,
                                PatternRewriter &rewriter) const override {
    auto op = cast<RecurrentOp>(root);
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    AxisSizes sizes = chooseSizes(b, op);
    IRMapping conformed;
    for (const ShapedOperand &operand : op.getShapedOperands())
      conformed.map(operand.value, conform(b, op, operand, sizes));
    rewriter.modifyOpInPlace(op, [&] {
      for (OpOperand &operand : op->getOpOperands())
        operand.set(conformed.lookup(operand.get()));
    });
    if (op.getLengths())
      checkLengths(b, op, sizes);

    SmallVector<Value> given = {op.getHidden(), op.getCell()};
    given.truncate(op.getLayer().numStates);
    SmallVector<Value> state = given;
    for (Value &value : state)
      if (!value)
        value = buildFill(b, {sizes[Axis::Rows], sizes[Axis::Units]},
                          buildZero(b, getElementTypeOrSelf(op.getInput())));

    StepBuilder step(b, op, sizes[Axis::Rows], sizes[Axis::Units]);
    SmallVector<Value> results = op.isSequence()
                                     ? buildLoop(b, op, sizes, step, state)
                                     : step.build(op.getInput(), state);
    if (op.getLengths())
      for (auto [last, first] :
           llvm::zip_equal(llvm::drop_begin(results), given))
        if (first)
          last = clearEmptyRows(b, op.getLengths(),
                                materialize(b, sizes[Axis::Steps]), last);

    for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
      result = b.createOrFold<tensor::CastOp>(type, result);
    rewriter.replaceOp(op, results);
    return success();
  }
};
} // namespace

void mx::populateLstmToLinalg(ConversionTarget &target,
                              RewritePatternSet &patterns) {
  target.addIllegalDialect<LstmDialect>();
  for (RegisteredOperationName name :
       patterns.getContext()->getRegisteredOperations())
    if (name.hasInterface<RecurrentOp>()) {
      // These come first, but after any pattern that overrides the lowering.
      name.getCanonicalizationPatterns(patterns, patterns.getContext());
      patterns.add<LowerRecurrentOp>(name);
    }
}
