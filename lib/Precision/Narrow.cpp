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
#include "llvm/ADT/MapVector.h"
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
                            ArrayRef<ByteWeights> all, int64_t length) {
  if (llvm::Triple(processor.triple).isAArch64())
    return ByteForm::Signed;
  if (processor.hasVnni())
    return ByteForm::Unsigned;
  if (!processor.hasPairedBytes())
    return ByteForm::Wide;
  for (const ByteWeights &weights : all) {
    ConstantData data = *readConstant(weights.bytes);
    if (data.isSplat)
      return ByteForm::Wide;
    for (ArrayRef<char> rest = data.bytes; !rest.empty();
         rest = rest.drop_front(length))
      if (!hasSmallPairs(rest.take_front(length)))
        return ByteForm::Wide;
  }
  return ByteForm::Unsigned;
}

/// Builds a product with 16-bit weights. Returns null if they are not known.
static Value buildHalves(ImplicitLocOpBuilder &b, Product &product,
                         Precision precision, const Processor &processor) {
  auto round = [&](const ConstantData &weights) {
    return arith::ConstantOp::create(
        b, roundWeights(weights, getRange(b, precision)));
  };
  if (precision == Precision::F16 ||
      !llvm::is_contained(processor.features, "avx512bf16"))
    return product.buildLike(b, product.activations->get(),
                             round(product.values), product.getInit());
  std::optional<ConstantData> weights =
      evaluateConstant(product.buildChannels(b));
  if (!weights)
    return {};
  Value rows = buildMap(b, product.buildRows(b), [](auto &b, ValueRange in) {
    return arith::TruncFOp::create(b, b.getBF16Type(), in.front());
  });
  return product.buildGrouped(b, rows, /*areRowsSigned=*/true, round(*weights),
                              product.getInit());
}

/// Builds a product of integers from bytes. Returns null if its weights are
/// none.
static Value buildIntegers(ImplicitLocOpBuilder &b, Product &product,
                           const Processor &processor) {
  std::optional<int64_t> depth;
  if (isCentered(skipRearrangements(product.activations->get())))
    depth = product.chooseDepth();
  std::optional<ConstantData> weights =
      evaluateConstant(product.buildChannels(b));
  std::optional<ByteWeights> bytes =
      weights ? shiftWeights(*weights) : std::nullopt;
  if (!bytes)
    return {};
  int64_t length = depth ? product.op.getShape(product.activations)[*depth] : 0;
  if (length >= kMinDepth)
    return buildLevelProduct(b, product, *depth, *bytes,
                             getByteForm(processor, *bytes, length));
  return buildByteProduct(b, product, *bytes, /*balance=*/{},
                          getByteForm(processor, *bytes, product.getLength()));
}

/// Builds products of floats from bytes. Those that share their activations
/// treat them alike, so that the work is done once.
static SmallVector<Value> buildQuantized(ImplicitLocOpBuilder &b,
                                         MutableArrayRef<Product> products,
                                         const Processor &processor) {
  SmallVector<Value> results(products.size());
  llvm::MapVector<Value, SmallVector<Product *>> siblings;
  for (Product &product : products)
    siblings[product.activations->get()].push_back(&product);
  for (ArrayRef<Product *> group : llvm::make_second_range(siblings)) {
    SmallVector<ConstantData, 0> matrices;
    for (Product *product : group) {
      std::optional<ConstantData> weights =
          evaluateConstant(product->buildChannels(b));
      if (!weights)
        return results;
      matrices.push_back(*weights);
    }
    TypedAttr factors = chooseBalance(matrices);
    Value balance = factors ? arith::ConstantOp::create(b, factors) : Value();
    auto all = llvm::map_to_vector(matrices, [&](const ConstantData &matrix) {
      return quantizeWeights(matrix, factors);
    });
    ByteForm form = getByteForm(processor, all, group.front()->getLength());
    for (auto [product, bytes] : llvm::zip_equal(group, all))
      results[product - products.data()] =
          buildByteProduct(b, *product, bytes, balance, form);
  }
  return results;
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
  auto each = [&](auto build) { return llvm::map_to_vector(products, build); };
  bool isInteger = hasOnly(op, b.getI32Type());
  if (StringRef obstacle = findObstacle(products, precision);
      !obstacle.empty()) {
    if (!isInteger || products.front().getLength() > kMaxExactLength)
      return {.obstacle = obstacle};
    return {each([&](Product &one) { return buildExactInFloats(b, one); })};
  }
  SmallVector<Value> results;
  if (isInteger)
    results =
        each([&](Product &one) { return buildIntegers(b, one, processor); });
  else if (precision == Precision::Int8)
    results = buildQuantized(b, products, processor);
  else
    results = each([&](Product &one) {
      return buildHalves(b, one, precision, processor);
    });
  if (llvm::is_contained(results, Value()))
    return {.obstacle = "its weights cannot be narrowed"};
  return {results};
}
