//===- Interface.cpp - A model's inputs, outputs and state ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Interface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;

static std::string getName(DictionaryAttr attributes, StringRef prefix,
                           unsigned index) {
  if (auto name =
          attributes ? attributes.getAs<StringAttr>(kNameAttr) : nullptr)
    return name.str();
  return (prefix + Twine(index)).str();
}

std::string mx::getArgumentName(Operation *function, unsigned index) {
  return getName(cast<func::FuncOp>(function).getArgAttrDict(index), "input_",
                 index);
}

std::string mx::getResultName(Operation *function, unsigned index) {
  return getName(cast<func::FuncOp>(function).getResultAttrDict(index),
                 "output_", index);
}

mx_type mx::getPortType(Type elementType, bool isUnsigned) {
  isUnsigned |= elementType.isUnsignedInteger();
  if (elementType.isInteger(1))
    return MX_BOOL;
  if (elementType.isInteger(8))
    return isUnsigned ? MX_UINT8 : MX_INT8;
  if (elementType.isInteger(16))
    return isUnsigned ? MX_UINT16 : MX_INT16;
  if (elementType.isInteger(32))
    return isUnsigned ? MX_UINT32 : MX_INT32;
  if (elementType.isInteger(64) || elementType.isIndex())
    return isUnsigned ? MX_UINT64 : MX_INT64;
  return llvm::TypeSwitch<Type, mx_type>(elementType)
      .Case([](BFloat16Type) { return MX_BFLOAT16; })
      .Case([](Float16Type) { return MX_FLOAT16; })
      .Case([](Float32Type) { return MX_FLOAT32; })
      .Case([](Float64Type) { return MX_FLOAT64; })
      .Default(MX_NONE);
}

std::string mx::formatType(mx_type type, ArrayRef<int64_t> shape) {
  auto sizes = llvm::map_range(shape, [](int64_t size) {
    return size == MX_DYNAMIC ? "?" : std::to_string(size);
  });
  return llvm::formatv("{0}[{1}]", mx_get_type_name(type),
                       llvm::join(sizes, ", "));
}

std::string mx::formatTimeline(const Port &port) {
  if (!port.timeline)
    return "";
  return llvm::formatv("time on axis {0}, delay {1}", port.timeline->axis,
                       port.timeline->delay);
}

static std::optional<mx_timeline> readTimeline(Attribute value,
                                               ArrayRef<int64_t> shape) {
  auto timeline = dyn_cast<DictionaryAttr>(value);
  auto axis = timeline ? timeline.getAs<IntegerAttr>("axis") : nullptr;
  auto delay = timeline ? timeline.getAs<IntegerAttr>("delay") : nullptr;
  if (!axis || !delay || axis.getValue().uge(shape.size()) ||
      !delay.getValue().isIntN(32) || llvm::is_contained(shape, MX_DYNAMIC) ||
      !shape[axis.getValue().getZExtValue()])
    return std::nullopt;
  return mx_timeline{int64_t(axis.getValue().getZExtValue()),
                     int64_t(delay.getValue().getZExtValue())};
}

static FailureOr<Port> readPort(func::FuncOp function, std::string name,
                                Type type, const NamedAttrList &attributes) {
  Location loc = function.getLoc();
  if (function->hasAttr(kBatchesStreamsAttr) && !attributes.get(kGivenAttr)) {
    auto stack = dyn_cast<RankedTensorType>(type);
    if (!stack || !stack.getRank() || !stack.isDynamicDim(0) ||
        attributes.get(kRankAttr))
      return emitError(loc) << "'" << name << "' has no axis over streams";
    type = RankedTensorType(RankedTensorType::Builder(stack).dropDim(0));
  }
  auto tensor = dyn_cast<RankedTensorType>(type);
  Port port{std::move(name), getPortType(getElementTypeOrSelf(type),
                                         bool(attributes.get(kUnsignedAttr)))};
  if (port.type == MX_NONE || (isa<ShapedType>(type) && !tensor))
    return emitError(loc) << "'" << port.name << "' has type " << type
                          << ", which a compiled model cannot take or return";

  auto declared =
      dyn_cast_or_null<ArrayAttr>(attributes.get(kDeclaredShapeAttr));
  for (auto [dim, size] :
       llvm::enumerate(tensor ? tensor.getShape() : ArrayRef<int64_t>())) {
    port.shape.push_back(ShapedType::isDynamic(size) ? MX_DYNAMIC : size);
    auto dimName = declared && dim < declared.size()
                       ? dyn_cast<StringAttr>(declared[dim])
                       : nullptr;
    port.dimNames.push_back(dimName ? dimName.str() : "");
  }

  if (Attribute value = attributes.get(kDefaultAttr)) {
    port.defaultValue = readConstant(value);
    if (!port.defaultValue || !tensor ||
        port.defaultValue->type.getElementType() != tensor.getElementType() ||
        failed(verifyCompatibleShape(port.defaultValue->type, tensor)))
      return emitError(loc) << "the default of '" << port.name
                            << "' is not a constant of type " << type;
  }
  if (Attribute value = attributes.get(kTimelineAttr)) {
    port.timeline = readTimeline(value, port.shape);
    if (!port.timeline)
      return emitError(loc) << "'" << kTimelineAttr << "' of '" << port.name
                            << "' needs an axis of a static shape, and a delay";
  }
  return port;
}

static void readProperties(DictionaryAttr dictionary, const Twine &prefix,
                           ModelInterface &interface) {
  for (NamedAttribute entry : dictionary) {
    std::string key = (prefix + entry.getName().getValue()).str();
    if (auto text = dyn_cast<StringAttr>(entry.getValue()))
      interface.properties.emplace_back(key, text.str());
    else if (auto number = dyn_cast<IntegerAttr>(entry.getValue()))
      interface.properties.emplace_back(
          key, llvm::toString(number.getValue(), 10, /*Signed=*/true));
    else if (auto nested = dyn_cast<DictionaryAttr>(entry.getValue()))
      readProperties(nested, key + ".", interface);
  }
}

/// Reads one element of `mx.state_sizes`.
static std::optional<mxrt::SizeSource> readSizeSource(Attribute source,
                                                      ArrayRef<Port> inputs) {
  if (auto size = dyn_cast<IntegerAttr>(source))
    return mxrt::SizeSource{-1, size.getValue().getSExtValue()};
  auto pair = dyn_cast<ArrayAttr>(source);
  if (!pair || pair.size() != 2)
    return std::nullopt;
  auto name = dyn_cast<StringAttr>(pair[0]);
  auto dim = dyn_cast<IntegerAttr>(pair[1]);
  for (auto [index, input] : llvm::enumerate(inputs))
    if (name && dim && input.name == name.getValue() &&
        dim.getValue().ult(input.shape.size()))
      return mxrt::SizeSource{int64_t(index), dim.getValue().getSExtValue()};
  return std::nullopt;
}

static FailureOr<SmallVector<mxrt::SizeSource>>
readStateSizes(Location loc, const Port &state, ArrayAttr sizes,
               ArrayRef<Port> inputs) {
  SmallVector<mxrt::SizeSource> sources;
  for (auto [dim, size] : llvm::enumerate(state.shape)) {
    std::optional<mxrt::SizeSource> source;
    if (state.defaultValue)
      source = {-1, state.defaultValue->type.getDimSize(dim)};
    else if (size != MX_DYNAMIC || !sizes)
      source = {-1, size == MX_DYNAMIC ? 1 : size};
    else if (dim < sizes.size())
      source = readSizeSource(sizes[dim], inputs);
    if (!source)
      return emitError(loc) << "'" << kStateSizesAttr << "' of '" << state.name
                            << "' gives no size for dimension " << dim;
    sources.push_back(*source);
  }
  return sources;
}

/// Links the arguments and results that callers do not see to their ports.
static LogicalResult readHiddenPorts(func::FuncOp function,
                                     ModelInterface &interface) {
  Builder b(function);
  auto find = [](auto &&ports, StringRef name) -> std::optional<int64_t> {
    for (auto [index, port] : llvm::enumerate(ports))
      if (port.name == name)
        return index;
    return std::nullopt;
  };
  std::vector<Port> given = interface.inputs;
  llvm::append_range(given, interface.states);
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto name = function.getArgAttrOfType<StringAttr>(index, kGivenAttr);
    if (!name)
      continue;
    std::optional<int64_t> port = find(given, name);
    if (!port || !given[*port].defaultValue ||
        type != RankedTensorType::get({}, b.getI1Type()))
      return emitError(function.getLoc())
             << "'" << kGivenAttr << "' needs a tensor<i1>, and an input "
             << name << " that has a default";
    interface.argumentPorts[index] = given.size() + interface.givenPorts.size();
    interface.givenPorts.push_back(*port);
  }
  for (auto [index, type] : llvm::enumerate(function.getResultTypes())) {
    auto name = function.getResultAttrOfType<StringAttr>(index, kRankAttr);
    if (!name)
      continue;
    std::optional<int64_t> port = find(interface.outputs, name);
    if (!port || type != RankedTensorType::get({}, b.getI64Type()))
      return emitError(function.getLoc())
             << "the rank of " << name << " varies, which takes a tensor<i64> "
             << "and an output that is no state; fix the inputs' shapes with "
                "--shape";
    interface.resultPorts[index] = interface.outputs.size() +
                                   interface.states.size() +
                                   interface.rankedPorts.size();
    interface.rankedPorts.push_back(*port);
  }
  return success();
}

static LogicalResult findClock(Location loc, ModelInterface &interface) {
  int64_t timed = llvm::count_if(
      llvm::concat<Port>(interface.inputs, interface.outputs),
      [](const Port &port) { return port.timeline.has_value(); });
  if (!timed)
    return success();
  for (auto [index, state] : llvm::enumerate(interface.states))
    if (state.name.starts_with(("mx." + kClockKind + ".").str()) &&
        state.type == MX_INT64 &&
        state.shape == ArrayRef<int64_t>(mxrt::ClockLengths + timed))
      interface.clock = index;
  if (!interface.clock)
    return emitError(loc) << "'" << kTimelineAttr
                          << "' needs the clock that --stream adds";
  return success();
}

FailureOr<ModelInterface> mx::readInterface(ModuleOp module) {
  FailureOr<func::FuncOp> entry = getEntryFunction(module);
  if (failed(entry))
    return failure();
  func::FuncOp function = *entry;
  Location loc = function.getLoc();
  ModelInterface interface;
  if (auto calls = function->getAttrOfType<IntegerAttr>(kFlushCallsAttr))
    interface.flushCalls = calls.getValue().getLimitedValue(INT32_MAX);

  SmallVector<unsigned> stateArguments;
  llvm::StringMap<int64_t> stateOfResult;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    FailureOr<Port> port = readPort(function, getArgumentName(function, index),
                                    type, function.getArgAttrDict(index));
    if (failed(port))
      return failure();
    interface.argumentPorts.push_back(interface.inputs.size());
    if (function.getArgAttrOfType<StringAttr>(index, kGivenAttr))
      continue;
    auto result = function.getArgAttrOfType<StringAttr>(index, kStateAttr);
    if (result) {
      stateOfResult[result] = stateArguments.size();
      stateArguments.push_back(index);
    }
    (result ? interface.states : interface.inputs).push_back(std::move(*port));
  }

  SmallVector<int64_t> stateResults(stateArguments.size(), -1);
  for (auto [index, type] : llvm::enumerate(function.getResultTypes())) {
    FailureOr<Port> port = readPort(function, getResultName(function, index),
                                    type, function.getResultAttrDict(index));
    if (failed(port))
      return failure();
    interface.resultPorts.push_back(interface.outputs.size());
    if (function.getResultAttrOfType<StringAttr>(index, kRankAttr))
      continue;
    auto state = stateOfResult.find(port->name);
    if (state != stateOfResult.end() && stateResults[state->second] < 0)
      stateResults[state->second] = index;
    else
      interface.outputs.push_back(std::move(*port));
  }

  for (auto [index, state, argument, result] :
       llvm::enumerate(interface.states, stateArguments, stateResults)) {
    if (result < 0 ||
        getElementTypeOrSelf(function.getArgument(argument)) !=
            getElementTypeOrSelf(function.getResultTypes()[result]) ||
        failed(verifyCompatibleShape(function.getArgumentTypes()[argument],
                                     function.getResultTypes()[result])))
      return emitError(loc)
             << "state '" << state.name << "' needs an output "
             << function.getArgAttr(argument, kStateAttr) << " of its type, "
             << formatType(state.type, state.shape);
    interface.argumentPorts[argument] = interface.inputs.size() + index;
    interface.resultPorts[result] = interface.outputs.size() + index;
    auto sizes = readStateSizes(
        loc, state,
        function.getArgAttrOfType<ArrayAttr>(argument, kStateSizesAttr),
        interface.inputs);
    if (failed(sizes))
      return failure();
    interface.stateSizes.push_back(std::move(*sizes));
  }

  if (failed(readHiddenPorts(function, interface)) ||
      failed(findClock(loc, interface)))
    return failure();
  interface.batchesStreams = function->hasAttr(kBatchesStreamsAttr);
  if (auto metadata = module->getAttrOfType<DictionaryAttr>(kMetadataAttr))
    readProperties(metadata, "", interface);
  return interface;
}
