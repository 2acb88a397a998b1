//===- Loops.cpp - Loop and Scan ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Branches.h"
#include "Carrying.h"
#include "Stacks.h"

using namespace mlir;
using namespace mlir::mx::importer;

namespace {
/// The subgraph of a Loop or Scan, some of whose inputs are carried.
class Body {
public:
  /// The carried values start at these positions of the inputs and outputs.
  Body(Node &node, const Graph &graph, size_t firstInput, size_t firstOutput,
       ArrayRef<OnnxValue> inits);

  /// Builds the loop. `enter` binds the inputs that are not carried. Returns
  /// the final carried values, then the stacked scan outputs.
  FailureOr<Values> build(Expr limit, Expr enters,
                          function_ref<void(Expr)> enter);

  /// Whether the carried values that `build` gave hold. See `LoopResults`.
  Expr isValid = true;

private:
  Node &node;
  const Graph &graph;
  ArrayRef<ValueId> inputs, outputs;
  ArrayRef<Port> ports;
  ArrayRef<OnnxValue> inits;
  /// The values that the body changes. The others, often weights, are used as
  /// they are.
  SmallVector<size_t> changing;
};
} // namespace

static Values stackScanned(Node &node, Values sequences) {
  for (OnnxValue &value : sequences)
    value = {requireUniform(node, value.pieces.front(),
                            "the tensors that the passes give differ in shape")
                 .tensor,
             value.declared};
  return sequences;
}

Body::Body(Node &node, const Graph &graph, size_t firstInput,
           size_t firstOutput, ArrayRef<OnnxValue> inits)
    : node(node), graph(graph),
      inputs(ArrayRef(graph.inputs).slice(firstInput, inits.size())),
      outputs(ArrayRef(graph.outputs).drop_front(firstOutput)),
      ports(ArrayRef(graph.ports).drop_front(firstInput)), inits(inits) {
  DenseMap<ValueId, ValueId> origins;
  auto getOrigin = [&](ValueId id) { return origins.lookup_or(id, id); };
  for (const GraphNode &inner : graph.nodes)
    if (inner.op->name == "Identity" && inner.op->domain.empty() &&
        inner.inputs.size() == 1 && inner.outputs.size() == 1)
      origins.insert({inner.outputs.front(), getOrigin(inner.inputs.front())});
  for (auto [index, input] : llvm::enumerate(inputs))
    if (getOrigin(outputs[index]) != input)
      changing.push_back(index);
}

FailureOr<Values> Body::build(Expr limit, Expr enters,
                              function_ref<void(Expr)> enter) {
  Importer &importer = node.importer;
  SmallVector<CarriedValue, 0> carried;
  for (size_t index : changing)
    carried.push_back({inits[index], ports[index].name,
                       graph.lastUses.contains(inputs[index])});
  auto pass = [&](Expr number, const Values &values) -> FailureOr<Iteration> {
    for (auto [id, init] : llvm::zip_equal(inputs, inits))
      importer[id] = init;
    for (auto [index, value] : llvm::zip_equal(changing, values))
      importer[inputs[index]] = value;
    enter(number);
    if (node.hasFailed())
      return failure();
    FailureOr<Values> all =
        importer.importGraph(node.getInsertionBlock(), graph);
    if (failed(all))
      return failure();
    Iteration iteration;
    if (all->size() > outputs.size()) {
      if (!all->front().tensor || !all->front().declared.isInteger(1))
        return node.refuse() << "the body's first output must be a boolean";
      iteration.proceeds = node.getScalar(all->front().tensor);
    }
    ArrayRef<OnnxValue> given = ArrayRef(*all).take_back(outputs.size());
    for (size_t index : changing)
      iteration.values.push_back(given[index]);
    llvm::append_range(iteration.values, given.drop_front(inits.size()));
    return iteration;
  };
  FailureOr<LoopResults> finals = buildLoop(node, limit, enters, carried, pass);
  if (failed(finals))
    return failure();
  isValid = finals->isValid;
  Values results(inits);
  for (auto [index, value] : llvm::zip_equal(changing, finals->carried))
    results[index] = value;
  llvm::append_range(results, stackScanned(node, finals->scanned));
  return results;
}

static constexpr StringLiteral kNoPass =
    "the first pass changes the rank of a carried value, so there must be one";

/// Binds the outputs of a loop whose first pass, if any, changes some ranks.
static LogicalResult setSettledOutputs(Node &node, Expr hasRun,
                                       ArrayRef<OnnxValue> inits,
                                       const Values &results) {
  Values unchanged = results;
  llvm::copy(inits, unchanged.begin());
  if (succeeded(fork(node, [&](RestFn rest) {
        return buildBranches(
            node, hasRun, {"a loop that runs", "a loop that does not run"},
            [&](size_t side) { return rest(side ? unchanged : results); });
      })))
    return success();
  if (node.importer.error->fault != Fault::Divergence)
    return failure();
  node.importer.error.reset();
  node.require(hasRun, kNoPass);
  node.bindOutputs(results);
  return success();
}

static LogicalResult importLoop(Node &node) {
  const Graph *graph = node.getGraph("body");
  if (!graph)
    return failure();
  ArrayRef<OnnxValue> inits = node.getOnnxInputs();
  inits = inits.drop_front(std::min<size_t>(inits.size(), 2));
  if (graph->inputs.size() != 2 + inits.size() ||
      graph->outputs.size() < 1 + inits.size())
    return node.refuse() << "with " << inits.size()
                         << " carried values, the body needs "
                         << 2 + inits.size() << " inputs and at least "
                         << 1 + inits.size() << " outputs";
  Value count = node.getInput(0), condition = node.getInput(1);
  Expr limit = count ? toIndex(node.getScalar(count))
                     : std::numeric_limits<int64_t>::max();
  Expr enters = condition ? node.getScalar(condition) : true;
  Body body(node, *graph, 2, 1, inits);
  FailureOr<Values> results = body.build(limit, enters, [&](Expr pass) {
    // These take the ranks that the body declares, as in ONNX Runtime.
    auto bind = [&](size_t index, int64_t fallback, Expr scalar, Type type) {
      ArrayAttr declared = graph->ports[index].shape;
      SmallVector<int64_t> shape(declared ? !declared.empty() : fallback, 1);
      node.importer[graph->inputs[index]] = {
          fromElements(node, shape, scalar, type), type};
    };
    bind(0, 0, pass, node.getI64Type());
    bind(1, condition ? getRank(condition) : 0, true, node.getI1Type());
  });
  if (failed(results))
    return failure();
  return body.isValid.is(true)
             ? node.setOnnxOutputs(*results)
             : setSettledOutputs(node, body.isValid, inits, *results);
}

/// Reads a list with an entry for each of `count` tensors, 0 by default.
static SmallVector<int64_t> getScanAttribute(Node &node, StringRef name,
                                             size_t count) {
  SmallVector<int64_t> list(node.getInts(name).value_or(ArrayRef<int64_t>()));
  if (!list.empty() && list.size() != count)
    node.refuse() << "'" << name << "' must have " << count << " entries";
  list.resize(count);
  return list;
}

/// Scans the last `numScanned` of `inputs`, as far as `length` if it is given.
static FailureOr<Values> scan(Node &node, const Graph &graph,
                              ArrayRef<OnnxValue> inputs, size_t numScanned,
                              std::optional<Expr> length = {}) {
  ArrayRef<OnnxValue> states = inputs.drop_back(numScanned),
                      scanned = inputs.take_back(numScanned);
  size_t numStacked = graph.outputs.size() - states.size();
  auto axes = getScanAttribute(node, "scan_input_axes", numScanned);
  auto isBackward = getScanAttribute(
      node, node.getOpset() < 9 ? "directions" : "scan_input_directions",
      numScanned);
  std::optional<Expr> size;
  for (auto [input, axis] : llvm::zip(scanned, axes)) {
    FailureOr<int64_t> valid = node.requireAxis(axis, getRank(input.tensor));
    if (failed(valid))
      return failure();
    Expr own = node.getSize(input.tensor, axis = *valid);
    size = node.requireEqual(size.value_or(own), own,
                             "the lengths of the scanned inputs");
  }
  Expr steps = length.value_or(*size);
  node.require((steps >= 0) & (steps <= *size),
               "a length is negative or longer than the sequence");

  Body body(node, graph, 0, 0, states);
  FailureOr<Values> results = body.build(steps, true, [&](Expr step) {
    for (auto [id, input, axis, backward] :
         llvm::zip(ArrayRef(graph.inputs).take_back(numScanned), scanned, axes,
                   isBackward))
      node.importer[id] = {Box(node, input.tensor)
                               .pick(axis, backward ? steps - 1 - step : step)
                               .extract(),
                           input.declared};
  });
  if (failed(results))
    return failure();
  node.require(body.isValid, kNoPass);
  for (auto [result, axis, backward] : llvm::zip(
           MutableArrayRef(*results).take_back(numStacked),
           getScanAttribute(node, "scan_output_axes", numStacked),
           getScanAttribute(node, "scan_output_directions", numStacked))) {
    Value &stack = result.tensor;
    FailureOr<int64_t> place = node.requireAxis(axis, getRank(stack));
    if (failed(place))
      return failure();
    if (backward)
      stack = reverse(node, stack, 0);
    Shape none(getRank(stack), 0), missing = none;
    missing[0] = *size - steps;
    stack = moveAxis(node, length ? pad(node, stack, none, missing, 0) : stack,
                     0, *place);
  }
  return results;
}

/// In opset 8, every input has a batch dimension, and each row its own length.
static FailureOr<Values> scanBatch(Node &node, const Graph &graph,
                                   ArrayRef<OnnxValue> inputs,
                                   size_t numScanned) {
  std::optional<Expr> batch;
  for (const OnnxValue &input : inputs) {
    if (failed(node.requireRank(input.tensor, 1, kMaxRank, "an input")))
      return failure();
    Expr own = node.getSize(input.tensor, 0);
    batch = node.requireEqual(batch.value_or(own), own, "the batch sizes");
  }
  Value lengths = node.getInput(0);
  if (lengths && !getElementType(lengths).isInteger(64))
    return node.refuse() << "sequence_lens must be int64";
  if (lengths &&
      !(lengths = node.requireShape(lengths, *batch, "sequence_lens")))
    return failure();
  FailureOr<LoopResults> all = buildLoop(
      node, *batch, true, {},
      [&](Expr row, const Values &) -> FailureOr<Iteration> {
        Values rows(inputs);
        for (OnnxValue &input : rows)
          input.tensor = Box(node, input.tensor).pick(0, row).extract();
        std::optional<Expr> length;
        if (lengths)
          length = toIndex(extract(node, lengths, row));
        FailureOr<Values> results = scan(node, graph, rows, numScanned, length);
        if (failed(results))
          return failure();
        return Iteration{true, *results};
      });
  if (failed(all))
    return failure();
  return stackScanned(node, all->scanned);
}

static LogicalResult importScan(Node &node) {
  const Graph *graph = node.getGraph("body");
  if (!graph)
    return failure();
  bool isBatched = node.getOpset() < 9;
  ArrayRef<OnnxValue> inputs = node.getOnnxInputs();
  inputs = inputs.drop_front(isBatched && !inputs.empty());
  int64_t numScanned = node.getInt("num_scan_inputs").value_or(0);
  if (numScanned < 1 || numScanned > std::ssize(inputs) ||
      (!isBatched && !node.getInput(0)))
    return node.refuse() << "'num_scan_inputs' does not suit the inputs";
  if (graph->inputs.size() != inputs.size() ||
      graph->outputs.size() < inputs.size() - numScanned)
    return node.refuse()
           << "the body's inputs and outputs do not match the node's";
  FailureOr<Values> results = isBatched
                                  ? scanBatch(node, *graph, inputs, numScanned)
                                  : scan(node, *graph, inputs, numScanned);
  return failed(results) ? failure() : node.setOnnxOutputs(*results);
}

void mx::importer::addLoopOperators(OperatorTable &table) {
  table.add("Loop", "?IBV+", importLoop,
            "Only the first pass may change the rank of a carried tensor");
  table.add("Scan", "?AA+", importScan);
}
