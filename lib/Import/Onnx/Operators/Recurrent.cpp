//===- Recurrent.cpp - LSTM, GRU and RNN ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mx/Dialect/Lstm/Lstm.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using lstm::ActivationKind;

namespace {
/// What tells the three operators apart.
struct Recurrence {
  int64_t gates;
  SmallVector<StringRef> activations;
  int64_t states;
};

/// The operands and attributes of one direction. Most may be null.
struct Direction {
  Value x, w, r, bias, recurrentBias, hidden, cell, peepholes, lengths;
  bool isReverse;
  FloatAttr clip;
  lstm::ActivationsAttr activations;
};

enum Input { X, W, R, B, Lengths, Hidden, Cell, Peepholes };
} // namespace

/// Returns the activations of all directions. The alphas and betas go, in
/// order, to those that take them.
static FailureOr<SmallVector<lstm::ActivationAttr>>
getActivations(Node &node, const Recurrence &kind, size_t directions) {
  // An omitted parameter takes the default of the operator of that name.
  static constexpr std::tuple<StringLiteral, ActivationKind, float, float>
      kKnown[] = {{"Relu", ActivationKind::Relu, 0, 0},
                  {"Tanh", ActivationKind::Tanh, 0, 0},
                  {"Sigmoid", ActivationKind::Sigmoid, 0, 0},
                  {"Affine", ActivationKind::Affine, 1, 0},
                  {"LeakyRelu", ActivationKind::LeakyRelu, 0.01, 0},
                  {"ThresholdedRelu", ActivationKind::ThresholdedRelu, 1, 0},
                  {"ScaledTanh", ActivationKind::ScaledTanh, 1, 1},
                  {"HardSigmoid", ActivationKind::HardSigmoid, 0.2, 0.5},
                  {"Elu", ActivationKind::Elu, 1, 0},
                  {"Softsign", ActivationKind::Softsign, 0, 0},
                  {"Softplus", ActivationKind::Softplus, 0, 0}};

  SmallVector<StringRef> names =
      node.getStrings("activations").value_or(SmallVector<StringRef>());
  size_t count = directions * kind.activations.size();
  if (names.empty())
    while (names.size() < count)
      names.append(kind.activations);
  // RNN's default is a pair whatever the direction, and exporters spell it out.
  if (count == 1 && names.size() == 2)
    names.pop_back();
  if (names.size() != count)
    return node.refuse() << "it needs " << count << " activations, but has "
                         << names.size();

  ArrayRef<float> given[] = {
      node.getFloats("activation_alpha").value_or(ArrayRef<float>()),
      node.getFloats("activation_beta").value_or(ArrayRef<float>())};
  SmallVector<lstm::ActivationAttr> activations;
  for (StringRef name : names) {
    const auto *row = llvm::find_if(kKnown, [&](const auto &known) {
      return name.equals_insensitive(std::get<0>(known));
    });
    if (row == std::end(kKnown))
      return node.refuse() << "the activation '" << name
                           << "' is not supported";
    auto [spelling, function, alpha, beta] = *row;
    SmallVector<double> parameters = {alpha, beta};
    parameters.resize(lstm::getNumParameters(function));
    for (auto [parameter, list] : llvm::zip(parameters, given))
      if (!list.empty())
        parameter = list.consume_front();
    if (!llvm::all_of(parameters,
                      [](double number) { return std::isfinite(number); }))
      return node.refuse() << "a parameter of '" << name << "' is not finite";
    activations.push_back(
        lstm::ActivationAttr::get(node.getContext(), function, parameters));
  }
  return activations;
}

/// Checks all shapes. Returns the inputs in time-major layout.
static FailureOr<SmallVector<Value>> getInputs(Node &node,
                                               const Recurrence &kind,
                                               int64_t directions,
                                               bool isBatchMajor) {
  SmallVector<Value> in = node.getInputs();
  in.resize(Peepholes + 1);
  if (failed(node.requireRank(in[X], 3, 3, "X")) ||
      failed(node.requireRank(in[W], 3, 3, "W")) ||
      failed(node.requireRank(in[R], 3, 3, "R")))
    return failure();
  if (kind.states == 2 &&
      (kind.gates * node.getSize(in[R], 2) < node.getSize(in[R], 1)).is(true))
    return node.refuse()
           << "R has fewer columns than there are hidden units. PyTorch writes "
              "this for an LSTM with proj_size, which ONNX's LSTM cannot "
              "express; "
              "export the projection as a separate cell in a scripted loop";

  Expr hidden = node.getSize(in[R], 2);
  if (std::optional<int64_t> size = node.getInt("hidden_size"))
    hidden =
        node.requireEqual(hidden, *size, "hidden_size and the last size of R");
  node.require(hidden > 0, "there are no hidden units");
  Expr rows = kind.gates * hidden,
       batch = node.getSize(in[X], isBatchMajor ? 0 : 1);
  Shape state = isBatchMajor ? Shape{batch, directions, hidden}
                             : Shape{directions, batch, hidden};
  const std::tuple<Input, StringRef, Shape> shapes[] = {
      {W, "W", {directions, rows, node.getSize(in[X], 2)}},
      {R, "R", {directions, rows, hidden}},
      {B, "B", {directions, 2 * rows}},
      {Lengths, "sequence_lens", {batch}},
      {Hidden, "initial_h", state},
      {Cell, "initial_c", state},
      {Peepholes, "P", {directions, 3 * hidden}}};
  for (const auto &[index, name, shape] : shapes)
    if (in[index] && !(in[index] = node.requireShape(in[index], shape, name)))
      return failure();
  if (in[Lengths] && getElementType(in[Lengths]).getIntOrFloatBitWidth() < 32)
    return node.refuse() << "sequence_lens must be int32";

  for (Value &input : in)
    if (input)
      input = node.assumeShape(input, node.getShape(input));
  for (Input index : {X, Hidden, Cell})
    if (isBatchMajor && in[index])
      in[index] = transpose(node, in[index], {1, 0, 2});
  return in;
}

/// Imports a layer, whose directions `build` makes into ops of the dialect.
static LogicalResult
importLayer(Node &node, const Recurrence &kind,
            function_ref<Operation *(const Direction &)> build) {
  node.getContext()->loadDialect<lstm::LstmDialect>();
  StringRef direction =
      node.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  int64_t layout = node.getInt("layout").value_or(0);
  if (layout != 0 && layout != 1)
    return node.refuse() << "'layout' must be 0 or 1";
  double clip = node.getFloat("clip").value_or(HUGE_VAL);
  if (!(clip > 0))
    return node.refuse() << "'clip' must be positive";
  auto activations = getActivations(node, kind, directions);
  FailureOr<SmallVector<Value>> in = getInputs(node, kind, directions, layout);
  if (node.hasFailed())
    return failure();

  Shape sizes = node.getShape((*in)[X]);
  sizes[2] = node.getSize((*in)[R], 2);
  Expr rows = node.getSize((*in)[R], 1);
  SmallVector<SmallVector<Value>> parts(1 + kind.states);
  for (int64_t index : llvm::seq(directions)) {
    auto pick = [&](Input input) {
      return (*in)[input] ? Box(node, (*in)[input]).pick(0, index).extract()
                          : Value();
    };
    auto pickBias = [&](Expr offset) {
      return (*in)[B] ? Box(node, (*in)[B])
                            .pick(0, index)
                            .narrow(1, offset, rows)
                            .extract()
                      : Value();
    };
    size_t count = kind.activations.size();
    Operation *op =
        build({(*in)[X], pick(W), pick(R), pickBias(0), pickBias(rows),
               pick(Hidden), pick(Cell), pick(Peepholes), (*in)[Lengths],
               direction == "reverse" || index == 1,
               std::isinf(clip) ? FloatAttr() : node.getF64FloatAttr(clip),
               node.getStrings("activations")
                   ? lstm::ActivationsAttr::get(
                         node.getContext(),
                         ArrayRef(*activations).slice(index * count, count))
                   : lstm::ActivationsAttr()});
    // The direction's axis comes before the batch's.
    for (auto [result, list] : llvm::zip_equal(op->getResults(), parts)) {
      int64_t rank = getRank(result);
      list.push_back(unsqueeze(
          node, node.assumeShape(result, ArrayRef(sizes).take_back(rank)),
          rank - 2));
    }
  }

  SmallVector<Value> outputs;
  for (ArrayRef<Value> list : parts) {
    int64_t rank = getRank(list.front());
    Value joined = concat(node, list, rank - 3);
    outputs.push_back(layout && joined ? moveAxis(node, joined, rank - 2, 0)
                                       : joined);
  }
  return node.setOutputs(outputs);
}

static LogicalResult importLstm(Node &node) {
  return importLayer(
      node, {4, {"Sigmoid", "Tanh", "Tanh"}, 2}, [&](const Direction &d) {
        return lstm::SequenceOp::create(
            node, d.x, d.w, d.r, d.bias, d.recurrentBias, d.hidden, d.cell,
            d.peepholes, d.lengths, d.isReverse, d.clip, d.activations,
            node.getFlag("input_forget"));
      });
}

static LogicalResult importGru(Node &node) {
  return importLayer(
      node, {3, {"Sigmoid", "Tanh"}, 1}, [&](const Direction &d) {
        return lstm::GruSequenceOp::create(node, d.x, d.w, d.r, d.bias,
                                           d.recurrentBias, d.hidden, d.lengths,
                                           d.isReverse, d.clip, d.activations,
                                           node.getFlag("linear_before_reset"));
      });
}

static LogicalResult importRnn(Node &node) {
  return importLayer(node, {1, {"Tanh"}, 1}, [&](const Direction &d) {
    return lstm::RnnSequenceOp::create(node, d.x, d.w, d.r, d.bias,
                                       d.recurrentBias, d.hidden, d.lengths,
                                       d.isReverse, d.clip, d.activations);
  });
}

void importer::addRecurrentOperators(OperatorTable &table) {
  table.add("GRU", "FFF?FIF", importGru);
  table.add("LSTM", "FFF?FIFFF", importLstm);
  table.add("RNN", "FFF?FIF", importRnn);
}
