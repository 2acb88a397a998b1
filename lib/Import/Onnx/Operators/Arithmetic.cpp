//===- Arithmetic.cpp - Element-wise arithmetic, comparison and logic -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Support/Evaluator.h"

#include <numeric>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

/// The largest constant exponent that becomes a product.
static constexpr double kMaxUnrolledPower = 8;

/// Returns the operator that applies `formula` to its broadcast inputs.
static auto pointwise(Expr (*formula)(Elements)) {
  return [=](Node &node) {
    return node.setOutputs(elementwise(node, node.getInputs(), formula));
  };
}

template <typename OpType>
static auto unary() {
  return pointwise([](Elements x) { return apply<OpType>(x[0]); });
}

template <Reduction kind>
static Expr combineAll(Elements x) {
  return std::accumulate(x.begin() + 1, x.end(), x[0],
                         [](Expr a, Expr b) { return combine(kind, a, b); });
}

/// Imports a division or remainder. `formula` gets a divisor that cannot trap:
/// an integer one is not 0, and -1 has been moved to the dividend.
static LogicalResult importDivision(Node &node,
                                    function_ref<Expr(Expr, Expr)> formula) {
  if (!getElementType(node.getInput(1)).isFloat())
    requireAll(
        node, node.getInput(1), [](Expr b) { return b != 0; },
        "an integer is divided by zero");
  return node.setOutputs(elementwise(node, node.getInputs(), [&](Elements x) {
    if (x[0].isFloat() || x[0].isUnsigned())
      return formula(x[0], x[1]);
    Expr negates = x[1] == -1;
    return formula(select(negates, -x[0], x[0]), select(negates, 1, x[1]));
  }));
}

static LogicalResult importDiv(Node &node) {
  return importDivision(node, [](Expr a, Expr b) { return a / b; });
}

static LogicalResult importMod(Node &node) {
  bool truncates = node.getFlag("fmod");
  return importDivision(node, [&](Expr a, Expr b) {
    Expr rest = a % b;
    if (truncates || a.isUnsigned())
      return rest;
    rest = select((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
    return a.isFloat() ? select(rest == 0, select(b < 0, b.like(-0.0), 0), rest)
                       : rest;
  });
}

static std::optional<double> getOnlyNumber(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  if (!type.hasStaticShape() || type.getNumElements() != 1)
    return std::nullopt;
  std::optional<ConstantData> data = evaluateConstant(tensor);
  if (!data)
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(data->getElement(0)))
    return real.getValueAsDouble();
  return cast<IntegerAttr>(data->getElement(0)).getInt();
}

static LogicalResult importPow(Node &node) {
  Value base = node.getInput(0);
  Type element = getElementType(base);
  bool hasNoSign = node.getOnnxInputs()[1].declared.isUnsignedInteger();
  std::optional<double> power = getOnlyNumber(node.getInput(1));
  return node.setOutputs(elementwise(node, node.getInputs(), [&](Elements x) {
    if (power == 0.5 && element.isFloat())
      return apply<math::SqrtOp>(x[0]);
    if (power && *power == std::trunc(*power) && *power >= 0 &&
        *power <= kMaxUnrolledPower)
      return x[0].like(product(Shape(size_t(*power), x[0])));
    Type real = element.isFloat() ? element : node.getF64Type();
    Expr a = convert(node, x[0], real);
    Expr b = convert(node, {node, x[1].getValue(), hasNoSign}, real);
    Value result = math::PowFOp::create(node, a.getValue(), b.getValue());
    return convert(node, {node, result},
                   element.isFloat() ? element
                                     : node.getOnnxInputs().front().declared);
  }));
}

static LogicalResult importClip(Node &node) {
  Value x = node.getInput(0);
  SmallVector<Value> operands = node.getInputs();
  llvm::erase(operands, Value());
  return node.setOutputs(elementwise(node, operands, [&](Elements in) {
    auto getBound = [&](StringRef name, size_t input) -> std::optional<Expr> {
      if (node.getInput(input))
        return input == 1 ? in[1] : in.back();
      return getElementType(x).isFloat() ? node.getFloat(name) : std::nullopt;
    };
    std::optional<Expr> low = getBound("min", 1), high = getBound("max", 2);
    if (auto real =
            dyn_cast<FloatType>(node.getOnnxInputs().front().declared)) {
      double largest =
          APFloat::getLargest(real.getFloatSemantics()).convertToDouble();
      low = low.value_or(-largest);
      high = high.value_or(largest);
    }
    Expr raised = low ? max(in[0], *low) : in[0];
    return high ? min(raised, *high) : raised;
  }));
}

static LogicalResult importIsInf(Node &node) {
  bool below = node.getFlag("detect_negative", true);
  bool above = node.getFlag("detect_positive", true);
  return node.setOutputs(elementwise(node, node.getInput(0), [&](Elements x) {
    return ((x[0] == -HUGE_VAL) & below) | ((x[0] == HUGE_VAL) & above);
  }));
}

static LogicalResult castInput(Node &node, Type declared) {
  // These concern 8-bit floats alone.
  node.disregard({"saturate", "round_mode"});
  if (!declared)
    return failure();
  const OnnxValue &input = node.getOnnxInputs().front();
  Type compute = getComputeType(declared);
  bool rounds = declared.isFloat() && declared != compute;
  Value result = input.tensor;
  if (declared != input.declared &&
      (rounds || compute != getElementType(result)))
    result = elementwise(node, result, [&](Elements x) {
      return convert(node, convert(node, x[0], declared), compute);
    });
  return node.setOnnxOutputs({{result, declared}});
}

void importer::addArithmeticOperators(OperatorTable &table) {
  table.add("Acos", "F", unary<math::AcosOp>());
  table.add("Acosh", "F", unary<math::AcoshOp>());
  table.add("Asin", "F", unary<math::AsinOp>());
  table.add("Asinh", "F", unary<math::AsinhOp>());
  table.add("Atan", "F", unary<math::AtanOp>());
  table.add("Atanh", "F", unary<math::AtanhOp>());
  table.add("Ceil", "F", unary<math::CeilOp>());
  table.add("Cos", "F", unary<math::CosOp>());
  table.add("Cosh", "F", unary<math::CoshOp>());
  table.add("Erf", "F", unary<math::ErfOp>());
  table.add("Exp", "F", unary<math::ExpOp>());
  table.add("Expm1", "F", unary<math::ExpM1Op>());
  table.add("Floor", "F", unary<math::FloorOp>());
  table.add("Log", "F", unary<math::LogOp>());
  table.add("Log1p", "F", unary<math::Log1pOp>());
  table.add("Round", "F", unary<math::RoundEvenOp>());
  table.add("Sin", "F", unary<math::SinOp>());
  table.add("Sinh", "F", unary<math::SinhOp>());
  table.add("Sqrt", "F", unary<math::SqrtOp>());
  table.add("Tan", "F", unary<math::TanOp>());

  auto add = [&](StringRef name, StringRef inputs, Expr (*formula)(Elements)) {
    table.add(name, inputs, pointwise(formula));
  };
  add("Abs", "N", [](Elements x) { return abs(x[0]); });
  add("Neg", "N", [](Elements x) { return -x[0]; });
  add("Reciprocal", "F", [](Elements x) { return 1 / x[0]; });
  add("Sign", "N", [](Elements x) {
    return select(x[0] > 0, 1, select(x[0] < 0, -1, x[0]));
  });
  add("Add", "NN", [](Elements x) { return x[0] + x[1]; });
  add("Sub", "NN", [](Elements x) { return x[0] - x[1]; });
  add("Mul", "NN", [](Elements x) { return x[0] * x[1]; });
  add("Max", "N+", combineAll<Reduction::Max>);
  add("Min", "N+", combineAll<Reduction::Min>);
  add("Sum", "N+", combineAll<Reduction::Sum>);
  add("Mean", "F+",
      [](Elements x) { return combineAll<Reduction::Sum>(x) / x.size(); });
  add("Equal", "TT", [](Elements x) { return x[0] == x[1]; });
  add("Greater", "NN", [](Elements x) { return x[0] > x[1]; });
  add("GreaterOrEqual", "NN", [](Elements x) { return x[0] >= x[1]; });
  add("Less", "NN", [](Elements x) { return x[0] < x[1]; });
  add("LessOrEqual", "NN", [](Elements x) { return x[0] <= x[1]; });
  add("IsNaN", "F", [](Elements x) { return isNan(x[0]); });
  add("And", "BB", [](Elements x) { return x[0] & x[1]; });
  add("Not", "B", [](Elements x) { return !x[0]; });
  add("Or", "BB", [](Elements x) { return x[0] | x[1]; });
  add("Xor", "BB", [](Elements x) { return x[0] ^ x[1]; });
  add("Where", "BTT", [](Elements x) { return select(x[0], x[1], x[2]); });

  table.add("Cast", "T", [](Node &node) {
    return castInput(node, node.getDataType("to", std::nullopt));
  });
  table.add("CastLike", "TA", [](Node &node) {
    return castInput(node, node.getOnnxInputs()[1].declared);
  });
  table.add("Clip", "N?NN", importClip);
  table.add("Div", "NN", importDiv);
  table.add("IsInf", "F", importIsInf);
  table.add("Mod", "NN", importMod);
  table.add("Pow", "NA", importPow);
}
