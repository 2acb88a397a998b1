//===- Contractions.cpp - MatMul, Gemm and Einsum -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Activations.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// Names a dimension. Letters are themselves. The dimensions that broadcast,
/// those of an ellipsis, count down from -1 at the right.
using Labels = SmallVector<int64_t>;
using LabelSizes = std::map<int64_t, Expr>;

struct Term {
  Value tensor;
  Labels labels;
};
} // namespace

/// Finds each label's size, and drops the dimensions of size 1 that broadcast,
/// so that every indexing map is a plain choice of loops.
static LabelSizes reconcile(Node &node, MutableArrayRef<Term> terms) {
  LabelSizes sizes;
  for (const Term &term : terms) {
    for (auto [label, size] :
         llvm::zip(term.labels, node.getShape(term.tensor))) {
      Expr &common = sizes.try_emplace(label, size).first->second;
      bool mustMatch = label >= 0 && ((common != 1) & (size != 1)).is(true);
      common =
          mustMatch
              ? node.requireEqual(common, size,
                                  "the sizes of '" + Twine(char(label)) + "'")
              : broadcastShapes(node, {{common}, {size}}).front();
    }
  }
  for (Term &term : terms) {
    Shape full, kept;
    Labels labels;
    for (auto [label, size] :
         llvm::zip(term.labels, node.getShape(term.tensor))) {
      Expr &common = sizes.at(label);
      common = toIndex(common);
      full.push_back(size.is(1) ? 1 : common);
      if (!size.is(1) || common.is(1)) {
        kept.push_back(common);
        labels.push_back(label);
      }
    }
    term = {reshape(node, expand(node, term.tensor, full), kept), labels};
  }
  return sizes;
}

/// Sums one term, or the product of two, over the labels that `result` lacks.
static Value sumProducts(Node &node, ArrayRef<Term> terms, const Labels &result,
                         const LabelSizes &sizes, Value bias = {}) {
  SetVector<int64_t> loops(llvm::from_range, result);
  for (const Term &term : terms)
    loops.insert_range(term.labels);
  auto getMap = [&](const Labels &labels) {
    return getProjection(
        node, loops.size(), llvm::map_to_vector(labels, [&](int64_t label) {
          return int64_t(llvm::find(loops, label) - loops.begin());
        }));
  };
  SmallVector<Operand> operands;
  for (const Term &term : terms)
    operands.push_back({term.tensor, getMap(term.labels)});
  Shape shape;
  for (int64_t label : result)
    shape.push_back(sizes.at(label));

  if (loops.size() == result.size() && !bias)
    return map(node, shape, operands, [](Elements in) {
      return in.size() == 1 ? in[0] : in[0] * in[1];
    });
  Operand init{bias ? expand(node, bias, shape)
                    : fill(node, shape, 0, getElementType(terms[0].tensor)),
               getMap(result)};
  if (operands.size() == 2)
    return contract(node, init, operands[0], operands[1]);
  return accumulate(node, init, operands,
                    [](Elements in) { return in[1] + in[0]; });
}

/// Multiplies as NumPy's `matmul` does, and adds `bias`. Fails with null.
static Value multiply(Node &node, Value a, Value b, bool transposeA = false,
                      bool transposeB = false, Value bias = {}) {
  if (failed(node.requireRank(a, 1, kMaxRank, "A")) ||
      failed(node.requireRank(b, 1, kMaxRank, "B")))
    return {};
  Labels result =
      getRange(std::min<int64_t>(2 - std::max(getRank(a), getRank(b)), 0), 0);
  auto label = [&](Value tensor, char outer, bool isInnerFirst) -> Term {
    if (getRank(tensor) == 1)
      return {tensor, {'k'}};
    Labels labels = getRange(2 - getRank(tensor), 0);
    labels.append(isInnerFirst ? Labels{'k', outer} : Labels{outer, 'k'});
    result.push_back(outer);
    return {tensor, labels};
  };
  Term terms[] = {label(a, 'm', transposeA), label(b, 'n', !transposeB)};
  auto getInnerSize = [&](const Term &term) {
    return node.getSize(term.tensor,
                        llvm::find(term.labels, 'k') - term.labels.begin());
  };
  node.requireEqual(getInnerSize(terms[0]), getInnerSize(terms[1]),
                    "the inner sizes of the matrices");
  LabelSizes sizes = reconcile(node, terms);
  return sumProducts(node, terms, result, sizes, bias);
}

static Value scale(Node &node, Value tensor, double factor) {
  if (!tensor || factor == 1)
    return tensor;
  return elementwise(node, tensor, [&](Elements x) {
    if (x[0].isFloat())
      return x[0] * factor;
    return convert(node, convert(node, x[0], node.getF64Type()) * factor,
                   x[0].getType());
  });
}

static LogicalResult importMatMul(Node &node) {
  return node.setOutputs(multiply(node, node.getInput(0), node.getInput(1)));
}

static LogicalResult importFusedMatMul(Node &node) {
  SmallVector<Value> inputs = node.getInputs();
  for (auto [input, flag] :
       llvm::zip(inputs, std::array{"transBatchA", "transBatchB"}))
    if (node.getFlag(flag) && getRank(input) > 2)
      input = moveAxis(node, input, 0, getRank(input) - 2);
  Value result = multiply(node, inputs[0], inputs[1], node.getFlag("transA"),
                          node.getFlag("transB"));
  return node.setOutputs(
      scale(node, result, node.getFloat("alpha").value_or(1)));
}

static Value buildGemm(Node &node) {
  double alpha = node.getFloat("alpha").value_or(1);
  double beta = node.getFloat("beta").value_or(1);
  if (failed(node.requireRank(node.getInput(1), 2, 2, "B")) ||
      (node.getOpset() < 29 && node.source.op->domain.empty() &&
       failed(node.requireRank(node.getInput(0), 2, 2, "A"))))
    return {};
  Value bias = beta == 0 ? Value() : scale(node, node.getInput(2), beta);
  Value result =
      multiply(node, node.getInput(0), node.getInput(1), node.getFlag("transA"),
               node.getFlag("transB"), alpha == 1 ? bias : Value());
  result = scale(node, result, alpha);
  if (!result || !bias || alpha == 1)
    return result;
  return elementwise(node, {result, expand(node, bias, node.getShape(result))},
                     [](Elements x) { return x[0] + x[1]; });
}

static LogicalResult importFusedGemm(Node &node) {
  Value result = buildGemm(node);
  std::optional<StringRef> activation = node.getString("activation");
  if (!result || !activation)
    return node.setOutputs(result);
  // No activation has both a beta and a gamma.
  SmallVector<float> parameters;
  for (StringRef name :
       {"activation_alpha", "activation_beta", "activation_gamma"})
    if (std::optional<double> value = node.getFloat(name))
      parameters.push_back(*value);
  if (!parameters.empty() && !node.getFloat("activation_alpha"))
    return node.refuse() << "the attribute 'activation_alpha' is missing";
  return node.setOutputs(
      applyActivation(node, result, *activation, parameters));
}

/// Reads one side's term, where an ellipsis stands for `width` dimensions.
static FailureOr<Labels> parseTerm(Node &node, StringRef text, int64_t width) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(llvm::concat<const char>(before, after), llvm::isAlpha))
    return node.refuse() << "'" << text << "' is not a term of an equation";
  Labels labels(before.begin(), before.end());
  if (text.contains("..."))
    labels.append(getRange(-std::max<int64_t>(width, 0), 0));
  labels.append(after.begin(), after.end());
  return labels;
}

static LogicalResult importEinsum(Node &node) {
  std::string equation = node.getString("equation").value_or("").str();
  llvm::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> texts;
  left.split(texts, ',');
  if (texts.size() != node.getNumInputs())
    return node.refuse() << "the equation '" << equation
                         << "' does not have one term for each input";

  SmallVector<Term> terms;
  std::map<int64_t, int64_t> usesLeft;
  for (auto [text, input] : llvm::zip(texts, node.getInputs())) {
    FailureOr<Labels> labels =
        parseTerm(node, text, getRank(input) - (std::ssize(text) - 3));
    if (failed(labels) ||
        failed(node.requireRank(input, labels->size(), labels->size(),
                                "the input of '" + text + "'")))
      return failure();
    terms.push_back({input, *labels});
    for (int64_t label : *labels)
      ++usesLeft[label];
  }

  Labels result;
  for (auto [label, count] : usesLeft)
    if (label < 0 || count == 1)
      result.push_back(label);
  if (StringRef(equation).contains("->")) {
    FailureOr<Labels> labels = parseTerm(
        node, right, llvm::count_if(result, [](int64_t l) { return l < 0; }));
    if (failed(labels))
      return failure();
    result = *labels;
  }
  for (int64_t label : result)
    if (!usesLeft.contains(label) || llvm::count(result, label) != 1)
      return node.refuse() << "the output label '" << char(label)
                           << "' is repeated, or is in no input";

  // Terms are multiplied from the left, keeping the labels that are needed yet.
  LabelSizes sizes = reconcile(node, terms);
  usesLeft.clear();
  for (const Term &term : ArrayRef(terms).drop_front())
    for (int64_t label : term.labels)
      ++usesLeft[label];
  MutableArrayRef<Term> rest = terms;
  for (; rest.size() > 2; rest = rest.drop_front()) {
    for (int64_t label : rest[1].labels)
      --usesLeft[label];
    SetVector<int64_t> needed;
    for (int64_t label : llvm::concat<int64_t>(rest[0].labels, rest[1].labels))
      if (usesLeft[label] || llvm::is_contained(result, label))
        needed.insert(label);
    Labels labels(needed.begin(), needed.end());
    rest[1] = {sumProducts(node, rest.take_front(2), labels, sizes), labels};
  }
  return node.setOutputs(sumProducts(node, rest, result, sizes));
}

// Gaussian elimination, with the largest element of each column as its pivot.
static LogicalResult importDet(Node &node) {
  Value x = node.getInput(0);
  if (failed(node.requireRank(x, 2, kMaxRank, "X")))
    return failure();
  Shape batch = node.getShape(x);
  Expr columns = batch.pop_back_val();
  Expr size =
      node.requireEqual(batch.pop_back_val(), columns, "the matrix's sizes");
  Expr count = product(batch);
  Type element = getElementType(x), i64 = node.getI64Type();
  auto eliminate = [&](Expr step, ValueRange state) -> SmallVector<Value> {
    auto read = [&](Expr matrix, Expr row, Expr column) {
      return extract(node, state[0], {matrix, row, column});
    };
    auto getMagnitude = [&](Elements at) {
      return select(at[1] >= step, abs(read(at[0], at[1], step)), 0);
    };
    Value largest =
        reduceWindows(node, count, size, Reduction::Max, element, getMagnitude);
    Value pivots =
        reduceWindows(node, count, size, Reduction::Max, i64, [&](Elements at) {
          Expr isPivot = getMagnitude(at) == extract(node, largest, at[0]);
          return convert(node, select(isPivot, at[1], step), i64);
        });
    auto getPivot = [&](Expr matrix) {
      return toIndex(extract(node, pivots, matrix));
    };
    // The rows up to `step` are not read again, so only that one has to move.
    Value rest = generate(node, {count, size, size}, [&](Elements at) {
      Expr pivot = getPivot(at[0]), row = select(at[1] == pivot, step, at[1]);
      Expr head = read(at[0], pivot, step);
      return read(at[0], row, at[2]) - read(at[0], row, step) /
                                           select(head == 0, 1, head) *
                                           read(at[0], pivot, at[2]);
    });
    Value soFar = generate(node, count, [&](Elements at) {
      Expr pivot = getPivot(at[0]), head = read(at[0], pivot, step);
      return extract(node, state[1], at[0]) *
             select(pivot == step, head, -head);
    });
    return {rest, soFar};
  };
  Value inits[] = {reshape(node, x, {count, size, size}),
                   fill(node, count, 1, element)};
  return node.setOutputs(
      reshape(node, repeat(node, size, inits, eliminate)[1], batch));
}

void mx::importer::addContractionOperators(OperatorTable &table) {
  table.add("Det", "F", importDet);
  table.add("Einsum", "N+", importEinsum);
  table.add("Gemm", "NN?N",
            [](Node &node) { return node.setOutputs(buildGemm(node)); });
  table.add("MatMul", "NN", importMatMul);
  table.add("com.microsoft.FusedGemm", "FF?F", importFusedGemm);
  table.add("com.microsoft.FusedMatMul", "FF", importFusedMatMul);
}
