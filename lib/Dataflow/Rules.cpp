//===- Rules.cpp - Checking a device file's conditions --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Annotation.h"
#include "Operators.h"

#include "mx/Dataflow/Cost.h"
#include "mx/Support/Constants.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx::dataflow;
namespace json = llvm::json;

using Refusal = std::optional<std::string>;

/// Converts an attribute to what a device file would write for it.
static json::Value toJson(Attribute attribute) {
  if (!attribute)
    return nullptr;
  if (isa<UnitAttr>(attribute))
    return true;
  if (auto flag = dyn_cast<BoolAttr>(attribute))
    return flag.getValue();
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    return integer.getValue().getSExtValue();
  if (auto real = dyn_cast<FloatAttr>(attribute))
    return real.getValueAsDouble();
  if (auto string = dyn_cast<StringAttr>(attribute))
    return json::isUTF8(string) ? string.str() : json::fixUTF8(string);
  if (auto integers = dyn_cast<DenseI64ArrayAttr>(attribute))
    return json::Array(integers.asArrayRef());
  if (auto array = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(array, toJson));

  // An enumerator prints as `#dialect.name<value>` or `#dialect<name value>`.
  std::string text = llvm::formatv("{0}", attribute);
  StringRef value = StringRef(text).split('<').second.drop_back();
  return value.substr(value.find(' ') + 1).str();
}

/// ONNX's attributes are single precision, so 0.1 in a file must match 0.1f.
static bool isSameValue(const json::Value &a, const json::Value &b) {
  if (a.getAsNumber() && b.getAsNumber() && !a.getAsInteger())
    return float(*a.getAsNumber()) == float(*b.getAsNumber());
  if (a.getAsArray() && b.getAsArray())
    return llvm::equal(*a.getAsArray(), *b.getAsArray(), isSameValue);
  return a == b;
}

static Refusal checkAttributes(OperatorOp op, const OperatorRule &rule) {
  for (const auto &[name, allowed] : rule.attributes) {
    json::Value actual =
        toJson(op.getParameters() ? op.getParameters()->get(name) : nullptr);
    if (llvm::none_of(allowed, [&](const json::Value &value) {
          return isSameValue(value, actual);
        }))
      return llvm::formatv("'attributes.{0}' does not allow {1}", name, actual);
  }
  return std::nullopt;
}

static bool meets(int64_t size, const SizeCondition &condition) {
  if (ShapedType::isDynamic(size))
    return condition == SizeCondition();
  return size >= condition.min && size <= condition.max &&
         size % condition.multipleOf == 0;
}

static Refusal checkShape(StringRef key,
                          const std::optional<ShapeCondition> &shape,
                          ArrayRef<RankedTensorType> candidates) {
  if (!shape)
    return std::nullopt;
  if (candidates.empty())
    return llvm::formatv("it has no tensor for '{0}'", key);
  if (!llvm::equal(candidates.front().getShape(), *shape, meets))
    return llvm::formatv("'{0}' does not allow {1}", key,
                         Type(candidates.front()));
  return std::nullopt;
}

/// Returns the key of a condition on every tensor that `type` fails, or "".
static StringRef findUnmetKey(RankedTensorType type, const OperatorRule &rule) {
  std::string element = llvm::formatv("{0}", type.getElementType());
  if (!rule.types.empty() && !llvm::is_contained(rule.types, element))
    return "types";
  if (rule.staticShapes && !type.hasStaticShape())
    return "static_shapes";
  if (type.getRank() > rule.maxRank)
    return "max_rank";
  if (rule.maxElements != INT64_MAX &&
      (!type.hasStaticShape() || type.getNumElements() > rule.maxElements))
    return "max_elements";
  return "";
}

static Refusal checkRule(OperatorOp op, const Weights &weights,
                         const OperatorRule &rule) {
  SmallVector<RankedTensorType> inputs, constants, outputs;
  for (Value operand : op.getInputs())
    if (auto type = dyn_cast<RankedTensorType>(operand.getType()))
      (weights.contains(operand) ? constants : inputs).push_back(type);
  for (Type result : op.getResultTypes())
    if (auto type = dyn_cast<RankedTensorType>(result))
      outputs.push_back(type);
  if (!constants.empty())
    constants = {std::ranges::max(constants, {}, countBytes)};

  for (RankedTensorType type : llvm::concat<RankedTensorType>(inputs, outputs))
    if (StringRef key = findUnmetKey(type, rule); !key.empty())
      return llvm::formatv("'{0}' does not allow {1}", key, Type(type));
  if (std::ssize(inputs) > rule.maxInputs)
    return llvm::formatv("'max_inputs' does not allow {0} tensors that vary",
                         inputs.size());
  for (const Refusal &refusal :
       {checkShape("input_shape", rule.inputShape, inputs),
        checkShape("weight_shape", rule.weightShape, constants),
        checkShape("output_shape", rule.outputShape, outputs)})
    if (refusal)
      return refusal;
  return checkAttributes(op, rule);
}

static bool names(const OperatorRule &rule, StringRef kind) {
  return rule.kind == "*" || kind.equals_insensitive(rule.kind);
}

/// A Loop or an If runs on the device only with all that it holds.
static Refusal checkNestedKinds(OperatorOp op, const Device &device) {
  Refusal refusal;
  op.walk([&](Operation *inner) {
    Operation *tagged = inner;
    if (auto call = dyn_cast<func::CallOp>(inner);
        call && inner->getParentOp() != op)
      tagged = SymbolTable::lookupNearestSymbolFrom(op, call.getCalleeAttr());
    auto kind = tagged->getAttrOfType<StringAttr>(kOperatorAttr);
    if (kind && llvm::none_of(device.rules, [&](const OperatorRule &rule) {
          return names(rule, kind);
        }))
      refusal = llvm::formatv("it holds a {0}, which the device does not list",
                              kind.getValue());
  });
  return refusal;
}

static Refusal checkRules(OperatorOp op, const Weights &weights,
                          const Device &device) {
  Refusal first;
  for (const OperatorRule &rule : device.rules) {
    if (!names(rule, op.getKind()))
      continue;
    Refusal refusal = checkRule(op, weights, rule);
    if (!refusal)
      return op.getClaimed() ? std::nullopt : checkNestedKinds(op, device);
    if (!first)
      first = refusal;
  }
  if (first || op.getClaimed() || isFree(op))
    return first;
  return "the device does not list it";
}

Refusal mx::dataflow::findRefusal(OperatorOp op, const Weights &weights,
                                  const Device &device,
                                  const CodeGenerator *generator) {
  if (Refusal refusal = checkRules(op, weights, device))
    return refusal;
  return generator ? generator->findObstacle(op) : std::nullopt;
}
