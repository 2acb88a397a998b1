//===- Levels.cpp - Tensors that a file has quantised ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Levels.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Views.h"

using namespace mlir;
using namespace mlir::mx;

// Rearrangements

/// Returns the tensor that one op rearranges or pads with zeros, or null.
static Value getRearranged(Value tensor) {
  if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
    Value scalar = pad.getConstantPaddingValue();
    return scalar && (matchPattern(scalar, m_Zero()) ||
                      matchPattern(scalar, m_AnyZeroFloat()))
               ? pad.getSource()
               : Value();
  }
  Value source = getViewSource(tensor);
  if (auto copy = tensor.getDefiningOp<linalg::GenericOp>();
      copy && (copy->getNumOperands() != 2 ||
               !copy.getIndexingMapsArray().back().isIdentity()))
    return {};
  return source && isa<RankedTensorType>(source.getType()) &&
                 source == tensor.getDefiningOp()->getOperand(0)
             ? source
             : Value();
}

Value mx::skipRearrangements(Value tensor) {
  while (Value source = getRearranged(tensor))
    tensor = source;
  return tensor;
}

static Value copyElement(ImplicitLocOpBuilder &, ValueRange in) {
  return in.front();
}

/// Maps `tensor` to one whose dimensions are in `order`, if there is one.
static Value buildInOrder(ImplicitLocOpBuilder &b, Value tensor,
                          ArrayRef<int64_t> order, ElementFn body) {
  if (order.empty())
    return buildMap(b, tensor, body);
  return buildMap(
      b, applyPermutation(getSizes(b, tensor), order), tensor,
      inversePermutation(AffineMap::getPermutationMap(order, b.getContext())),
      body);
}

static RankedTensorType retype(Value tensor, ArrayRef<int64_t> order,
                               Value source) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  if (!order.empty())
    applyPermutationToVector(shape, order);
  return type.clone(shape, getElementTypeOrSelf(source));
}

namespace {
struct Rebuilder {
  Value rebuild(Value tensor, ArrayRef<int64_t> order) const {
    ImplicitLocOpBuilder b(tensor.getLoc(), tensor.getContext());
    b.setInsertionPointAfterValue(tensor);
    Value built = rebuild(b, tensor, order);
    return b.createOrFold<tensor::CastOp>(retype(tensor, order, built), built);
  }

  Value rebuild(ImplicitLocOpBuilder &b, Value tensor,
                ArrayRef<int64_t> order) const {
    Value source = getRearranged(tensor);
    if (!source)
      return buildSource(b, tensor, order);
    auto permute = [&](SmallVector<OpFoldResult> sizes) {
      return order.empty() ? sizes : applyPermutation(sizes, order);
    };
    if (auto pad = tensor.getDefiningOp<tensor::PadOp>()) {
      source = rebuild(source, order);
      return tensor::PadOp::create(b, retype(tensor, order, source), source,
                                   permute(pad.getMixedLowPad()),
                                   permute(pad.getMixedHighPad()),
                                   buildZero(b));
    }
    Value built;
    if (auto copy = tensor.getDefiningOp<linalg::GenericOp>()) {
      AffineMap map = copy.getIndexingMapsArray().front();
      if (!order.empty() && map.isPermutation()) {
        AffineMap back = inversePermutation(map);
        return rebuild(source, llvm::map_to_vector(order, [&](int64_t dim) {
                         return int64_t(back.getDimPosition(dim));
                       }));
      }
      built = buildMap(b, getSizes(b, tensor), rebuild(source, {}), map,
                       copyElement);
    } else {
      Operation *copied = b.clone(*tensor.getDefiningOp());
      copied->setOperand(0, source = rebuild(source, {}));
      built = copied->getResult(0);
      built.setType(retype(tensor, {}, source));
    }
    return order.empty() ? built : buildInOrder(b, built, order, copyElement);
  }

  function_ref<Value(ImplicitLocOpBuilder &, Value, ArrayRef<int64_t>)>
      buildSource;
  function_ref<Value(ImplicitLocOpBuilder &)> buildZero;
};
} // namespace

static Value buildZeroLike(ImplicitLocOpBuilder &b, Value tensor) {
  return arith::ConstantOp::create(b,
                                   b.getZeroAttr(getElementTypeOrSelf(tensor)));
}

Value mx::convertElements(
    Value tensor, ArrayRef<int64_t> order,
    function_ref<Value(ImplicitLocOpBuilder &, Value)> convert) {
  auto buildSource = [&](ImplicitLocOpBuilder &b, Value source,
                         ArrayRef<int64_t> stored) {
    return buildInOrder(b, source, stored, [&](auto &inner, ValueRange in) {
      return convert(inner, in.front());
    });
  };
  auto buildZero = [&](ImplicitLocOpBuilder &b) {
    return convert(b, buildZeroLike(b, tensor));
  };
  return Rebuilder{buildSource, buildZero}.rebuild(tensor, order);
}

Value mx::replaceElements(Value tensor, Value elements) {
  auto buildSource = [&](ImplicitLocOpBuilder &, Value, ArrayRef<int64_t>) {
    return elements;
  };
  auto buildZero = [&](ImplicitLocOpBuilder &b) {
    return buildZeroLike(b, elements);
  };
  return Rebuilder{buildSource, buildZero}.rebuild(tensor, {});
}

// Zero points and scales

/// Returns the input that `value` is an element of, or null.
static OpOperand *getInput(linalg::GenericOp op, Value value) {
  return llvm::is_contained(op.getRegionInputArgs(), value)
             ? op.getMatchingOpOperand(cast<BlockArgument>(value))
             : nullptr;
}

/// Returns what an op that maps elements computes last, or null.
static Operation *getLastOp(linalg::GenericOp op) {
  if (!op || op->getNumResults() != 1 || op.getNumReductionLoops())
    return nullptr;
  return op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
}

static bool isWidening(Operation *op) {
  return isa_and_nonnull<arith::ExtSIOp, arith::ExtUIOp>(op) &&
         op->getOperand(0).getType().isInteger(8);
}

/// Whether a value in the body of `op` is the same at all points.
static bool isUniform(linalg::GenericOp op, Value value) {
  if (isWidening(value.getDefiningOp()))
    return isUniform(op, value.getDefiningOp()->getOperand(0));
  if (OpOperand *input = getInput(op, value))
    return llvm::all_of(op.getShape(input), [](int64_t n) { return n == 1; });
  return value.getParentBlock() != op.getBody();
}

/// Builds such a value outside its op.
static Value buildUniform(ImplicitLocOpBuilder &b, Value value) {
  auto op = dyn_cast<linalg::GenericOp>(value.getParentBlock()->getParentOp());
  if (!op)
    return value;
  if (Operation *widening = value.getDefiningOp()) {
    IRMapping operands;
    operands.map(widening->getOperand(0),
                 buildUniform(b, widening->getOperand(0)));
    return b.clone(*widening, operands)->getResult(0);
  }
  OpOperand *input = getInput(op, value);
  if (op.isScalar(input))
    return input->get();
  SmallVector<Value> origin(op.getRank(input),
                            arith::ConstantIndexOp::create(b, 0));
  return b.createOrFold<tensor::ExtractOp>(input->get(), origin);
}

/// Returns the widening of a centered tensor's bytes and its zero point, which
/// may be null.
static std::pair<Operation *, Value> splitCentering(linalg::GenericOp op) {
  Operation *last = getLastOp(op);
  if (auto difference = dyn_cast_or_null<arith::SubIOp>(last))
    return {difference.getLhs().getDefiningOp(), difference.getRhs()};
  return {last, Value()};
}

bool mx::isCentered(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  auto [widening, zero] = splitCentering(op);
  if (!isWidening(widening) || !getElementTypeOrSelf(tensor).isInteger(32))
    return false;
  if (!zero)
    return true;
  // The zero point must be among the bytes' values.
  APInt number;
  if (matchPattern(zero, m_ConstantInt(&number)))
    return isa<arith::ExtSIOp>(widening) ? number.isSignedIntN(8)
                                         : number.isIntN(8);
  return isWidening(zero.getDefiningOp()) &&
         zero.getDefiningOp()->getName() == widening->getName() &&
         isUniform(op, zero);
}

Value mx::buildZeroLevel(Value centered) {
  auto op = centered.getDefiningOp<linalg::GenericOp>();
  auto [widening, zero] = splitCentering(op);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value least = arith::ConstantIntOp::create(
      b, isa<arith::ExtSIOp>(widening) ? 128 : 0, 32);
  return zero ? b.createOrFold<arith::AddIOp>(buildUniform(b, zero), least)
              : least;
}

std::optional<Dequantized> Dequantized::match(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  auto product = dyn_cast_or_null<arith::MulFOp>(getLastOp(op));
  auto real =
      product ? product.getLhs().getDefiningOp<arith::SIToFPOp>() : nullptr;
  OpOperand *input = real ? getInput(op, real.getIn()) : nullptr;
  if (!input || !isCentered(input->get()) || !isUniform(op, product.getRhs()) ||
      !llvm::equal(op.getShape(input), op.getShape(op.getDpsInitOperand(0))))
    return std::nullopt;
  // Broadcasting reads a dimension of one element at 0.
  for (auto [dim, index] :
       llvm::enumerate(op.getMatchingIndexingMap(input).getResults()))
    if (op.getShape(input)[dim] != 1 &&
        index != op.getIndexingMapsArray().back().getResult(dim))
      return std::nullopt;
  return Dequantized{input->get(), product.getRhs()};
}

Value Dequantized::buildScale(ImplicitLocOpBuilder &b) const {
  return buildUniform(b, factor);
}
