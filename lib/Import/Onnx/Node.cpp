//===- Node.cpp - The inputs, attributes and outputs of a node ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// The names under which partitioning looks for the source of an op.
static constexpr StringLiteral kOperatorAttr = "mx.operator";
static constexpr StringLiteral kAttributesAttr = "mx.attributes";

Node::Node(Importer &importer, Block *block, const GraphNode &source,
           Cursor &cursor)
    : OnnxNode(UnknownLoc::get(source.name.getContext()), block, block->end()),
      importer(importer), source(source), cursor(cursor),
      visible(importer.caller ? *importer.caller : source),
      inputs(importer.lookup(source.inputs)),
      attributesRead(source.attributes.size()) {
  setLoc(NameLoc::get(visible.name));
  while (!inputs.empty() && !inputs.back().declared)
    inputs.pop_back();
}

LogicalResult Node::import() {
  Block *block = getInsertionBlock();
  if (failed(checkInputs()))
    return failure();
  for (OnnxValue &input : inputs)
    if (input.tensor)
      input.tensor = assumeShape(input.tensor, getShape(input.tensor));
  Operation *previous = block->empty() ? nullptr : &block->back();
  if (failed(source.op->import(*this)) && !hasFailed())
    return refuse() << "the import failed";
  if (hasFailed() || failed(checkOutputs()))
    return failure();
  if (&visible == &source)
    tagOps(previous);
  return success();
}

LogicalResult Node::importAs(StringRef name, ArrayRef<Value> tensors) {
  if (hasFailed())
    return failure();
  inputs = llvm::map_to_vector<2>(tensors, [&](Value tensor) {
    return tensor ? inherit(tensor) : OnnxValue();
  });
  return lookupOperator(getContext(), "", name)->import(*this);
}

Value Node::buildAs(StringRef name, ArrayRef<Value> tensors) {
  llvm::SaveAndRestore own(inputs);
  if (failed(importAs(name, tensors)))
    return {};
  return std::exchange(outputs, {}).front().tensor;
}

void Node::tagOps(Operation *previous) {
  NamedAttrList attributes;
  for (const NodeAttribute &attribute : source.attributes)
    if (attribute.value && !attribute.declared)
      attributes.set(attribute.name, attribute.value);
  Block *block = getInsertionBlock();
  auto first = previous ? ++previous->getIterator() : block->begin();
  for (Operation &op : llvm::make_range(first, block->end())) {
    if (op.getLoc() != getLoc() ||
        !isa<linalg::LinalgOp, scf::ForOp, scf::WhileOp, scf::IfOp,
             tensor::ConcatOp, tensor::PadOp, tensor::ExtractSliceOp,
             tensor::InsertSliceOp>(op) ||
        op.hasAttr(kOperatorAttr))
      continue;
    op.setAttr(kOperatorAttr, getStringAttr(source.op->name));
    if (!attributes.empty())
      op.setAttr(kAttributesAttr, attributes.getDictionary(getContext()));
  }
}

std::string Node::describe() const {
  return (visible.op->name + " node '" + visible.name.getValue() + "': ").str();
}

void Node::warn(const Twine &message) {
  importer.warnings.insert(getStringAttr(describe() + message));
}

InFlightDiagnostic Node::report(Fault fault) {
  return importer.report(fault) << describe();
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

/// Returns what a letter of a signature asks for, if `input` is not that.
static StringRef getUnmetDemand(char letter, const OnnxValue &input) {
  if (letter == 'V' || letter == 'S')
    return letter == 'S' && input.tensor ? "a sequence" : "";
  if (!input.tensor)
    return "a tensor";
  bool isBool = input.declared.isInteger(1);
  switch (letter) {
  case 'F':
  case 'R':
    return input.declared.isFloat() ? "" : "floats";
  case 'N':
    return isBool ? "numbers" : "";
  case 'I':
    return input.declared.isSignlessInteger() && !isBool ? ""
                                                         : "signed integers";
  case 'B':
    return isBool ? "" : "booleans";
  default:
    return "";
  }
}

LogicalResult Node::checkInputs() {
  StringRef signature = source.op->inputs;
  bool repeats = signature.consume_back("+");
  auto [required, optional] = signature.split('?');
  std::string letters = (required + optional).str();
  if (inputs.size() > letters.size() && (!repeats || letters.empty()))
    return refuse() << "it has " << inputs.size()
                    << " inputs, but takes at most " << letters.size();
  for (size_t index : llvm::seq(std::max(inputs.size(), required.size()))) {
    if (index >= inputs.size() || !inputs[index].declared) {
      if (index < required.size() || (repeats && index + 1 >= letters.size()))
        return refuse() << "input " << index << " is missing";
      continue;
    }
    const OnnxValue &input = inputs[index];
    char letter = letters[std::min(index, letters.size() - 1)];
    if (StringRef demand = getUnmetDemand(letter, input); !demand.empty())
      return refuse() << "input " << index << " must be " << demand
                      << ", but is "
                      << (input.tensor ? getTypeName(input.declared)
                                       : "a sequence");
    if (input.presence && letter != 'V') {
      require(getScalar(input.presence),
              "input " + Twine(index) + " is an optional without a value");
      inputs[index].presence = {};
    }
    if (!StringRef("FNT").contains(letter))
      continue;
    if (shared && shared != input.declared)
      return refuse() << "input " << index << " is "
                      << getTypeName(input.declared)
                      << ", but an earlier one is " << getTypeName(shared);
    shared = input.declared;
  }
  return success();
}

Value Node::getInput(size_t index) const {
  return index < inputs.size() ? inputs[index].tensor : Value();
}

SmallVector<Value> Node::getInputs() const {
  return llvm::map_to_vector(
      inputs, [](const OnnxValue &input) { return input.tensor; });
}

Expr Node::getElement(Value element) {
  return {*this, element,
          shared && shared.isUnsignedInteger() &&
              getComputeType(shared) == element.getType()};
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

const NodeAttribute *Node::findAttribute(StringRef name) {
  for (auto [index, attribute] : llvm::enumerate(source.attributes)) {
    if (attribute.name.getValue() == name) {
      attributesRead.set(index);
      return &attribute;
    }
  }
  return nullptr;
}

template <typename AttrType>
AttrType Node::getAttribute(StringRef name, StringRef kind) {
  const NodeAttribute *attribute = findAttribute(name);
  if (attribute && !isa_and_nonnull<AttrType>(attribute->value))
    refuse() << "the attribute '" << name << "' must be " << kind;
  return attribute ? dyn_cast_or_null<AttrType>(attribute->value) : AttrType();
}

std::optional<int64_t> Node::getInt(StringRef name) {
  auto value = getAttribute<IntegerAttr>(name, "an integer");
  return value ? std::optional(value.getInt()) : std::nullopt;
}

std::optional<double> Node::getFloat(StringRef name) {
  auto value = getAttribute<FloatAttr>(name, "a float");
  return value ? std::optional(value.getValueAsDouble()) : std::nullopt;
}

std::optional<StringRef> Node::getString(StringRef name) {
  auto value = getAttribute<StringAttr>(name, "a string");
  return value ? std::optional(value.getValue()) : std::nullopt;
}

std::optional<ArrayRef<int64_t>> Node::getInts(StringRef name) {
  auto value = getAttribute<DenseI64ArrayAttr>(name, "a list of integers");
  return value ? std::optional(value.asArrayRef()) : std::nullopt;
}

std::optional<ArrayRef<float>> Node::getFloats(StringRef name) {
  auto value = getAttribute<DenseF32ArrayAttr>(name, "a list of floats");
  return value ? std::optional(value.asArrayRef()) : std::nullopt;
}

std::optional<SmallVector<StringRef>> Node::getStrings(StringRef name) {
  if (auto value = getAttribute<ArrayAttr>(name, "a list of strings"))
    return llvm::to_vector(value.getAsValueRange<StringAttr>());
  return std::nullopt;
}

std::optional<StoredTensor> Node::getTensor(StringRef name) {
  const NodeAttribute *attribute = findAttribute(name);
  if (attribute && attribute->declared)
    return StoredTensor{cast<TypedAttr>(attribute->value), attribute->declared};
  if (attribute)
    refuse() << "the attribute '" << name << "' must be a tensor";
  return std::nullopt;
}

bool Node::getFlag(StringRef name, bool fallback) {
  return getInt(name).value_or(fallback) != 0;
}

StringRef Node::getChoice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef choice = getString(name).value_or(choices.front());
  if (llvm::is_contained(choices, choice))
    return choice;
  refuse() << name << " '" << choice << "' is not supported; it must be one of "
           << llvm::join(choices, ", ");
  return choices.front();
}

FailureOr<int64_t> Node::getAxis(StringRef name, int64_t rank,
                                 std::optional<int64_t> fallback) {
  std::optional<int64_t> axis = getInt(name);
  if (!axis && !fallback)
    return refuse() << "the attribute '" << name << "' is missing";
  return requireAxis(axis ? *axis : *fallback, rank);
}

Type Node::getDataType(StringRef name, std::optional<int64_t> fallback) {
  llvm::Expected<Type> type = getDeclaredType(
      getContext(), getInt(name).value_or(fallback.value_or(0)));
  if (type)
    return *type;
  refuse() << "attribute '" << name << "': " << toString(type.takeError());
  return {};
}

const Graph *Node::getGraph(StringRef name) {
  const NodeAttribute *attribute = findAttribute(name);
  if (attribute && attribute->graph)
    return attribute->graph.get();
  refuse() << "the attribute '" << name << "' must be a graph";
  return nullptr;
}

std::optional<Port> Node::getPort(StringRef name) {
  const NodeAttribute *attribute = findAttribute(name);
  if (attribute && !attribute->type)
    refuse() << "the attribute '" << name << "' must be a type";
  return attribute ? attribute->type : std::nullopt;
}

void Node::disregard(ArrayRef<StringRef> names) {
  for (StringRef name : names)
    findAttribute(name);
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

bool Node::hasOutput(size_t index) const {
  return index < source.outputs.size() && source.outputs[index] != kOmitted;
}

bool Node::isUsed(size_t index) const {
  return hasOutput(index) &&
         cursor.graph.lastUses.contains(source.outputs[index]);
}

void Node::bindOutputs(const Values &values) {
  hasBoundOutputs = true;
  for (auto [id, value] : llvm::zip(source.outputs, values))
    if (id != kOmitted)
      importer[id] = value;
  if (values.size() < source.outputs.size())
    refuse() << "output " << values.size() << " is not supported";
}

OnnxValue Node::inherit(Value tensor) const {
  Type element = getElementType(tensor);
  return {tensor,
          shared && getComputeType(shared) == element ? shared : element};
}

LogicalResult Node::setOutputs(ValueRange values) {
  Values results;
  for (Value value : values) {
    if (!value)
      return failure();
    if (!isa<RankedTensorType>(value.getType()))
      return refuse() << "an output must be a ranked tensor";
    results.push_back(inherit(value));
  }
  return setOnnxOutputs(std::move(results));
}

LogicalResult Node::setOnnxOutputs(Values values) {
  outputs = std::move(values);
  return failure(hasFailed());
}

LogicalResult Node::checkOutputs() {
  for (auto [index, attribute] : llvm::enumerate(source.attributes))
    if (!attributesRead[index])
      return refuse() << "the attribute '" << attribute.name.getValue()
                      << "' is not supported";
  if (hasBoundOutputs)
    return success();
  for (auto [index, id] : llvm::enumerate(source.outputs)) {
    if (id == kOmitted)
      continue;
    if (index >= outputs.size())
      return refuse() << "output " << index << " is not supported";
    if (Value tensor = outputs[index].tensor;
        tensor &&
        !isWithinLimits(cast<ShapedType>(tensor.getType()).getShape()))
      return mismatch() << getLimitsMessage();
    importer[id] = outputs[index];
  }
  return success();
}
