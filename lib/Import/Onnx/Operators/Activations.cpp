//===- Activations.cpp - Activation functions -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Activations.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlir::mx::importer;

static Expr exp(Expr x) { return apply<math::ExpOp>(x); }
static Expr tanh(Expr x) { return apply<math::TanhOp>(x); }
static Expr sigmoid(Expr x) { return 1 / (1 + exp(-x)); }

/// In the form that does not overflow.
static Expr softplus(Expr x) {
  return max(x, 0) + apply<math::Log1pOp>(exp(-abs(x)));
}

namespace {
struct Activation {
  struct Parameter {
    StringRef name;
    float fallback = 0;
  };

  StringRef name;
  Expr (*formula)(Expr x, double a, double b);
  std::array<Parameter, 2> parameters;
};
} // namespace

// Each `select` is written so that a NaN takes the side that keeps it.
static constexpr Activation kActivations[] = {
    {"Celu",
     [](Expr x, double a, double) {
       return select(x < 0, a * (exp(x / a) - 1), x);
     },
     {{{"alpha", 1}}}},
    {"Elu",
     [](Expr x, double a, double) {
       return select(x < 0, a * (exp(x) - 1), x);
     },
     {{{"alpha", 1}}}},
    {"HardSigmoid",
     [](Expr x, double a, double b) { return clamp(a * x + b, 0, 1); },
     {{{"alpha", 0.2}, {"beta", 0.5}}}},
    {"HardSwish", [](Expr x, auto...) { return x * clamp(x / 6 + 0.5, 0, 1); }},
    {"LeakyRelu",
     [](Expr x, double a, double) { return select(x < 0, a * x, x); },
     {{{"alpha", 0.01}}}},
    {"Mish", [](Expr x, auto...) { return x * tanh(softplus(x)); }},
    {"Relu", [](Expr x, auto...) { return max(x, 0); }},
    {"Selu",
     [](Expr x, double a, double b) {
       return b * select(x <= 0, a * (exp(x) - 1), x);
     },
     {{{"alpha", 1.67326319217681884765625},
       {"gamma", 1.05070102214813232421875}}}},
    {"Sigmoid", [](Expr x, auto...) { return sigmoid(x); }},
    {"Softplus", [](Expr x, auto...) { return softplus(x); }},
    {"Softsign",
     [](Expr x, auto...) {
       // An infinity would give NaN. The quotient is 1 well before this bound.
       x = clamp(x, -1e30, 1e30);
       return x / (1 + abs(x));
     }},
    {"Swish",
     [](Expr x, double a, double) { return x * sigmoid(a * x); },
     {{{"alpha", 1}}}},
    {"Tanh", [](Expr x, auto...) { return tanh(x); }},
    {"ThresholdedRelu",
     [](Expr x, double a, double) { return select(x <= a, 0, x); },
     {{{"alpha", 1}}}}};

Value mx::importer::applyActivation(Node &node, Value tensor, StringRef name,
                                    ArrayRef<float> parameters) {
  if (name == "Clip" && parameters.size() == 2)
    return elementwise(node, tensor, [&](Elements x) {
      return clamp(x[0], parameters[0], parameters[1]);
    });
  const Activation *activation = llvm::find_if(
      kActivations, [&](const Activation &row) { return row.name == name; });
  if (activation == std::end(kActivations)) {
    node.refuse() << "the activation '" << name << "' is not supported";
    return {};
  }
  auto get = [&](size_t index) {
    return index < parameters.size() ? parameters[index]
                                     : activation->parameters[index].fallback;
  };
  return elementwise(node, tensor, [&](Elements x) {
    return activation->formula(x[0], get(0), get(1));
  });
}

static LogicalResult importActivation(Node &node,
                                      const Activation &activation) {
  SmallVector<float> parameters;
  for (auto [name, fallback] : activation.parameters)
    if (!name.empty())
      parameters.push_back(node.getFloat(name).value_or(fallback));
  return node.setOutputs(
      applyActivation(node, node.getInput(0), activation.name, parameters));
}

static LogicalResult importGelu(Node &node) {
  bool isExact = node.getChoice("approximate", {"none", "tanh"}) == "none";
  return node.setOutputs(elementwise(node, node.getInput(0), [&](Elements in) {
    Expr x = in[0];
    if (isExact)
      return 0.5 * x * (1 + apply<math::ErfOp>(x * (std::numbers::sqrt2 / 2)));
    // This is (1 + tanh(u)) / 2, without its cancellation.
    return x * sigmoid(std::sqrt(8 / std::numbers::pi) *
                       (x + 0.044715 * x * x * x));
  }));
}

static LogicalResult importPRelu(Node &node) {
  return node.setOutputs(elementwise(node, node.getInputs(), [](Elements in) {
    return select(in[0] < 0, in[1] * in[0], in[0]);
  }));
}

void mx::importer::addActivationOperators(OperatorTable &table) {
  for (const Activation &activation : kActivations)
    table.add(activation.name, activation.name == "Relu" ? "N" : "F",
              [&](Node &node) { return importActivation(node, activation); });
  table.add("Gelu", "F", importGelu);
  table.add("PRelu", "NN", importPRelu);
}
