//===- ReadTensor.cpp - Reading stored and external tensors ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Protobuf.h"

#include "mx/Import/Onnx/Import.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using onnx::TensorProto;
namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

static_assert(std::endian::native == std::endian::little,
              "ONNX stores its elements in little-endian order");

/// Tied weights share bytes, but a small file must not fill the memory.
static constexpr uint64_t kMaxReadsPerByte = 16;

static SmallVector<std::pair<int, Type>, 13> listTypes(MLIRContext *context) {
  Builder b(context);
  return {{TensorProto::FLOAT, b.getF32Type()},
          {TensorProto::DOUBLE, b.getF64Type()},
          {TensorProto::FLOAT16, b.getF16Type()},
          {TensorProto::BFLOAT16, b.getBF16Type()},
          {TensorProto::BOOL, b.getI1Type()},
          {TensorProto::INT8, b.getI8Type()},
          {TensorProto::INT16, b.getI16Type()},
          {TensorProto::INT32, b.getI32Type()},
          {TensorProto::INT64, b.getI64Type()},
          {TensorProto::UINT8, b.getIntegerType(8, /*isSigned=*/false)},
          {TensorProto::UINT16, b.getIntegerType(16, /*isSigned=*/false)},
          {TensorProto::UINT32, b.getIntegerType(32, /*isSigned=*/false)},
          {TensorProto::UINT64, b.getIntegerType(64, /*isSigned=*/false)}};
}

int importer::getDataTypeNumber(Type declared) {
  for (auto [number, type] : listTypes(declared.getContext()))
    if (type == declared)
      return number;
  return TensorProto::UNDEFINED;
}

llvm::Expected<Type> importer::getDeclaredType(MLIRContext *context,
                                               int64_t dataType) {
  for (auto [number, type] : listTypes(context))
    if (number == dataType)
      return type;
  bool isKnown =
      llvm::isInt<32>(dataType) && TensorProto::DataType_IsValid(dataType);
  std::string name =
      isKnown ? TensorProto::DataType_Name(TensorProto::DataType(dataType))
              : std::to_string(dataType);
  return llvm::createStringError("the element type " + StringRef(name).lower() +
                                 " is not supported");
}

static llvm::Error refuse(const TensorProto &tensor, const Twine &message) {
  return llvm::createStringError("tensor '" + tensor.name() + "': " + message);
}

std::optional<StringRef> importer::getExternalField(const TensorProto &tensor,
                                                    StringRef key) {
  for (const onnx::StringStringEntryProto &entry : tensor.external_data())
    if (entry.key() == key)
      return entry.value();
  return std::nullopt;
}

/// Whether `file` is in `folder` or below it. Both are real paths.
static bool isBelow(StringRef file, StringRef folder) {
  return !folder.empty() &&
         std::mismatch(paths::begin(folder), paths::end(folder),
                       paths::begin(file), paths::end(file))
                 .first == paths::end(folder);
}

llvm::Expected<std::string>
importer::findExternalData(const TensorProto &tensor, StringRef modelPath) {
  SmallString<128> location = getExternalField(tensor, "location").value_or("");
  std::string subject = ("the external data '" + location + "' ").str();
  paths::remove_dots(location, /*remove_dot_dot=*/true);
  if (location.empty() || location.str().contains('\0'))
    return refuse(tensor, "its external data has no valid location");
  if (paths::is_absolute(location) || *paths::begin(location) == "..")
    return refuse(tensor, subject + "is outside the model's folder");

  // A model that is a link has two folders: the link's and the target's.
  SmallString<128> linkFolder, target;
  fs::real_path(
      paths::has_parent_path(modelPath) ? paths::parent_path(modelPath) : ".",
      linkFolder);
  fs::real_path(modelPath, target);
  StringRef folders[] = {linkFolder, paths::parent_path(target)};
  for (StringRef folder : folders) {
    SmallString<128> file;
    if (folder.empty() || fs::real_path(folder + "/" + location, file))
      continue;
    if (!isBelow(file, folders[0]) && !isBelow(file, folders[1]))
      return refuse(tensor, subject + "links outside the model's folder");
    if (!fs::is_regular_file(file))
      return refuse(tensor, subject + "is not a regular file");
    return std::string(file);
  }
  return refuse(tensor, subject + "is not found beside the model");
}

llvm::Error TensorReader::readExternal(const TensorProto &tensor, uint64_t size,
                                       ConstantData &data) {
  llvm::Expected<std::string> file = findExternalData(tensor, path);
  if (!file)
    return file.takeError();
  uint64_t offset = 0, length = size, fileSize = 0;
  for (auto [key, number] : {std::pair("offset", &offset), {"length", &length}})
    if (auto text = getExternalField(tensor, key);
        text && text->getAsInteger(10, *number))
      return refuse(tensor, Twine("its external ") + key + " '" + *text +
                                "' is not a count of bytes");
  if (length != size)
    return refuse(tensor, "its external data has " + Twine(length) +
                              " bytes, but its shape needs " + Twine(size));
  fs::file_size(*file, fileSize);
  if (offset > fileSize || size > fileSize - offset)
    return refuse(tensor, "its external data runs past the end of '" + *file +
                              "', which may be truncated");
  if ((bytesRead[*file] += size) > kMaxReadsPerByte * fileSize)
    return refuse(tensor, "tensors use the bytes of '" + *file +
                              "' more than " + Twine(kMaxReadsPerByte) +
                              " times over");

  auto buffer = llvm::MemoryBuffer::getFileSlice(*file, size, offset);
  if (!buffer)
    return refuse(tensor, "cannot read '" + *file +
                              "': " + buffer.getError().message());
  data.bytes = llvm::arrayRefFromStringRef<char>((*buffer)->getBuffer());
  data.owner = std::move(*buffer);
  return llvm::Error::success();
}

/// Keeps the low `width` bytes of each number in a typed field.
template <typename Field>
static std::string packField(const Field &field, size_t width) {
  std::string bytes(field.size() * width, 0);
  for (int position = 0; position < field.size(); ++position)
    std::memcpy(&bytes[position * width], field.data() + position, width);
  return bytes;
}

static std::string packTypedField(const TensorProto &tensor, size_t width) {
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return packField(tensor.float_data(), width);
  case TensorProto::DOUBLE:
    return packField(tensor.double_data(), width);
  case TensorProto::INT64:
    return packField(tensor.int64_data(), width);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return packField(tensor.uint64_data(), width);
  default:
    return packField(tensor.int32_data(), width);
  }
}

static void setBytes(ConstantData &data, std::string bytes) {
  auto owner = std::make_shared<std::string>(std::move(bytes));
  data.bytes = llvm::arrayRefFromStringRef<char>(*owner);
  data.owner = owner;
}

llvm::Expected<ConstantData>
TensorReader::readElements(const TensorProto &tensor) {
  llvm::Expected<Type> element = getDeclaredType(context, tensor.data_type());
  if (!element)
    return refuse(tensor, toString(element.takeError()));
  SmallVector<int64_t> shape(tensor.dims().begin(), tensor.dims().end());
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    return refuse(tensor, "it has a negative dimension");
  if (!isWithinLimits(shape))
    return refuse(tensor, getLimitsMessage());
  if (tensor.has_segment())
    return refuse(tensor, "segments are not supported");

  ConstantData data{RankedTensorType::get(shape, *element)};
  size_t width = getElementBytes(*element);
  size_t size = data.type.getNumElements() * width;
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    if (llvm::Error error = readExternal(tensor, size, data))
      return error;
  } else if (!tensor.raw_data().empty()) {
    data.bytes = llvm::arrayRefFromStringRef<char>(tensor.raw_data());
  } else {
    setBytes(data, packTypedField(tensor, width));
  }
  if (data.bytes.size() != size)
    return refuse(tensor, "its data has " + Twine(data.bytes.size()) +
                              " bytes, but its shape needs " + Twine(size));
  return data;
}

static std::string widenToFloat32(const ConstantData &data) {
  bool isBrain = data.type.getElementType().isBF16();
  std::string bytes(2 * data.bytes.size(), 0);
  for (size_t offset = 0; offset < data.bytes.size(); offset += 2) {
    uint16_t bits;
    std::memcpy(&bits, data.bytes.data() + offset, sizeof(bits));
    float value = isBrain ? std::bit_cast<float>(uint32_t(bits) << 16)
                          : float(std::bit_cast<_Float16>(bits));
    std::memcpy(&bytes[2 * offset], &value, sizeof(value));
  }
  return bytes;
}

llvm::Expected<StoredTensor> TensorReader::read(const TensorProto &tensor) {
  if (auto known = tensors.find(&tensor); known != tensors.end())
    return known->second;
  llvm::Expected<ConstantData> data = readElements(tensor);
  if (!data)
    return data.takeError();
  Type declared = data->type.getElementType();
  if (declared.isF16() || declared.isBF16())
    setBytes(*data, widenToFloat32(*data));
  RankedTensorType type = data->type.clone(getComputeType(declared));
  return tensors[&tensor] = {getConstantAttr(type, data->bytes), declared};
}

llvm::Expected<OnnxTensor> mx::readOnnxTensor(llvm::MemoryBufferRef file,
                                              MLIRContext *context) {
  auto tensor = std::make_shared<TensorProto>();
  if (!llvm::isInt<32>(file.getBufferSize()) ||
      !tensor->ParseFromArray(file.getBufferStart(), file.getBufferSize()) ||
      !tensor->has_data_type())
    return llvm::createStringError(
        "the file is truncated, or is not an ONNX tensor");
  llvm::Expected<ConstantData> data =
      TensorReader(file.getBufferIdentifier(), context).readElements(*tensor);
  if (!data)
    return data.takeError();
  if (!data->owner)
    data->owner = tensor;
  return OnnxTensor{tensor->name(), std::move(*data)};
}
