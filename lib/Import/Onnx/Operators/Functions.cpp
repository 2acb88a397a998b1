//===- Functions.cpp - Operators that are functions of others -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// ONNX's schemas define many operators by others, in ways that may depend on
// the attributes and on the inputs' types. So a node is expanded as it is
// imported.

#include "Functions.h"

#include "Protobuf.h"
#include "onnx/defs/attr_proto_util.h"
#include "onnx/defs/parser.h"
#include "onnx/defs/schema.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// The most inputs that any of the functions has.
static constexpr StringLiteral kAnyInputs = "?AAAAAAAAAAAA";

static LogicalResult
importDefinition(Node &node,
                 function_ref<llvm::Expected<onnx::FunctionProto>()> define) {
  for (const NodeAttribute &attribute : node.source.attributes)
    node.disregard(attribute.name.getValue());
  return node.importer.importCall(
      node, [&](ValueId &numValues) -> llvm::Expected<Graph> {
        llvm::Expected<onnx::FunctionProto> function = define();
        if (!function)
          return function.takeError();
        GraphNode call = node.source;
        call.inputs.truncate(node.getNumInputs());
        return readCall(*function, call, numValues);
      });
}

LogicalResult mx::importer::importFunction(Node &node, const Twine &function) {
  std::string text = ("<opset_import: [\"\": " + Twine(kNewestOpset) +
                      ", \"com.microsoft\": 1]> f " + function)
                         .str();
  return importDefinition(node, [&] {
    onnx::FunctionProto parsed;
    [[maybe_unused]] onnx::Common::Status status =
        onnx::OnnxParser::Parse(parsed, text.c_str());
    assert(status.IsOK() && "a built-in function does not parse");
    parsed.set_name(node.source.op->name);
    return parsed;
  });
}

void OperatorTable::define(StringRef name, StringRef inputs,
                           StringRef function) {
  add(name, inputs, [function = function.str()](Node &node) {
    return importFunction(node, function);
  });
}

static onnx::AttributeProto toProto(const NodeAttribute &attribute) {
  std::string name = attribute.name.str();
  onnx::AttributeProto other;
  other.set_name(name);
  if (!attribute.value)
    return other;
  return TypeSwitch<Attribute, onnx::AttributeProto>(attribute.value)
      .Case(
          [&](IntegerAttr a) { return onnx::MakeAttribute(name, a.getInt()); })
      .Case([&](FloatAttr a) {
        return onnx::MakeAttribute(name, float(a.getValueAsDouble()));
      })
      .Case([&](StringAttr a) { return onnx::MakeAttribute(name, a.str()); })
      .Case<DenseI64ArrayAttr, DenseF32ArrayAttr>([&](auto a) {
        return onnx::MakeAttribute(name, a.asArrayRef().vec());
      })
      .Default(other);
}

static onnx::TypeProto toProto(const OnnxValue &input) {
  onnx::TypeProto type;
  if (!input.tensor)
    return type;
  type.mutable_tensor_type()->set_elem_type(getDataTypeNumber(input.declared));
  onnx::TensorShapeProto &shape = *type.mutable_tensor_type()->mutable_shape();
  for (int64_t size : cast<ShapedType>(input.tensor.getType()).getShape())
    if (auto *dim = shape.add_dim(); ShapedType::isStatic(size))
      dim->set_dim_value(size);
  return type;
}

static llvm::Expected<onnx::FunctionProto> getStandardFunction(Node &node) {
  const onnx::OpSchema *schema =
      onnx::OpSchemaRegistry::Schema(node.source.op->name, node.getOpset());
  if (!schema)
    return llvm::createStringError("opset " + Twine(node.getOpset()) +
                                   " has no such operator");
  onnx::NodeProto call;
  call.set_op_type(schema->Name());
  std::vector<onnx::TypeProto> types;
  for (const OnnxValue &input : node.getOnnxInputs()) {
    call.add_input(input.tensor ? "given" : "");
    types.push_back(toProto(input));
  }
  for (size_t index : llvm::seq(node.getNumOutputs()))
    call.add_output(node.hasOutput(index) ? "wanted" : "");
  for (const NodeAttribute &attribute : node.source.attributes)
    *call.add_attribute() = toProto(attribute);

  onnx::FunctionProto function;
  try {
    schema->Verify(call);
    if (const onnx::FunctionProto *body = schema->GetFunction())
      function = *body;
    else if (!schema->BuildContextDependentFunction(
                 onnx::FunctionBodyBuildContextImpl(call, types), function))
      return llvm::make_error<OpenInputError>(
          "ONNX does not define it for these attributes and inputs");
  } catch (const std::exception &error) {
    return llvm::createStringError(Twine(error.what()));
  }
  for (const auto &[name, attribute] : schema->attributes())
    if (attribute.default_value.has_type())
      *function.add_attribute_proto() = attribute.default_value;
  return function;
}

void mx::importer::addFunctionOperators(OperatorTable &table) {
  for (StringRef name :
       {"Attention", "BlackmanWindow", "CausalConvWithState", "CenterCropPad",
        "GeGLU", "GroupedMatMul", "HammingWindow", "HannWindow",
        "LinearAttention", "LogCumSumExp", "MeanVarianceNormalization",
        "NegativeLogLikelihoodLoss", "Pack", "RMSNormalization",
        "RotaryEmbedding", "Shrink", "SoftmaxCrossEntropyLoss", "SwiGLU",
        "Unpack"})
    table.add(name, kAnyInputs, [](Node &node) {
      return importDefinition(node, [&] { return getStandardFunction(node); });
    });

  // These were experimental until opset 10, and ONNX Runtime still runs them.
  constexpr StringLiteral kScaled = R"(<alpha: float = 1.0, beta: float = {0}>
    (x) => (y) {{
      a = Constant<value_float: float = @alpha>()
      b = Constant<value_float: float = @beta>()
      {1}
    })";
  table.define(
      "Affine", "F",
      llvm::formatv(kScaled.data(), "0.0", "t = Mul(a, x) y = Add(t, b)")
          .str());
  for (auto [name, inner] :
       {std::pair("ParametricSoftplus", "Softplus"), {"ScaledTanh", "Tanh"}})
    table.define(
        name, "F",
        llvm::formatv(kScaled.data(), "1.0",
                      "t = Mul(b, x) u = " + Twine(inner) + "(t) y = Mul(a, u)")
            .str());
}
