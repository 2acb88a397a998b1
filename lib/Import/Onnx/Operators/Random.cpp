//===- Random.cpp - Operators that draw random numbers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Each number is a hash of the context's seed, its count of calls, the node,
// the passes of the enclosing loops and the element's position. So no state
// runs through the graph, and threads and schedules do not change the numbers.

#include "Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Runtime/Model.h"
#include "mx/Support/Elements.h"

#include <numbers>

using namespace mlir;
using namespace mlir::mx::importer;

/// Returns number `position` of the SplitMix64 sequence that starts at `key`.
static Expr getBits(Expr key, Expr position) {
  Node &node = *key.getNode();
  Type word = node.getIntegerType(64, /*isSigned=*/false);
  Expr z =
      key + (key.like(convert(node, position, word)) + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

namespace {
/// The numbers of one node in one call.
class Source {
public:
  explicit Source(Node &node) : node(node) {
    Value state = node.importer.getGenerator();
    auto read = [&](int64_t word) {
      return Expr(node, mx::buildElement(node, state, word),
                  /*isUnsigned=*/true);
    };
    // A node with a seed of its own is the same in every context.
    Shape parts = {read(MX_GENERATOR_ENTROPY),
                   node.hasOutput(0) ? node.source.outputs.front() : kOmitted};
    if (std::optional<double> seed = node.getFloat("seed"))
      parts = {std::bit_cast<int64_t>(*seed)};
    parts.push_back(read(MX_GENERATOR_CALLS));
    for (Value pass : node.importer.passes)
      parts.push_back({node, pass});
    key = getBits(read(MX_GENERATOR_SEED), 0);
    for (Expr part : parts)
      key = getBits(key, part);
  }

  /// Returns a number in [0, 1), of a float type.
  Expr getUniform(Expr position, Type type) const {
    int digits = cast<FloatType>(type).getFPMantissaWidth();
    Expr bits = getBits(key, position) >> (64 - digits);
    bits = convert(node, bits, node.getIntegerType(digits < 32 ? 32 : 64));
    return convert(node, bits, type) * std::ldexp(1.0, -digits);
  }

  /// Uses the transform of Box and Muller.
  Expr getNormal(Expr position, Type type) const {
    position = convert(node, position, node.getI64Type()) * 2;
    Expr radius = apply<math::SqrtOp>(
        -2 * apply<math::LogOp>(1 - getUniform(position, type)));
    return radius * apply<math::CosOp>(2 * std::numbers::pi *
                                       getUniform(position + 1, type));
  }

  /// Builds a tensor from the row-major position of each element.
  Value draw(ArrayRef<Expr> shape, function_ref<Expr(Expr)> body) const {
    Value flat = generate(node, product(shape),
                          [&](Elements at) { return body(at[0]); });
    return reshape(node, flat, shape);
  }

private:
  Node &node;
  Expr key = 0;
};
} // namespace

/// Reads `dtype`, which defaults to that of the input if there is one.
static Type getResultType(Node &node) {
  return node.getNumInputs() && !node.getInt("dtype")
             ? node.getOnnxInputs().front().declared
             : node.getDataType("dtype", /*FLOAT*/ 1);
}

static LogicalResult importRandom(Node &node, bool isNormal) {
  Type declared = getResultType(node);
  if (declared && !declared.isFloat())
    return node.refuse() << "it gives floats, not " << getTypeName(declared);
  Shape shape;
  if (Value like = node.getInput(0))
    shape = node.getShape(like);
  else if (auto sizes = node.getInts("shape"))
    shape = node.requireSizes(Shape(sizes->begin(), sizes->end()));
  else
    node.refuse() << "the attribute 'shape' is missing";
  if (node.hasFailed())
    return failure();

  Type type = getComputeType(declared);
  double offset = node.getFloat(isNormal ? "mean" : "low").value_or(0);
  double scale = isNormal ? node.getFloat("scale").value_or(1)
                          : node.getFloat("high").value_or(1) - offset;
  Source source(node);
  Value numbers = source.draw(shape, [&](Expr position) {
    return offset + scale * (isNormal ? source.getNormal(position, type)
                                      : source.getUniform(position, type));
  });
  return node.setOnnxOutputs({{numbers, declared}});
}

static Value drawUniformLike(Node &node, Value tensor) {
  Source source(node);
  return source.draw(node.getShape(tensor), [&](Expr position) {
    return source.getUniform(position, getElementType(tensor));
  });
}

static LogicalResult importBernoulli(Node &node) {
  Type declared = getResultType(node);
  if (!declared)
    return failure();
  Value chances = node.getInput(0);
  Value outcomes = elementwise(
      node, {drawUniformLike(node, chances), chances}, [&](Elements in) {
        return convert(node, in[0] < in[1], getComputeType(declared));
      });
  return node.setOnnxOutputs({{outcomes, declared}});
}

// A sample is the number of classes whose running total a uniform draw reaches.
static LogicalResult importMultinomial(Node &node) {
  Value logits = node.getInput(0);
  Type declared = node.getDataType("dtype", /*INT32*/ 6);
  if (!declared || failed(node.requireRank(logits, 2, 2, "the input")))
    return failure();
  if (!declared.isSignlessInteger(32) && !declared.isSignlessInteger(64))
    return node.refuse() << "'dtype' must be int32 or int64";
  Expr batch = node.getSize(logits, 0), classes = node.getSize(logits, 1);
  node.require(classes > 0, "there are no classes");
  Shape shape =
      node.requireSizes({batch, node.getInt("sample_size").value_or(1)});
  if (node.hasFailed())
    return failure();

  Type f64 = node.getF64Type();
  Value weights = elementwise(
      node, {logits, reduceKeepingDims(node, logits, 1, Reduction::Max)},
      [&](Elements in) {
        return convert(node, apply<math::ExpOp>(in[0] - in[1]), f64);
      });
  Value totals =
      scanMiddleAxis(node, reshape(node, weights, {batch, classes, 1}),
                     Reduction::Sum, /*isExclusive=*/false);
  Source source(node);
  Value draws = source.draw(
      shape, [&](Expr position) { return source.getUniform(position, f64); });
  Value samples = reduceWindows(
      node, shape, classes - 1, Reduction::Sum, declared, [&](Elements at) {
        Expr target = extract(node, draws, at.take_front(2)) *
                      extract(node, totals, {at[0], classes - 1, 0});
        return convert(node, extract(node, totals, {at[0], at[2], 0}) <= target,
                       declared);
      });
  return node.setOnnxOutputs({{samples, declared}});
}

static LogicalResult importDropout(Node &node) {
  node.disregard({"ratio", "seed"});
  Value x = node.getInput(0);
  Type element = getElementType(x);
  Expr ratio = convert(
      node, node.getInput(1) ? node.getScalar(node.getInput(1)) : 0.5, element);
  Expr drops = false;
  if (Value training = node.getInput(2))
    drops = node.getScalar(training) & (ratio != 0);

  if (drops.is(true) && node.isUsed(1)) {
    node.require((ratio >= 0) & (ratio < 1), "the ratio must be in [0, 1)");
    Value mask = elementwise(node, drawUniformLike(node, x),
                             [&](Elements in) { return in[0] >= ratio; });
    Value kept = elementwise(node, {mask, x}, [&](Elements in) {
      return select(in[0], in[1] / (1 - ratio), 0);
    });
    return node.setOutputs({kept, mask});
  }
  if (drops.is(true))
    node.warn("it was exported in training mode, and drops nothing here, as in "
              "ONNX Runtime; call model.eval() before exporting");
  else
    node.require(!drops, "dropping at random is supported only if "
                         "training_mode and the ratio are constant");
  Type mask = node.getOpset() < 10 ? element : node.getI1Type();
  return node.setOutputs({x, fill(node, node.getShape(x), 1, mask)});
}

void mx::importer::addRandomOperators(OperatorTable &table) {
  auto normal = [](Node &node) {
    return importRandom(node, /*isNormal=*/true);
  };
  auto uniform = [](Node &node) {
    return importRandom(node, /*isNormal=*/false);
  };
  table.add("Bernoulli", "F", importBernoulli);
  table.add("Dropout", "F?RB", importDropout,
            "It drops only if `training_mode` and the ratio are constant, and "
            "its mask is used");
  table.add("Multinomial", "F", importMultinomial);
  table.add("RandomNormal", "", normal);
  table.add("RandomNormalLike", "A", normal);
  table.add("RandomUniform", "", uniform);
  table.add("RandomUniformLike", "A", uniform);
}
