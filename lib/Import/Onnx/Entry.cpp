//===- Entry.cpp - The entry function of a model --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Entry.h"

#include "Importer.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Runtime/Model.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Elements.h"
#include "mx/Support/Locations.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

char OpenInputError::ID;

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
               ArrayRef<const Initializer *> overridable, ModuleOp module)
      : model(model), options(options), overridable(overridable),
        b(module.getLoc(), module.getContext()),
        importer(model, module.getContext()) {
    b.setInsertionPointToEnd(module.getBody());
    function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
    b.setInsertionPointToEnd(function.addEntryBlock());
    importer.getGenerator = [this] { return getGenerator(); };
  }

  Error build();

private:
  Error checkInputName(StringRef flag, StringRef name) const;
  Expected<std::optional<SmallVector<int64_t>>>
  getShape(const Port &port) const;
  Error leaveOnlyTimeOpen(const Port &port,
                          MutableArrayRef<int64_t> shape) const;
  Error addInput(const Port &port, ValueId id);
  Error addConstant(const Port &port, ValueId id, StringRef text,
                    std::optional<SmallVector<int64_t>> shape);
  Value addArgument(Type type, const NamedAttrList &attributes);
  void exposeWeights();
  Error addOverridable(const Initializer &initializer);
  void addPresences();
  Value getGenerator();
  void addResult(Value value, const NamedAttrList &attributes);
  Error addOutput(const Port &port, const OnnxValue &output);
  void finish();
  NamedAttrList describe(const Port &port, Type declared);
  Value convertFloats(Value tensor, Type element);
  std::string getHint(const ImportError &error) const;

  const Model &model;
  const OnnxImportOptions &options;
  ArrayRef<const Initializer *> overridable;
  ImplicitLocOpBuilder b;
  Importer importer;
  func::FuncOp function;
  SmallVector<DictionaryAttr> argumentAttributes, resultAttributes;
  SmallVector<Value> results;
  Value generator;
  /// The names of the inputs of each kind that a call may omit.
  NamedAttrList optionalNames, overridableNames;
};
} // namespace

Error EntryBuilder::checkInputName(StringRef flag, StringRef name) const {
  SmallVector<std::string> names;
  for (const Port &port : model.graph.ports)
    names.push_back("'" + port.name.str() + "'");
  for (const Initializer *initializer : overridable)
    names.push_back("'" + initializer->name.str() + "'");
  if (llvm::is_contained(names, "'" + name.str() + "'"))
    return Error::success();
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

Value EntryBuilder::addArgument(Type type, const NamedAttrList &attributes) {
  argumentAttributes.push_back(attributes.getDictionary(b.getContext()));
  return function.front().addArgument(
      type, NameLoc::get(cast<StringAttr>(attributes.get(kNameAttr))));
}

Error EntryBuilder::leaveOnlyTimeOpen(const Port &port,
                                      MutableArrayRef<int64_t> shape) const {
  auto findTime = [&](const Port &input, int64_t rank) {
    auto flag = options.timeAxes.find(input.name.str());
    return flag == options.timeAxes.end()
               ? -1
               : flag->second + (flag->second < 0 ? rank : 0);
  };
  auto getName = [](const Port &input, int64_t dim) {
    return input.shape && size_t(dim) < input.shape.size()
               ? dyn_cast<StringAttr>(input.shape[dim])
               : nullptr;
  };
  int64_t time = findTime(port, shape.size());
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (int64_t(dim) == time) {
      size = ShapedType::kDynamic;
    } else if (ShapedType::isDynamic(size)) {
      StringAttr name = getName(port, dim);
      for (const Port &other : model.graph.ports)
        if (name && time < 0 && other.shape &&
            name == getName(other, findTime(other, other.shape.size())))
          return createStringError(
              "input '" + port.name.getValue() + "' has the time axis '" +
              name.getValue() + "' too; add --stream " + port.name.getValue() +
              ":" + Twine(dim) + "=CHUNK");
      size = 1;
    }
  }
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
    return llvm::make_error<OpenInputError>(
        "input '" + port.name.getValue() +
        "' declares no shape; give it one, as in --shape " +
        port.name.getValue() + "=?x8");
  if (!options.timeAxes.empty() && !port.isOptional)
    if (Error error = leaveOnlyTimeOpen(port, **shape))
      return error;

  Type compute = getComputeType(port.declared);
  auto type = RankedTensorType::get(
      **shape, port.declared.isFloat() ? port.declared : compute);
  NamedAttrList attributes = describe(port, port.declared);
  if (port.isOptional) {
    std::ranges::replace(**shape, ShapedType::kDynamic, 0);
    attributes.set(kDefaultAttr, b.getZeroAttr(type.clone(**shape)));
    optionalNames.set(port.name, b.getStringAttr(""));
  }
  importer[id] = {convertFloats(addArgument(type, attributes), compute),
                  port.declared};
  return Error::success();
}

/// Returns a constant with elements of the narrower float type `element`.
static TypedAttr narrowFloats(TypedAttr value, FloatType element) {
  ConstantData data = *readConstant(value);
  SmallVector<APFloat> numbers;
  for (int64_t position : llvm::seq(data.type.getNumElements())) {
    bool losesInfo;
    numbers.push_back(cast<FloatAttr>(data.getElement(position)).getValue());
    numbers.back().convert(element.getFloatSemantics(),
                           APFloat::rmNearestTiesToEven, &losesInfo);
  }
  return DenseElementsAttr::get(data.type.clone(element), numbers);
}

Error EntryBuilder::addOverridable(const Initializer &initializer) {
  auto [value, declared] = initializer.tensor;
  auto stored = cast<RankedTensorType>(value.getType());
  Port port{initializer.name, declared,
            initializer.port ? initializer.port->shape : nullptr};
  Expected<std::optional<SmallVector<int64_t>>> shape = getShape(port);
  if (!shape)
    return shape.takeError();
  b.setLoc(NameLoc::get(port.name));
  if (auto flag = options.constants.find(port.name.str());
      flag != options.constants.end())
    return addConstant(port, initializer.id, flag->second, *shape);
  if (importer[initializer.id].tensor)
    return Error::success();

  if (declared.isFloat() && declared != stored.getElementType())
    value = narrowFloats(value, cast<FloatType>(declared));
  auto type = cast<RankedTensorType>(value.getType());
  NamedAttrList attributes = describe(port, declared);
  bool fits =
      !*shape || succeeded(verifyCompatibleShape(**shape, type.getShape()));
  bool isFixed = options.shapes.contains(port.name.str());
  if (*shape && (fits || isFixed))
    type = type.clone(**shape);
  // An input of another shape than its default's must always be fed.
  if (fits || !isFixed) {
    attributes.set(kDefaultAttr, value);
    overridableNames.set(port.name, b.getStringAttr(""));
  }
  importer[initializer.id] = {
      convertFloats(addArgument(type, attributes), stored.getElementType()),
      declared};
  return Error::success();
}

void EntryBuilder::addPresences() {
  for (auto [port, id] : llvm::zip_equal(model.graph.ports, model.graph.inputs))
    if (optionalNames.get(port.name))
      importer[id].presence = addArgument(
          RankedTensorType::get({}, b.getI1Type()),
          {{{kNameAttr, b.getStringAttr(port.name.getValue() + ".given")},
            {kGivenAttr, port.name}}});
}

Value EntryBuilder::getGenerator() {
  if (!generator)
    generator =
        addArgument(RankedTensorType::get(MX_GENERATOR_WORDS, b.getI64Type()),
                    {{{kNameAttr, b.getStringAttr(MX_GENERATOR_NAME)},
                      {kUnsignedAttr, b.getUnitAttr()},
                      {kStateAttr, b.getStringAttr(MX_GENERATOR_NAME)}}});
  return generator;
}

void EntryBuilder::exposeWeights() {
  for (const auto &[name, id, tensor, port] : model.graph.initializers) {
    if (!tensor.declared.isFloat() ||
        llvm::none_of(options.exposedWeights, [&, name = name](auto &pattern) {
          return matchesWildcards(pattern, name);
        }))
      continue;
    importer[id] = {
        addArgument(tensor.value.getType(),
                    {{{kNameAttr, name}, {kDefaultAttr, tensor.value}}}),
        tensor.declared};
  }
}

void EntryBuilder::addResult(Value value, const NamedAttrList &attributes) {
  results.push_back(value);
  resultAttributes.push_back(attributes.getDictionary(b.getContext()));
}

Error EntryBuilder::addOutput(const Port &port, const OnnxValue &output) {
  std::string subject = "output '" + port.name.str() + "' ";
  if (output.isSequence())
    return createStringError(subject + "is a sequence, which is not supported");
  Type declared = port.declared ? port.declared : output.declared;
  if (getComputeType(declared) != getComputeType(output.declared))
    return createStringError(subject + "is declared as " +
                             getTypeName(declared) + ", but computed as " +
                             getTypeName(output.declared));
  b.setLoc(NameLoc::get(port.name));
  if (output.presence &&
      !matchPattern(buildElement(b, output.presence, {}), m_One()))
    return createStringError(subject + "may be an optional without a value, "
                                       "which is not supported");
  addResult(convertFloats(output.tensor, declared), describe(port, declared));
  return Error::success();
}

/// Returns the results, with the generator's next state as the last.
void EntryBuilder::finish() {
  if (generator) {
    b.setLoc(generator.getLoc());
    SmallVector<Value> words;
    for (int64_t word : llvm::seq(MX_GENERATOR_WORDS))
      words.push_back(buildElement(b, generator, word));
    words[MX_GENERATOR_CALLS] = arith::AddIOp::create(
        b, words[MX_GENERATOR_CALLS], arith::ConstantIntOp::create(b, 1, 64));
    addResult(tensor::FromElementsOp::create(b, words),
              {{{kNameAttr, b.getStringAttr(MX_GENERATOR_NAME)},
                {kUnsignedAttr, b.getUnitAttr()}}});
  }
  func::ReturnOp::create(b, function.getLoc(), results);
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttributes);
  function.setAllResultAttrs(resultAttributes);

  NamedAttrList metadata(model.metadata);
  for (auto [key, names] : {std::pair("optional", &optionalNames),
                            {"overridable", &overridableNames}})
    if (!names->empty())
      metadata.set(key, names->getDictionary(b.getContext()));
  function->getParentOp()->setAttr(kMetadataAttr,
                                   metadata.getDictionary(b.getContext()));
  for (StringAttr warning : importer.warnings)
    emitWarning(b.getUnknownLoc(), warning.getValue());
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
    else if (!type.getElementType().isFloat() && type.getNumElements() == 1 &&
             !attributes.contains(kGivenAttr))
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
  for (auto [port, id] : llvm::zip_equal(model.graph.ports, model.graph.inputs))
    if (Error error = addInput(port, id))
      return error;
  exposeWeights();
  for (const Initializer *initializer : overridable)
    if (Error error = addOverridable(*initializer))
      return error;
  addPresences();

  FailureOr<Values> outputs = importer.importGraph(
      &function.front(), model.graph, [&](Block *) -> FailureOr<Values> {
        Values values = importer.lookup(model.graph.outputs);
        for (OnnxValue &value : values)
          value.isOutput = true;
        return values;
      });
  if (failed(outputs)) {
    std::string hint = getHint(*importer.error);
    if (hint.empty())
      return createStringError(importer.error->message);
    return llvm::make_error<OpenInputError>(importer.error->message + hint);
  }
  for (auto [port, output] : llvm::zip_equal(model.outputs, *outputs))
    if (Error error = addOutput(port, output))
      return error;
  for (auto [port, output] : llvm::zip_equal(model.outputs, *outputs))
    if (output.rank)
      addResult(output.rank,
                {{{kNameAttr, b.getStringAttr(port.name.getValue() + ".rank")},
                  {kRankAttr, port.name}}});
  finish();
  return Error::success();
}

Error importer::buildEntry(const Model &model, const OnnxImportOptions &options,
                           ArrayRef<const Initializer *> overridable,
                           ModuleOp module) {
  return EntryBuilder(model, options, overridable, module).build();
}
