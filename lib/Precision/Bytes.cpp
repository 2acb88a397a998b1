//===- Bytes.cpp - Products of bytes --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Each row of activations is `step * (byte - zero)`. Its range includes 0, so
// that silence and padding stay exact. With weights `scale * byte`:
//
//   y = init + step * scale * (sum(a * w) - zero * sum(w))

#include "Bytes.h"

#include "Levels.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Builders.h"

using namespace mlir;
using namespace mlir::mx;

namespace {

/// Activations as bytes, and for each row what undoes that.
struct ByteRows {
  Value bytes;
  Value zeros;
  /// The steps of floats, or the sums of integers.
  Value adjustments;
};

} // namespace

static constexpr int64_t kLastLevel = 255;

template <typename Op>
static Value apply(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return Op::create(b, lhs, rhs);
}

static Value real(ImplicitLocOpBuilder &b, float value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
}

static Value integer(ImplicitLocOpBuilder &b, int32_t value) {
  return arith::ConstantOp::create(b, b.getI32IntegerAttr(value));
}

/// Reduces each row to two `i32` values that start at 0. `combine` takes the
/// bits of an element, times its `balance` if that is not null, and both values
/// so far.
static ResultRange reduceRows(
    ImplicitLocOpBuilder &b, Value matrix, Value balance,
    function_ref<SmallVector<Value>(ImplicitLocOpBuilder &, Value, ValueRange)>
        combine) {
  SmallVector<OpFoldResult> sizes = getSizes(b, matrix);
  AffineMap all = b.getMultiDimIdentityMap(sizes.size());
  sizes.pop_back();
  AffineMap row = all.getSliceMap(0, sizes.size());
  SmallVector<utils::IteratorType> iterators(sizes.size(),
                                             utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);
  SmallVector<Value> inits(2, buildFill(b, sizes, integer(b, 0)));
  auto body = [&](OpBuilder &nested, Location loc, ValueRange in) {
    ImplicitLocOpBuilder inner(loc, nested);
    Value element = balance ? apply<arith::MulFOp>(inner, in[0], in[1]) : in[0];
    Value bits =
        inner.createOrFold<arith::BitcastOp>(in.back().getType(), element);
    linalg::YieldOp::create(inner, combine(inner, bits, in.take_back(2)));
  };
  SmallVector<Value> inputs = {matrix};
  SmallVector<AffineMap> maps = {all, row, row};
  if (balance) {
    inputs.push_back(balance);
    maps.insert(maps.begin() + 1, all.getMinorSubMap(1));
  }
  return linalg::GenericOp::create(b, ValueRange(inits).getTypes(), inputs,
                                   inits, maps, iterators, body)
      ->getResults();
}

/// Returns what is taken from a level to store it.
static int32_t getOffset(ByteForm form) {
  return form == ByteForm::Signed ? 128 : 0;
}

/// Builds a byte from each element and its row's parameters. `level` gives an
/// `i32` from 0 to 255.
static Value buildBytes(ImplicitLocOpBuilder &b, Value matrix,
                        ValueRange parameters, ByteForm form, ElementFn level) {
  SmallVector<OpFoldResult> sizes = getSizes(b, matrix);
  SmallVector<Value> inputs = {matrix};
  llvm::append_range(inputs, parameters);
  SmallVector<AffineMap> maps = {b.getMultiDimIdentityMap(sizes.size())};
  maps.resize(inputs.size(), maps.front().getSliceMap(0, sizes.size() - 1));
  return buildMap(b, sizes, inputs, maps, [&](auto &b, ValueRange in) {
    Value shifted =
        apply<arith::SubIOp>(b, level(b, in), integer(b, getOffset(form)));
    Type type = b.getIntegerType(form == ByteForm::Wide ? 16 : 8);
    return arith::TruncIOp::create(b, type, shifted);
  });
}

static ByteRows quantizeRows(ImplicitLocOpBuilder &b, Value matrix,
                             Value balance, ByteForm form) {
  // Floats of one sign are ordered as their bits are, with NaN beyond infinity.
  // So integer maxima find both ends of a row, and cannot lose a NaN.
  ResultRange ends =
      reduceRows(b, matrix, balance, [](auto &b, Value bits, ValueRange old) {
        Value negated = apply<arith::XOrIOp>(b, bits, integer(b, INT32_MIN));
        return SmallVector<Value>{apply<arith::MaxSIOp>(b, old[0], bits),
                                  apply<arith::MaxSIOp>(b, old[1], negated)};
      });
  auto getStepTo = [](ImplicitLocOpBuilder &b, Value end) {
    Value magnitude = arith::BitcastOp::create(b, b.getF32Type(), end);
    Value finite = apply<arith::MinimumFOp>(
        b, magnitude, real(b, std::numeric_limits<float>::max()));
    return apply<arith::MulFOp>(b, finite, real(b, 1.0f / kLastLevel));
  };
  Value steps = buildMap(b, ends, [&](auto &b, ValueRange in) {
    Value above = getStepTo(b, in[0]);
    return apply<arith::AddFOp>(b, above, getStepTo(b, in[1]));
  });
  Value inverses = buildMap(b, steps, [](auto &b, ValueRange in) {
    Value nonzero = apply<arith::MaximumFOp>(
        b, in[0], real(b, std::numeric_limits<float>::min()));
    return apply<arith::DivFOp>(b, real(b, 1), nonzero);
  });
  Value zeros = buildMap(b, {ends[1], inverses}, [&](auto &b, ValueRange in) {
    Value share = apply<arith::MulFOp>(b, getStepTo(b, in[0]), in[1]);
    return math::RoundEvenOp::create(
        b, apply<arith::MulFOp>(b, share, real(b, kLastLevel)));
  });

  if (balance) {
    SmallVector<OpFoldResult> sizes = getSizes(b, matrix);
    AffineMap all = b.getMultiDimIdentityMap(sizes.size());
    matrix = buildMap(b, sizes, {matrix, balance}, {all, all.getMinorSubMap(1)},
                      [](auto &b, ValueRange in) {
                        return apply<arith::MulFOp>(b, in[0], in[1]);
                      });
  }
  Value bytes = buildBytes(
      b, matrix, {inverses, zeros}, form, [](auto &b, ValueRange in) {
        Value start = apply<arith::AddFOp>(b, in[2], real(b, 0.5));
        Value level = apply<arith::AddFOp>(
            b, apply<arith::MulFOp>(b, in[0], in[1]), start);
        // These selects also replace a NaN, which the row's step brings back.
        using enum arith::CmpFPredicate;
        for (auto [inside, end] : {std::pair(OGT, 0.0f), {OLT, kLastLevel}}) {
          Value limit = real(b, end);
          level = arith::SelectOp::create(
              b, arith::CmpFOp::create(b, inside, level, limit), level, limit);
        }
        return arith::FPToSIOp::create(b, b.getI32Type(), level);
      });
  return {bytes, zeros, steps};
}

static ByteRows shiftRows(ImplicitLocOpBuilder &b, Value matrix,
                          ByteForm form) {
  ResultRange found =
      reduceRows(b, matrix, {}, [](auto &b, Value element, ValueRange old) {
        Value sum = arith::AddIOp::create(b, old[1], element,
                                          arith::IntegerOverflowFlags::nsw);
        return SmallVector<Value>{apply<arith::MinSIOp>(b, old[0], element),
                                  sum};
      });
  Value zeros = buildMap(b, found[0], [](auto &b, ValueRange in) {
    return apply<arith::SubIOp>(b, integer(b, 0), in[0]);
  });
  Value bytes = buildBytes(b, matrix, zeros, form, [](auto &b, ValueRange in) {
    return apply<arith::AddIOp>(b, in[0], in[1]);
  });
  return {bytes, zeros, found[1]};
}

Value mx::buildByteProduct(ImplicitLocOpBuilder &b, Product &product,
                           const ByteWeights &weights, Value balance,
                           ByteForm form) {
  Value init = product.getInit();
  bool isReal = getElementTypeOrSelf(init).isF32();
  int32_t offset = getOffset(form);
  Value matrix = product.buildRows(b);
  ByteRows rows = isReal ? quantizeRows(b, matrix, balance, form)
                         : shiftRows(b, matrix, form);

  SmallVector<OpFoldResult> sizes = getSizes(b, init);
  Value zero = buildFill(b, sizes, integer(b, 0));
  Value sums =
      product.buildGrouped(b, rows.bytes, form != ByteForm::Unsigned,
                           arith::ConstantOp::create(b, weights.bytes), zero);

  enum { Init, Sum, Zero, RowAdjustment, WeightSum, ChannelAdjustment };
  SmallVector<Value> inputs = {
      init,
      sums,
      rows.zeros,
      rows.adjustments,
      arith::ConstantOp::create(b, weights.sums),
      arith::ConstantOp::create(b, weights.adjustments)};
  SmallVector<AffineMap> maps(2, b.getMultiDimIdentityMap(sizes.size()));
  maps.append(2, product.getRowMap());
  maps.append(2, product.getChannelMap());
  Value result = buildMap(b, sizes, inputs, maps, [&](auto &b, ValueRange in) {
    ArithBuilder arithmetic(b, b.getLoc());
    Value zero = in[Zero];
    if (offset)
      zero =
          arithmetic.sub(zero, isReal ? real(b, offset) : integer(b, offset));
    Value sum = convertScalarToDtype(b, b.getLoc(), in[Sum], zero.getType(),
                                     /*isUnsignedCast=*/false);
    sum = arithmetic.sub(sum, arithmetic.mul(zero, in[WeightSum]));
    // The channel's comes first: a huge step then gives infinity, never NaN.
    sum = isReal ? arithmetic.mul(arithmetic.mul(sum, in[ChannelAdjustment]),
                                  in[RowAdjustment])
                 : arithmetic.add(sum, arithmetic.mul(in[ChannelAdjustment],
                                                      in[RowAdjustment]));
    return arithmetic.add(in[Init], sum);
  });
  return b.createOrFold<tensor::CastOp>(init.getType(), result);
}

Value mx::buildLevelProduct(ImplicitLocOpBuilder &b, Product &product,
                            int64_t depth, const ByteWeights &weights,
                            ByteForm form) {
  // Sixteen bits hold the activations as they are.
  Value activations = product.activations->get();
  Value centered = skipRearrangements(activations);
  Value level = form == ByteForm::Wide ? Value() : buildZeroLevel(centered);
  auto shift = [&](ImplicitLocOpBuilder &b, Value element) {
    return level ? b.createOrFold<arith::SubIOp>(
                       b.createOrFold<arith::AddIOp>(element, level),
                       integer(b, getOffset(form)))
                 : element;
  };
  auto narrow = [&](ImplicitLocOpBuilder &b, Value element) {
    return b.createOrFold<arith::TruncIOp>(b.getIntegerType(level ? 8 : 16),
                                           shift(b, element));
  };
  auto order =
      llvm::to_vector(llvm::seq(product.op.getRank(product.activations)));
  std::rotate(order.begin() + depth, order.begin() + depth + 1, order.end());
  Value bytes = convertElements(activations, order, narrow);
  Value zero = narrow(b, integer(b, 0));
  bool areSigned = form != ByteForm::Unsigned;

  enum { Init, Sum, WeightSum, Shift, RowSum };
  Value init = product.getInit();
  SmallVector<Value> inputs = {
      init,
      product.buildWindowed(b, bytes, depth, areSigned, zero,
                            arith::ConstantOp::create(b, weights.bytes)),
      arith::ConstantOp::create(b, weights.sums)};
  SmallVector<OpFoldResult> sizes = getSizes(b, init);
  SmallVector<AffineMap> maps(2, b.getMultiDimIdentityMap(sizes.size()));
  maps.push_back(product.getChannelMap());
  if (llvm::any_of(readConstant(weights.adjustments)->bytes, std::identity())) {
    inputs.append({arith::ConstantOp::create(b, weights.adjustments),
                   product.buildRowSums(b, bytes, depth, areSigned, zero)});
    maps.append({product.getChannelMap(), product.getRowMap()});
  }
  Value stored = shift(b, integer(b, 0));
  Value result = buildMap(b, sizes, inputs, maps, [&](auto &b, ValueRange in) {
    ArithBuilder arithmetic(b, b.getLoc());
    Value sum = arithmetic.sub(in[Sum], arithmetic.mul(stored, in[WeightSum]));
    if (in.size() > RowSum)
      sum = arithmetic.add(sum, arithmetic.mul(in[Shift], in[RowSum]));
    return arithmetic.add(in[Init], sum);
  });
  return b.createOrFold<tensor::CastOp>(init.getType(), result);
}

Value mx::buildExactInFloats(ImplicitLocOpBuilder &b, Product &product) {
  // What several channels share is converted once, and the rest kept narrow.
  Type stored =
      product.getColumns() > 1 ? b.getF32Type() : Type(b.getI16Type());
  Value activations = convertElements(
      product.activations->get(), {},
      [&](ImplicitLocOpBuilder &b, Value element) {
        if (stored.isF32())
          return b.createOrFold<arith::SIToFPOp>(stored, element);
        return b.createOrFold<arith::TruncIOp>(stored, element);
      });
  Value weights =
      buildMap(b, product.weights->get(), [](auto &b, ValueRange in) {
        return arith::SIToFPOp::create(b, b.getF32Type(), in.front());
      });
  Value init = product.getInit();
  Value sums = product.buildLike(b, activations, weights,
                                 buildFill(b, getSizes(b, init), real(b, 0)));
  Value result = buildMap(b, {init, sums}, [](auto &b, ValueRange in) {
    return apply<arith::AddIOp>(
        b, in[0], arith::FPToSIOp::create(b, b.getI32Type(), in[1]));
  });
  return b.createOrFold<tensor::CastOp>(init.getType(), result);
}
