//===- ReducePrecision.cpp - Chooses the products to narrow ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bytes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Remarks.h"
#include "mx/Machine/CostModel.h"
#include "mx/Precision/Passes.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "mx/Transforms/Contractions.h"
#include "llvm/TargetParser/Triple.h"

namespace mlir::mx {
#define GEN_PASS_DEF_REDUCEPRECISION
#include "mx/Precision/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Narrowing an activation and widening a sum each cost about as much as a few
/// products. So shorter sums do not gain, nor activations that are used less.
static constexpr int64_t kMinLength = 32;
static constexpr int64_t kMinColumns = 32;
/// Fewer weights are multiplied before a row's scale could be found.
static constexpr int64_t kMinWeights = 8192;
/// A longer sum of products of bytes could overflow 32 bits.
static constexpr int64_t kMaxByteLength = INT32_MAX / (255 * 128);

static remark::RemarkOpts getRemark(StringRef name) {
  return remark::RemarkOpts::name(name).category("precision");
}

/// Returns the 16-bit type whose range the weights must be in.
static FloatType getRange(Builder &b, Precision precision) {
  return precision == Precision::F16 ? b.getF16Type() : b.getBF16Type();
}

/// Returns why the products of one op should stay as they are, if they should.
static StringRef findObstacle(MutableArrayRef<Product> products,
                              Precision precision) {
  int64_t length = products.front().getLength(), columns = 0, weights = 0;
  for (Product &product : products) {
    columns += product.getColumns();
    weights += product.values.type.getNumElements();
  }
  // Integers need no scale, and are slow to multiply in 32 bits.
  bool isInteger = products.front().values.type.getElementType().isInteger();
  if (length < kMinLength ||
      (isInteger ? columns < kMinColumns / 2
                 : columns < kMinColumns || weights < kMinWeights))
    return "it is too small to gain";
  if (precision == Precision::Int8 && length > kMaxByteLength)
    return "its sums could overflow";

  Builder b(products.front().op);
  FloatType range = getRange(b, precision);
  for (Product &product : products)
    if (product.values.type.getElementType().isF32() &&
        !fitsIn(product.values, range))
      return "its weights are out of range";
  return {};
}

static ByteForm getByteForm(const Processor &processor) {
  if (llvm::Triple(processor.triple).isAArch64())
    return ByteForm::Signed;
  return llvm::is_contained(processor.features, "avx512vnni")
             ? ByteForm::Unsigned
             : ByteForm::Wide;
}

/// Builds the narrow form of a product. Returns null if its weights have none.
static Value narrow(Product &product, Precision precision,
                    const Processor &processor) {
  ImplicitLocOpBuilder b(product.op.getLoc(), product.op);
  auto round = [&](const ConstantData &weights, FloatType type) {
    return arith::ConstantOp::create(b, roundWeights(weights, type));
  };
  if (precision == Precision::F16 ||
      (precision == Precision::BF16 &&
       !llvm::is_contained(processor.features, "avx512bf16")))
    return product.buildWidening(b,
                                 round(product.values, getRange(b, precision)));

  std::optional<ConstantData> weights =
      evaluateConstant(product.buildChannels(b));
  if (!weights)
    return {};
  if (precision == Precision::BF16) {
    Value rows = buildMap(b, product.buildRows(b), [](auto &b, ValueRange in) {
      return arith::TruncFOp::create(b, b.getBF16Type(), in.front());
    });
    return product.buildGrouped(b, rows, /*areRowsSigned=*/true,
                                round(*weights, b.getBF16Type()),
                                product.getInit());
  }
  std::optional<ByteWeights> bytes = weights->type.getElementType().isF32()
                                         ? quantizeWeights(*weights)
                                         : shiftWeights(*weights);
  return bytes ? buildByteProduct(b, product, *bytes, getByteForm(processor))
               : Value();
}

/// Computes once the weights that several products take slices of, such as a
/// layer's dequantised gates. Each product would otherwise compute them all.
static void foldSlicedWeights(Operation *function) {
  function->walk([](linalg::GenericOp op) {
    if (op->getNumResults() != 1 || op->hasOneUse() ||
        !llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::ExtractSliceOp>))
      return;
    Value result = op->getResult(0);
    std::optional<ConstantData> weights = evaluateConstant(result);
    if (!weights || weights->isSplat || weights->type != result.getType())
      return;
    OpBuilder b(op);
    result.replaceAllUsesWith(arith::ConstantOp::create(
        b, op.getLoc(), getConstantAttr(weights->type, weights->bytes)));
  });
}

namespace {

struct ReducePrecision final : mx::impl::ReducePrecisionBase<ReducePrecision> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Processor> processor = getProcessor(getOperation(), target);
    if (failed(processor))
      return signalPassFailure();
    bool hasFolded = false;
    getOperation().walk([&](linalg::GenericOp op) {
      Precision wanted = choosePrecision(op);
      if (wanted == Precision::F32 || !isContraction(op))
        return;
      if (!std::exchange(hasFolded, true))
        foldSlicedWeights(getOperation());
      if (StringRef obstacle = rewrite(op, wanted, *processor);
          !obstacle.empty()) {
        remark::missed(op.getLoc(), getRemark("Kept"))
            << ("a product keeps its precision, because " + obstacle).str();
        return;
      }
      remark::passed(op.getLoc(), getRemark("Reduced"))
          << "a product is narrowed";
      op.erase();
    });
  }

  Precision choosePrecision(linalg::GenericOp op) {
    if (op->getNumResults() == 0)
      return Precision::F32;
    auto allAre = [&](auto test) {
      return llvm::all_of(op->getOperands(), [&](Value operand) {
        return test(getElementTypeOrSelf(operand));
      });
    };
    bool isReal = allAre([](Type type) { return type.isF32(); });
    if (getPrecisionMark(op.getLoc()) == PrecisionMark::Quantized &&
        (isReal || allAre([](Type type) { return type.isInteger(32); })))
      return Precision::Int8;
    return isReal ? precision.getValue() : Precision::F32;
  }

  /// Replaces the results of `op`, or says why not.
  StringRef rewrite(linalg::GenericOp op, Precision wanted,
                    const Processor &processor) {
    if (getPrecisionMark(op.getLoc()) == PrecisionMark::Kept)
      return "its node is listed";
    SmallVector<Product, 0> products;
    for (OpResult result : op->getResults()) {
      std::optional<Product> product = Product::match(result);
      if (!product)
        return "it has no constant weights";
      products.push_back(*product);
    }
    if (StringRef obstacle = findObstacle(products, wanted); !obstacle.empty())
      return obstacle;
    SmallVector<Value> results;
    for (Product &product : products)
      if (!results.emplace_back(narrow(product, wanted, processor)))
        return "its weights cannot be narrowed";
    op->replaceAllUsesWith(results);
    return {};
  }
};

} // namespace
