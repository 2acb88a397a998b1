//===- MachineLearning.cpp - Preprocessing and linear models --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ordering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

static Value storeIntegers(Node &node, ArrayRef<int64_t> numbers) {
  return arith::ConstantOp::create(
      node,
      getConstantAttr(RankedTensorType::get(numbers.size(), node.getI64Type()),
                      {reinterpret_cast<const char *>(numbers.data()),
                       numbers.size() * sizeof(int64_t)}));
}

/// Returns a list of floats or integers as a vector, or null if there is none.
static Value getFloatList(Node &node, StringRef name) {
  ArrayRef<float> list = node.getFloats(name).value_or(ArrayRef<float>());
  return list.empty()
             ? Value()
             : storeFloats(node, list.size(), llvm::to_vector_of<double>(list),
                           node.getF32Type());
}

static Value getIntegerList(Node &node, StringRef name) {
  ArrayRef<int64_t> list = node.getInts(name).value_or(ArrayRef<int64_t>());
  return list.empty() ? Value() : storeIntegers(node, list);
}

static LogicalResult refuseStrings(Node &node, StringRef name) {
  return node.refuse() << "it needs '" << name
                       << "'; strings are not supported";
}

/// Returns an input as float32 [samples, features]. Fails with null.
static Value getFeatures(Node &node, size_t index = 0) {
  Value x = node.getInput(index);
  if (failed(node.requireRank(x, 1, 2, "an input")))
    return {};
  x = convertElements(node, x, node.getF32Type());
  return getRank(x) == 1 ? unsqueeze(node, x, 0) : x;
}

static LogicalResult setFloats(Node &node, Value tensor) {
  return tensor ? node.setOnnxOutputs({{tensor, node.getF32Type()}})
                : failure();
}

/// Reads a list with an entry for each feature, or one for all. As in ONNX
/// Runtime, the features are the second dimension if there is one.
static Operand perFeature(Node &node, Value list, ArrayRef<Expr> shape) {
  if (shape.size() > 2 && !node.getSize(list, 0).is(1))
    node.refuse() << "a list for each feature needs an input of rank 1 or 2";
  return broadcast(node, list, shape);
}

static LogicalResult importScaler(Node &node) {
  Value x = convertElements(node, node.getInput(0), node.getF32Type());
  Value offset = getFloatList(node, "offset"),
        scale = getFloatList(node, "scale");
  if (!offset || !scale)
    return node.refuse() << "it needs 'offset' and 'scale'";
  Shape shape = node.getShape(x);
  return setFloats(
      node, map(node, shape,
                {broadcast(node, x, shape), perFeature(node, offset, shape),
                 perFeature(node, scale, shape)},
                [](Elements in) { return (in[0] - in[1]) * in[2]; }));
}

static LogicalResult importNormalizer(Node &node) {
  StringRef norm = node.getChoice("norm", {"MAX", "L1", "L2"});
  Value x = getFeatures(node);
  if (!x)
    return failure();
  Value terms = elementwise(node, x, [&](Elements in) {
    return norm == "MAX" ? in[0] : norm == "L1" ? abs(in[0]) : in[0] * in[0];
  });
  Value totals = reduceKeepingDims(
      node, terms, 1, norm == "MAX" ? Reduction::Max : Reduction::Sum);
  Value y = elementwise(node, {x, totals}, [&](Elements in) {
    return in[0] / select(in[1] == 0, 1,
                          norm == "L2" ? apply<math::SqrtOp>(in[1]) : in[1]);
  });
  return setFloats(node, reshape(node, y, node.getShape(node.getInput(0))));
}

static LogicalResult importBinarizer(Node &node) {
  double threshold = node.getFloat("threshold").value_or(0);
  return node.setOutputs(elementwise(node, node.getInput(0), [&](Elements in) {
    Expr real =
        in[0].isFloat() ? in[0] : convert(node, in[0], node.getF64Type());
    return convert(node, real > threshold, in[0].getType());
  }));
}

static LogicalResult importImputer(Node &node) {
  Value x = node.getInput(0);
  Type element = getElementType(x);
  Value reals = getFloatList(node, "imputed_value_floats");
  Value integers = getIntegerList(node, "imputed_value_int64s");
  double real = node.getFloat("replaced_value_float").value_or(0);
  int64_t integer = node.getInt("replaced_value_int64").value_or(0);
  Value values = element.isFloat() ? reals : integers;
  if (!values)
    return node.refuse() << "it has no imputed values of the input's type";
  Shape shape = node.getShape(x);
  return node.setOutputs(map(
      node, shape, {broadcast(node, x, shape), perFeature(node, values, shape)},
      [&](Elements in) {
        Expr isMissing = !element.isFloat() ? in[0] == integer
                         : std::isnan(real) ? isNan(in[0])
                                            : in[0] == real;
        return select(isMissing, convert(node, in[1], element), in[0]);
      }));
}

static LogicalResult importArrayFeatureExtractor(Node &node) {
  Value x = node.getInput(0), indexes = node.getInput(1);
  if (failed(node.requireRank(x, 1, kMaxRank, "X")))
    return failure();
  if (getRank(x) == 1)
    x = unsqueeze(node, x, 0);
  Value picked = node.buildAs(
      "Gather", {moveAxis(node, x, getRank(x) - 1, 0),
                 reshape(node, indexes, product(node.getShape(indexes)))});
  return node.setOutputs(picked ? moveAxis(node, picked, 0, getRank(x) - 1)
                                : picked);
}

static LogicalResult importFeatureVectorizer(Node &node) {
  ArrayRef<int64_t> widths =
      node.getInts("inputdimensions").value_or(ArrayRef<int64_t>());
  if (widths.size() != node.getNumInputs())
    return node.refuse() << "'inputdimensions' needs an entry for each input";
  SmallVector<Value> parts;
  for (auto [index, given] : llvm::enumerate(widths)) {
    Value x = getFeatures(node, index);
    Expr width = node.requireSizes({given}).front();
    if (node.hasFailed())
      return failure();
    parts.push_back(node.assumeShape(
        pad(node, x, {0, 0}, {0, width - node.getSize(x, 1)}, 0),
        {node.getSize(x, 0), width}));
  }
  return setFloats(node, concat(node, parts, 1));
}

/// Returns where each element of `x` last is in `keys`, or a negative number.
static Value findKeys(Node &node, Value x, Value keys) {
  Type i64 = node.getI64Type();
  return reduceWindows(
      node, node.getShape(x), node.getSize(keys, 0), Reduction::Max, i64,
      [&](Elements at) {
        Expr key = extract(node, keys, at.back());
        Expr element =
            convert(node, extract(node, x, at.drop_back()), key.getType());
        Expr matches = (element == key) | (isNan(element) & isNan(key));
        return convert(node, select(matches, at.back(), -1), i64);
      });
}

static LogicalResult importOneHotEncoder(Node &node) {
  Value x = node.getInput(0), categories = getIntegerList(node, "cats_int64s");
  if (!categories)
    return refuseStrings(node, "cats_int64s");
  Value found = findKeys(node, x, categories);
  if (!node.getFlag("zeros", true))
    requireAll(
        node, found, [](Expr at) { return toIndex(at) >= 0; },
        "an element is none of the categories");
  Shape shape = node.getShape(x);
  shape.push_back(node.getSize(categories, 0));
  return setFloats(
      node, generate(node, node.requireSizes(shape), [&](Elements at) {
        return convert(node,
                       readPosition(node, found, at.drop_back()) == at.back(),
                       node.getF32Type());
      }));
}

/// Reads the list of a LabelEncoder that has this prefix. Its tensor is null if
/// there is none of numbers.
static OnnxValue getLabels(Node &node, const Twine &prefix) {
  if (std::optional<StoredTensor> stored =
          node.getTensor((prefix + "_tensor").str())) {
    Value list = arith::ConstantOp::create(node, stored->value);
    return {reshape(node, list, product(node.getShape(list))),
            stored->declared};
  }
  if (Value list = getFloatList(node, (prefix + "_floats").str()))
    return {list, node.getF32Type()};
  return {getIntegerList(node, (prefix + "_int64s").str()), node.getI64Type()};
}

static LogicalResult importLabelEncoder(Node &node) {
  Value keys = getLabels(node, "keys").tensor;
  OnnxValue values = getLabels(node, "values");
  if (!keys || !values.tensor)
    return node.refuse()
           << "it needs keys and values; strings are not supported";
  Expr count =
      node.requireEqual(node.getSize(keys, 0), node.getSize(values.tensor, 0),
                        "the numbers of keys and values");
  node.require(count > 0, "there are no keys");
  node.disregard({"default_string"});
  Expr real = node.getFloat("default_float").value_or(-0.0);
  Expr integer = node.getInt("default_int64").value_or(-1);
  Expr fallback = values.declared.isFloat() ? real : integer;
  if (Value given = getLabels(node, "default").tensor)
    fallback =
        convert(node, node.getScalar(given), getComputeType(values.declared));
  if (node.hasFailed())
    return failure();
  Value y = elementwise(
      node, findKeys(node, node.getInput(0), keys), [&](Elements in) {
        Expr at = toIndex({node, in[0].getValue()});
        return select(at < 0, fallback,
                      extract(node, values.tensor, max(at, 0)));
      });
  return node.setOnnxOutputs({{y, values.declared}});
}

/// Returns the scores [samples, count] of a linear model. Fails with null.
static Value getScores(Node &node, int64_t count) {
  Value x = getFeatures(node), weights = getFloatList(node, "coefficients");
  Value intercepts = getFloatList(node, "intercepts");
  if (!weights || count < 1 || *node.getSize(weights, 0).getInt() % count)
    node.refuse() << "the coefficients are not " << count << " rows";
  if (node.hasFailed())
    return {};
  weights = reshape(node, weights, {count, node.getSize(weights, 0) / count});
  Value scores = node.buildAs("MatMul", {x, transpose(node, weights, {1, 0})});
  if (!intercepts)
    return scores;
  return node.buildAs(
      "Add", {scores, node.requireShape(intercepts, {count}, "'intercepts'")});
}

static Value transformScores(Node &node, Value scores) {
  StringRef kind =
      node.getChoice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX"});
  if (kind == "NONE")
    return scores;
  return node.buildAs(kind == "LOGISTIC" ? "Sigmoid" : "Softmax", scores);
}

static LogicalResult importLinearRegressor(Node &node) {
  return setFloats(
      node, transformScores(
                node, getScores(node, node.getInt("targets").value_or(1))));
}

static LogicalResult importLinearClassifier(Node &node) {
  // This says how the model was trained.
  node.disregard({"multi_class"});
  Value labels = getIntegerList(node, "classlabels_ints");
  if (!labels)
    return refuseStrings(node, "classlabels_ints");
  Value scores = getScores(node, *node.getSize(labels, 0).getInt());
  if (!scores)
    return failure();
  Value best = node.buildAs("ArgMax", transpose(node, scores, {1, 0}));
  if (best)
    best = node.buildAs("Gather", {labels, squeeze(node, best, 0)});
  return node.setOnnxOutputs(
      {{best, node.getI64Type()},
       {transformScores(node, scores), node.getF32Type()}});
}

// Each entry of the result counts the matches of one n-gram, at every position
// and every skip.
static LogicalResult importTfIdfVectorizer(Node &node) {
  auto getList = [&](StringRef name) {
    return node.getInts(name).value_or(ArrayRef<int64_t>());
  };
  ArrayRef<int64_t> pool = getList("pool_int64s"),
                    starts = getList("ngram_counts"),
                    indexes = getList("ngram_indexes");
  ArrayRef<float> weights =
      node.getFloats("weights").value_or(ArrayRef<float>());
  StringRef mode = node.getChoice("mode", {"TF", "IDF", "TFIDF"});
  int64_t shortest = node.getInt("min_gram_length").value_or(0);
  int64_t longest = std::min<int64_t>(
      node.getInt("max_gram_length").value_or(0), starts.size());
  if (pool.empty())
    return refuseStrings(node, "pool_int64s");
  if (indexes.empty() || *llvm::min_element(indexes) < 0 || longest < 1 ||
      longest > kMaxRank || !llvm::is_sorted(starts) || starts.front() < 0 ||
      starts.back() > std::ssize(pool))
    return node.refuse() << "its n-grams are not valid";
  Shape sizes =
      node.requireSizes({Expr(*llvm::max_element(indexes)) + 1, longest + 1});
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 1, 2, "X")) || node.hasFailed())
    return failure();

  // A row has the length of its n-gram, which is 0 for none, and then the
  // items.
  int64_t count = *sizes[0].getInt();
  SmallVector<int64_t> rows(count * (longest + 1));
  SmallVector<double> factors(count, 1);
  size_t gram = 0;
  for (auto [order, start] : llvm::enumerate(starts)) {
    int64_t length = order + 1;
    int64_t end = length < std::ssize(starts) ? starts[length] : pool.size();
    for (int64_t at = start; at + length <= end; at += length, ++gram) {
      if (gram >= indexes.size() ||
          (!weights.empty() && gram >= weights.size()) ||
          rows[indexes[gram] * (longest + 1)])
        return node.refuse()
               << "each n-gram needs an index of its own, and a weight";
      if (length < shortest || length > longest)
        continue;
      int64_t *row = &rows[indexes[gram] * (longest + 1)];
      *row = length;
      llvm::copy(pool.slice(at, length), row + 1);
      if (!weights.empty() && mode != "TF")
        factors[indexes[gram]] = weights[gram];
    }
  }
  Value grams = reshape(node, storeIntegers(node, rows), sizes);
  Shape shape = node.getShape(x);
  Expr size = std::exchange(shape.back(), count);
  Expr skips = clamp(node.getInt("max_skip_count").value_or(0), 0, size) + 1;
  Type f32 = node.getF32Type();
  Value counts = reduceWindows(
      node, shape, {skips, size}, Reduction::Sum, f32, [&](Elements at) {
        Shape source(at.drop_back(2));
        Expr row = source.back(), skip = at[shape.size()];
        Expr length = readPosition(node, grams, {row, 0});
        Expr matches = length > select(skip == 0, 0, 1);
        for (int64_t item : llvm::seq(longest)) {
          Expr position = at.back() + item * (skip + 1);
          source.back() = min(position, size - 1);
          Expr isEqual =
              convert(node, extract(node, x, source), node.getI64Type()) ==
              extract(node, grams, {row, item + 1});
          matches =
              matches & ((item >= length) | ((position < size) & isEqual));
        }
        return convert(node, matches, f32);
      });
  return setFloats(
      node, elementwise(node, {counts, storeFloats(node, count, factors, f32)},
                        [&](Elements in) {
                          return (mode == "IDF" ? min(in[0], 1) : in[0]) *
                                 in[1];
                        }));
}

void importer::addMachineLearningOperators(OperatorTable &table) {
  constexpr StringLiteral kTransforms = "No `PROBIT` or `SOFTMAX_ZERO`";
  table.add("TfIdfVectorizer", "I", importTfIdfVectorizer,
            "It takes time in proportion to the pool");
  table.add("ai.onnx.ml.ArrayFeatureExtractor", "TI",
            importArrayFeatureExtractor);
  table.add("ai.onnx.ml.Binarizer", "N", importBinarizer);
  table.add("ai.onnx.ml.FeatureVectorizer", "N+", importFeatureVectorizer);
  table.add("ai.onnx.ml.Imputer", "N", importImputer);
  table.add("ai.onnx.ml.LabelEncoder", "N", importLabelEncoder);
  table.add("ai.onnx.ml.LinearClassifier", "N", importLinearClassifier,
            "A row of coefficients for each class. " + kTransforms.str());
  table.add("ai.onnx.ml.LinearRegressor", "N", importLinearRegressor,
            kTransforms);
  table.add("ai.onnx.ml.Normalizer", "N", importNormalizer);
  table.add("ai.onnx.ml.OneHotEncoder", "N", importOneHotEncoder);
  table.add("ai.onnx.ml.Scaler", "N", importScaler);
}
