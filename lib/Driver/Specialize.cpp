//===- Specialize.cpp - Fixed shapes and constant inputs ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Signature.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mx/Support/Interface.h"
#include "mx/Support/Signature.h"

using namespace mlir;
using namespace mlir::mx;

static FailureOr<TypedValue<RankedTensorType>>
findInput(func::FuncOp function, StringRef name, StringRef flag) {
  for (BlockArgument argument : function.getArguments())
    if (getArgumentName(function, argument.getArgNumber()) == name)
      if (auto tensor = dyn_cast<TypedValue<RankedTensorType>>(argument))
        return tensor;
  return emitError(function.getLoc())
         << flag << " names '" << name << "', which is not a tensor input";
}

static LogicalResult fixShape(func::FuncOp function, StringRef name,
                              ArrayRef<int64_t> shape) {
  auto input = findInput(function, name, "--shape");
  if (failed(input))
    return failure();
  RankedTensorType declared = input->getType();
  if (failed(verifyCompatibleShape(declared.getShape(), shape)))
    return emitError(function.getLoc())
           << "--shape does not fit '" << name << "', which is " << declared;
  SmallVector<int64_t> sizes(declared.getShape());
  for (auto [size, wanted] : llvm::zip_equal(sizes, shape))
    size = ShapedType::isDynamic(size) ? wanted : size;

  auto b = OpBuilder::atBlockBegin(&function.front());
  auto cast = tensor::CastOp::create(b, input->getLoc(), declared, *input);
  input->replaceAllUsesExcept(cast, cast);
  Value(*input).setType(declared.clone(sizes));
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     function.getResultTypes()));
  return success();
}

/// Parses one number for every element, or all of them.
static DenseElementsAttr parseElements(StringRef text, RankedTensorType type) {
  SmallVector<StringRef> numbers;
  text.split(numbers, ',');
  if (!type.hasStaticShape() ||
      (numbers.size() != 1 && std::ssize(numbers) != type.getNumElements()))
    return nullptr;
  Type element = type.getElementType();
  SmallVector<Attribute> values;
  for (StringRef number : numbers) {
    double real;
    int64_t integer;
    if (isa<FloatType>(element) && !number.trim().getAsDouble(real))
      values.push_back(FloatAttr::get(element, real));
    else if (element.isInteger() && !number.trim().getAsInteger(10, integer) &&
             (llvm::isIntN(element.getIntOrFloatBitWidth(), integer) ||
              llvm::isUIntN(element.getIntOrFloatBitWidth(), integer)))
      values.push_back(IntegerAttr::get(
          element, APInt(element.getIntOrFloatBitWidth(), integer,
                         /*isSigned=*/integer < 0)));
    else
      return nullptr;
  }
  return DenseElementsAttr::get(type, values);
}

static LogicalResult fixValue(func::FuncOp function, StringRef name,
                              StringRef text) {
  auto input = findInput(function, name, "--const");
  if (failed(input))
    return failure();
  DenseElementsAttr value = parseElements(text, input->getType());
  if (!value)
    return emitError(function.getLoc())
           << "--const " << name << "=" << text << " is not a value of "
           << input->getType()
           << (input->getType().hasStaticShape() ? "" : "; add --shape");

  // Names that come from positions must not move with them.
  auto b = OpBuilder::atBlockBegin(&function.front());
  for (unsigned index : llvm::seq(function.getNumArguments()))
    function.setArgAttr(index, kNameAttr,
                        b.getStringAttr(getArgumentName(function, index)));
  input->replaceAllUsesWith(
      arith::ConstantOp::create(b, input->getLoc(), value));
  return function.eraseArgument(cast<BlockArgument>(*input).getArgNumber());
}

LogicalResult mx::specializeInputs(ModuleOp module,
                                   const OnnxImportOptions &options) {
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function))
    return failure();
  if (!options.overridable.empty())
    return emitError(module.getLoc(), "--overridable takes an ONNX model");
  module.getContext()
      ->loadDialect<arith::ArithDialect, tensor::TensorDialect>();
  for (const auto &[name, shape] : options.shapes)
    if (failed(fixShape(*function, name, shape)))
      return failure();
  for (const auto &[name, text] : options.constants)
    if (failed(fixValue(*function, name, text)))
      return failure();
  return success();
}

void mx::recordConstants(ModuleOp module, const OnnxImportOptions &options) {
  if (options.constants.empty())
    return;
  Builder b(module);
  NamedAttrList metadata(module->getAttrOfType<DictionaryAttr>(kMetadataAttr));
  NamedAttrList constants(
      dyn_cast_or_null<DictionaryAttr>(metadata.get("constants")));
  for (const auto &[name, text] : options.constants)
    constants.set(name, b.getStringAttr(text));
  metadata.set("constants", constants.getDictionary(b.getContext()));
  module->setAttr(kMetadataAttr, metadata.getDictionary(b.getContext()));
}
