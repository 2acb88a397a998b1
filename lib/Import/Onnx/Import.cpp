//===- Import.cpp - The entry function of a model -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Import/Onnx/Import.h"

#include "Importer.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Signature.h"
#include "llvm/Support/GlobPattern.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

Error OnnxImportOptions::addShape(StringRef flag) {
  auto [name, text] = flag.rsplit('=');
  SmallVector<int64_t> shape;
  bool isValid = flag.contains('=') && !name.empty();
  if (!text.empty())
    for (StringRef size : llvm::split(text, 'x'))
      if (int64_t &number = shape.emplace_back(ShapedType::kDynamic);
          size != "?")
        isValid &= !size.getAsInteger(10, number) && number >= 0;
  if (!isValid)
    return createStringError(
        "--shape takes NAME=SIZES, such as x=?x576, not '" + flag + "'");
  if (!shapes.try_emplace(name.str(), shape).second)
    return createStringError("--shape names '" + name + "' twice");
  return Error::success();
}

Error OnnxImportOptions::addConstant(StringRef flag) {
  auto [name, text] = flag.rsplit('=');
  if (!flag.contains('=') || name.empty())
    return createStringError(
        "--const takes NAME=VALUE, such as sr=16000, not '" + flag + "'");
  if (!constants.try_emplace(name.str(), text).second)
    return createStringError("--const names '" + name + "' twice");
  return Error::success();
}

/// Spells a shape as `--shape` takes it.
static std::string spell(ArrayRef<int64_t> shape) {
  auto sizes = llvm::map_range(shape, [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  });
  return llvm::join(sizes, "x");
}

/// Parses one element of a `--const` value. Fails with null.
static Attribute parseElement(StringRef text, Type declared) {
  Type type = getComputeType(declared);
  double real;
  if (isa<FloatType>(type))
    return text.getAsDouble(real) ? Attribute() : FloatAttr::get(type, real);
  unsigned width = type.getIntOrFloatBitWidth();
  if (width == 1 &&
      (text.equals_insensitive("true") || text.equals_insensitive("false")))
    return BoolAttr::get(type.getContext(), text.equals_insensitive("true"));
  uint64_t bits;
  int64_t number;
  if (declared.isUnsignedInteger() || width == 1)
    return text.getAsInteger(10, bits) || !llvm::isUIntN(width, bits)
               ? Attribute()
               : IntegerAttr::get(type, APInt(width, bits));
  return text.getAsInteger(10, number) || !llvm::isIntN(width, number)
             ? Attribute()
             : IntegerAttr::get(type, number);
}

namespace {
/// Builds `@main` around the imported graph.
class EntryBuilder {
public:
  EntryBuilder(const Model &model, const OnnxImportOptions &options,
               ModuleOp module)
      : model(model), options(options), b(module.getLoc(), module.getContext()),
        importer(model, module.getContext()) {
    b.setInsertionPointToEnd(module.getBody());
    function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
    b.setInsertionPointToEnd(function.addEntryBlock());
  }

  Error build();

private:
  Error checkInputName(StringRef flag, StringRef name) const;
  Expected<std::optional<SmallVector<int64_t>>>
  getShape(const Port &port) const;
  Error addInput(const Port &port, ValueId id);
  Error addConstant(const Port &port, ValueId id, StringRef text,
                    std::optional<SmallVector<int64_t>> shape);
  Error exposeWeights();
  Error addOutputs(const Values &outputs);
  NamedAttrList describe(const Port &port, Type declared);
  Value convertFloats(Value tensor, Type element);
  std::string getHint(const ImportError &error) const;

  const Model &model;
  const OnnxImportOptions &options;
  ImplicitLocOpBuilder b;
  Importer importer;
  func::FuncOp function;
  SmallVector<DictionaryAttr> argumentAttributes;
};
} // namespace

Error EntryBuilder::checkInputName(StringRef flag, StringRef name) const {
  SmallVector<std::string> names;
  for (const Port &port : model.inputs) {
    if (port.name.getValue() == name)
      return Error::success();
    names.push_back("'" + port.name.str() + "'");
  }
  return createStringError(
      flag + " names '" + name +
      "', but the model's inputs are: " + llvm::join(names, ", "));
}

/// Returns an input's shape, unless not even its rank is known.
Expected<std::optional<SmallVector<int64_t>>>
EntryBuilder::getShape(const Port &port) const {
  auto flag = options.shapes.find(port.name.str());
  if (!port.shape && flag == options.shapes.end())
    return std::nullopt;
  SmallVector<int64_t> shape;
  if (port.shape)
    for (Attribute size : port.shape)
      shape.push_back(isa<IntegerAttr>(size) ? cast<IntegerAttr>(size).getInt()
                                             : ShapedType::kDynamic);
  if (flag != options.shapes.end()) {
    if (!port.shape)
      shape = flag->second;
    if (failed(verifyCompatibleShape(shape, flag->second)))
      return createStringError(
          "input '" + port.name.getValue() + "' has the shape [" +
          spell(shape) + "], and cannot take [" + spell(flag->second) + "]");
    for (auto [size, given] : llvm::zip(shape, flag->second))
      size = std::max(size, given);
  }
  if (!isWithinLimits(shape))
    return createStringError("input '" + port.name.getValue() +
                             "': " + getLimitsMessage());
  return shape;
}

NamedAttrList EntryBuilder::describe(const Port &port, Type declared) {
  NamedAttrList attributes;
  attributes.set(kNameAttr, port.name);
  if (declared.isUnsignedInteger())
    attributes.set(kUnsignedAttr, b.getUnitAttr());
  if (port.shape)
    attributes.set(kDeclaredShapeAttr, port.shape);
  return attributes;
}

Value EntryBuilder::convertFloats(Value tensor, Type element) {
  if (!isa<FloatType>(element) || getElementTypeOrSelf(tensor) == element)
    return tensor;
  return buildMap(b, tensor, [&](ImplicitLocOpBuilder &inner, ValueRange in) {
    return convertScalarToDtype(inner, inner.getLoc(), in[0], element,
                                /*isUnsignedCast=*/false);
  });
}

Error EntryBuilder::addConstant(const Port &port, ValueId id, StringRef text,
                                std::optional<SmallVector<int64_t>> shape) {
  auto refuse = [&](const Twine &message) {
    return createStringError("the constant for input '" + port.name.getValue() +
                             "' " + message);
  };
  SmallVector<Attribute> elements;
  if (!text.empty())
    for (StringRef number : llvm::split(text, ','))
      if (!elements.emplace_back(parseElement(number.trim(), port.declared)))
        return refuse("has '" + number + "', which is not a valid " +
                      getTypeName(port.declared));
  if (!shape)
    shape.emplace(elements.size() != 1, ShapedType::kDynamic);
  if (shape->size() == 1 && ShapedType::isDynamic(shape->front()))
    shape->front() = elements.size();
  auto type = RankedTensorType::get(*shape, getComputeType(port.declared));
  if (!type.hasStaticShape())
    return refuse("needs a full shape, from --shape");
  if (std::ssize(elements) != type.getNumElements() &&
      (elements.size() != 1 || type.getNumElements() == 0))
    return refuse("has " + Twine(elements.size()) +
                  " elements, but the input " + Twine(type.getNumElements()));
  importer[id] = {
      arith::ConstantOp::create(b, DenseElementsAttr::get(type, elements)),
      port.declared};
  return Error::success();
}

Error EntryBuilder::addInput(const Port &port, ValueId id) {
  Expected<std::optional<SmallVector<int64_t>>> shape = getShape(port);
  if (!shape)
    return shape.takeError();
  b.setLoc(NameLoc::get(port.name));
  if (auto flag = options.constants.find(port.name.str());
      flag != options.constants.end())
    return addConstant(port, id, flag->second, *shape);
  if (!*shape)
    return createStringError(
        "input '" + port.name.getValue() +
        "' declares no shape; give it one, as in --shape " +
        port.name.getValue() + "=?x8");

  Type compute = getComputeType(port.declared);
  Value argument = function.front().addArgument(
      RankedTensorType::get(**shape,
                            port.declared.isFloat() ? port.declared : compute),
      b.getLoc());
  argumentAttributes.push_back(
      b.getDictionaryAttr(describe(port, port.declared)));
  importer[id] = {convertFloats(argument, compute), port.declared};
  return Error::success();
}

Error EntryBuilder::exposeWeights() {
  // Only * and ? are special: exporters put brackets in names.
  SmallVector<std::string> escaped;
  for (StringRef pattern : options.exposedWeights) {
    std::string &text = escaped.emplace_back();
    for (char letter : pattern)
      text += (StringRef("\\[]{}").contains(letter) ? "\\" : "") +
              std::string(1, letter);
  }
  SmallVector<llvm::GlobPattern> patterns;
  for (StringRef text : escaped)
    if (Error error =
            llvm::GlobPattern::create(text).moveInto(patterns.emplace_back()))
      return error;

  for (const auto &[name, id, tensor] : model.graph.initializers) {
    if (!tensor.declared.isFloat() ||
        llvm::none_of(patterns, [&, name = name](auto &pattern) {
          return pattern.match(name.getValue());
        }))
      continue;
    importer[id] = {function.front().addArgument(tensor.value.getType(),
                                                 NameLoc::get(name)),
                    tensor.declared};
    argumentAttributes.push_back(
        b.getDictionaryAttr({b.getNamedAttr(kNameAttr, name),
                             b.getNamedAttr(kDefaultAttr, tensor.value)}));
  }
  return Error::success();
}

Error EntryBuilder::addOutputs(const Values &outputs) {
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> resultAttributes;
  for (auto [port, output] : llvm::zip_equal(model.outputs, outputs)) {
    std::string subject = "output '" + port.name.str() + "' ";
    if (output.isSequence())
      return createStringError(subject +
                               "is a sequence, which is not supported");
    Type declared = port.declared ? port.declared : output.declared;
    if (getComputeType(declared) != getComputeType(output.declared))
      return createStringError(subject + "is declared as " +
                               getTypeName(declared) + ", but computed as " +
                               getTypeName(output.declared));
    b.setLoc(NameLoc::get(port.name));
    results.push_back(convertFloats(output.tensor, declared));
    resultAttributes.push_back(b.getDictionaryAttr(describe(port, declared)));
  }
  func::ReturnOp::create(b, function.getLoc(), results);
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttributes);
  function.setAllResultAttrs(resultAttributes);
  return Error::success();
}

/// Names the flags that would make known what the import could not tell.
std::string EntryBuilder::getHint(const ImportError &error) const {
  if (error.fault != Fault::Unknown && error.fault != Fault::Divergence)
    return "";
  SmallVector<std::string> shapes, constants;
  func::FuncOp entry = function;
  for (auto [argument, attributes] :
       llvm::zip(entry.front().getArguments(), argumentAttributes)) {
    auto type = cast<ShapedType>(argument.getType());
    std::string name = attributes.getAs<StringAttr>(kNameAttr).str();
    if (!type.hasStaticShape())
      shapes.push_back("--shape " + name + "=" + spell(type.getShape()));
    else if (!type.getElementType().isFloat() && type.getNumElements() == 1)
      constants.push_back("--const " + name + "=VALUE");
  }
  std::string hint;
  if (!shapes.empty())
    hint += "; fix the inputs' shapes with " + llvm::join(shapes, " ") +
            ", and a number for each ?";
  if (!constants.empty())
    hint += "; if it depends on an input's value, fix that with " +
            llvm::join(constants, " or ");
  return hint;
}

Error EntryBuilder::build() {
  for (const std::string &name : llvm::make_first_range(options.shapes))
    if (Error error = checkInputName("a shape", name))
      return error;
  for (const std::string &name : llvm::make_first_range(options.constants))
    if (Error error = checkInputName("a constant", name))
      return error;
  for (auto [port, id] : llvm::zip_equal(model.inputs, model.graph.inputs))
    if (Error error = addInput(port, id))
      return error;
  if (Error error = exposeWeights())
    return error;
  FailureOr<Values> outputs =
      importer.importGraph(&function.front(), model.graph);
  if (failed(outputs))
    return createStringError(importer.error->message +
                             getHint(*importer.error));
  return addOutputs(*outputs);
}

/// Removes the shape arithmetic that the import has seen through, and makes
/// equal sizes one value.
static void simplify(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (!isa<func::FuncOp, ModuleOp>(op) && isOpTriviallyDead(op))
      op->erase();
  });
  (void)applyPatternsGreedily(
      module, FrozenRewritePatternSet(),
      GreedyRewriteConfig().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
}

OwningOpRef<ModuleOp> mx::importOnnx(llvm::MemoryBufferRef file,
                                     MLIRContext *context,
                                     const OnnxImportOptions &options) {
  context
      ->loadDialect<arith::ArithDialect, cf::ControlFlowDialect,
                    func::FuncDialect, linalg::LinalgDialect, math::MathDialect,
                    scf::SCFDialect, tensor::TensorDialect>();
  Location loc = FileLineColLoc::get(context, file.getBufferIdentifier(), 0, 0);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  Expected<Model> model = readModel(file, context);
  Error error = model ? EntryBuilder(*model, options, *module).build()
                      : model.takeError();
  if (error) {
    emitError(UnknownLoc::get(context))
        << file.getBufferIdentifier() << ": " << toString(std::move(error));
    return nullptr;
  }
  (*module)->setAttr(kMetadataAttr, model->metadata);
  simplify(*module);
  if (failed(verify(*module)))
    return nullptr;
  return module;
}
