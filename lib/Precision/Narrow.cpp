//===- Narrow.cpp - The narrow forms of a contraction ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Narrow.h"

#include "Bytes.h"
#include "Levels.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Evaluator.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace mlir::mx;

/// Narrowing an activation and widening a sum each cost about as much as a few
/// products. So shorter sums do not gain, nor activations that are used less.
static constexpr int64_t kMinLength = 32;
static constexpr int64_t kMinColumns = 32;
/// Fewer weights are multiplied before a row's scale could be found.
static constexpr int64_t kMinWeights = 8192;
/// Fewer channels would be padded to much more.
static constexpr int64_t kMinDepth = 8;
/// A longer sum of products of bytes could overflow 32 bits.
static constexpr int64_t kMaxByteLength = INT32_MAX / (255 * 128);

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

/// The weights are summed in runs of `length`, each of which starts a group.
static ByteForm getByteForm(const Processor &processor,
                            const ByteWeights &weights, int64_t length) {
  if (llvm::Triple(processor.triple).isAArch64())
    return ByteForm::Signed;
  if (processor.hasVnni())
    return ByteForm::Unsigned;
  ConstantData data = *readConstant(weights.bytes);
  if (!processor.hasPairedBytes() || data.isSplat)
    return ByteForm::Wide;
  for (ArrayRef<char> rest = data.bytes; !rest.empty();
       rest = rest.drop_front(length))
    if (!hasSmallPairs(rest.take_front(length)))
      return ByteForm::Wide;
  return ByteForm::Unsigned;
}

/// Builds the narrow form of a product. Returns null if its weights have none.
static Value narrow(ImplicitLocOpBuilder &b, Product &product,
                    Precision precision, const Processor &processor) {
  auto round = [&](const ConstantData &weights, FloatType type) {
    return arith::ConstantOp::create(b, roundWeights(weights, type));
  };
  if (precision == Precision::F16 ||
      (precision == Precision::BF16 &&
       !llvm::is_contained(processor.features, "avx512bf16")))
    return product.buildLike(b, product.activations->get(),
 round(product.values, getRange(b, precision)), product.getInit());

  std::optional<int64_t> depth;
  if (isCentered(skipRearrangements(product.activations->get())))
    depth = product.chooseDepth();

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
  if (!bytes)
    return {};
  if (int64_t length = depth ? product.op.getShape(product.activations)[*depth] : 0;
      length >= kMinDepth)
    return buildLevelProduct(b, product, *depth, *bytes,
                             getByteForm(processor, *bytes, length));
  return buildByteProduct(b, product, *bytes,
                          getByteForm(processor, *bytes, product.getLength()));
}

void mx::foldSlicedWeights(Operation *function) {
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

bool mx::hasIntegerForm(Product &product) {
  int64_t length = product.getLength();
  return length <= kMaxExactLength ||
         (length <= kMaxByteLength && product.getColumns() >= kMinColumns / 2);
}

bool mx::hasOnly(linalg::GenericOp op, Type element) {
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return getElementTypeOrSelf(operand) == element;
  });
}

Narrowed mx::buildNarrow(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                         Precision precision, const Processor &processor) {
  SmallVector<Product, 0> products;
  for (OpResult result : op->getResults()) {
    std::optional<Product> product = Product::match(result);
    if (!product)
      return {.obstacle = "it has no constant weights"};
    products.push_back(*product);
  }
  Narrowed narrowed{.obstacle = findObstacle(products, precision)};
  if (!narrowed.obstacle.empty() && hasOnly(op, b.getI32Type()) &&
      products.front().getLength() <= kMaxExactLength)
    return {llvm::map_to_vector(products, [&](Product &product) {
      return buildExactInFloats(b, product);
    })};
  for (Product &product : products)
    if (narrowed.obstacle.empty() && !narrowed.results.emplace_back(narrow(
                                         b, product, precision, processor)))
      return {.obstacle = "its weights cannot be narrowed"};
  return narrowed;
}
