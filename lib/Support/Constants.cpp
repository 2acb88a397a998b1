//===- Constants.cpp - Constant tensors -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Constants.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::mx;

/// Constants up to this many elements stay readable in the printed IR.
static constexpr int64_t kMaxInlineElements = 64;

int64_t mx::getElementBytes(Type elementType) {
  if (elementType.isIndex())
    return sizeof(int64_t);
  return llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
}

TypedAttr ConstantData::getElement(int64_t position) const {
  Type element = type.getElementType();
  int64_t size = getElementBytes(element);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + (isSplat ? 0 : position * size), size);
  APInt value(element.isIndex() ? 64 : element.getIntOrFloatBitWidth(), bits,
              /*isSigned=*/false, /*implicitTrunc=*/true);
  if (auto real = dyn_cast<FloatType>(element))
    return FloatAttr::get(real, APFloat(real.getFloatSemantics(), value));
  return IntegerAttr::get(element, value);
}

std::optional<ConstantData> mx::readConstant(Attribute attribute) {
  auto elements = dyn_cast_or_null<ElementsAttr>(attribute);
  auto type = elements ? dyn_cast<RankedTensorType>(elements.getType())
                       : RankedTensorType();
  if (!type || !type.getElementType().isIntOrIndexOrFloat() ||
      getElementBytes(type.getElementType()) > 8)
    return std::nullopt;

  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    ArrayRef<char> bytes = resource.getData();
    if (std::ssize(bytes) !=
        type.getNumElements() * getElementBytes(type.getElementType()))
      return std::nullopt;
    return ConstantData{type, bytes};
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attribute);
  if (!dense)
    return std::nullopt;
  if (!type.getElementType().isInteger(1))
    return ConstantData{type, dense.getRawData(), dense.isSplat()};

  // MLIR packs booleans into bits.
  auto values = dense.getValues<bool>();
  auto bytes = std::make_shared<std::vector<char>>(
      values.begin(), dense.isSplat() ? values.begin() + 1 : values.end());
  return ConstantData{type, *bytes, dense.isSplat(), bytes};
}

std::optional<ConstantData> mx::readConstant(Value tensor) {
  Attribute attribute;
  if (!matchPattern(tensor, m_Constant(&attribute)))
    return std::nullopt;
  return readConstant(attribute);
}

TypedAttr mx::getConstantAttr(RankedTensorType type, ArrayRef<char> bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(
        type, ArrayRef<bool>(SmallVector<bool>(bytes.begin(), bytes.end())));

  size_t size = getElementBytes(type.getElementType());
  if (!bytes.empty() && bytes.drop_front(size) == bytes.drop_back(size))
    return DenseElementsAttr::getFromRawBuffer(type, bytes.take_front(size));
  if (type.getNumElements() <= kMaxInlineElements)
    return DenseElementsAttr::getFromRawBuffer(type, bytes);

  // MLIR makes a name unique by trying suffixes in turn, which is quadratic in
  // the number of constants that share it.
  std::string name =
      "weights_" +
      llvm::utohexstr(llvm::xxh3_64bits(llvm::toStringRef(bytes)) & 0xffffffff,
                      /*LowerCase=*/true);
  // Equal weights, such as those of a loop and its copy, are stored once.
  auto &manager =
      DenseResourceElementsHandle::getManagerInterface(type.getContext());
  if (auto *entry = manager.getBlobManager().lookup(name);
      entry && entry->getBlob() && entry->getBlob()->getData() == bytes)
    return DenseResourceElementsAttr::get(
        type, DenseResourceElementsHandle(
                  entry, cast<BuiltinDialect>(manager.getDialect())));
  return DenseResourceElementsAttr::get(
      type, name,
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(uint64_t)));
}

bool mx::hasSmallPairs(ArrayRef<char> bytes) {
  constexpr int kLimit = INT16_MAX / UINT8_MAX;
  for (; bytes.size() >= 2; bytes = bytes.drop_front(2))
    if (std::abs(int8_t(bytes[0]) + int8_t(bytes[1])) > kLimit)
      return false;
  return true;
}
