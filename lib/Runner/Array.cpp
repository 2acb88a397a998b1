//===- Array.cpp - Tensors in files ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Array.h"

#include "mx/Support/Interface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::mx;
using llvm::createStringError;

static constexpr StringLiteral kNpyMagic = "\x93NUMPY";

/// NumPy's code for each type. It stores bfloat16 as two opaque bytes.
static constexpr std::pair<mx_type, StringLiteral> kNpyTypes[] = {
    {MX_FLOAT16, "f2"},  {MX_FLOAT32, "f4"}, {MX_FLOAT64, "f8"},
    {MX_BFLOAT16, "V2"}, {MX_BOOL, "b1"},    {MX_INT8, "i1"},
    {MX_INT16, "i2"},    {MX_INT32, "i4"},   {MX_INT64, "i8"},
    {MX_UINT8, "u1"},    {MX_UINT16, "u2"},  {MX_UINT32, "u4"},
    {MX_UINT64, "u8"}};

/// Returns the size of a tensor, or the largest number if it overflows.
static uint64_t countBytes(mx_type type, ArrayRef<int64_t> shape) {
  uint64_t bytes = mx_get_type_bytes(type);
  for (uint64_t size : shape)
    bytes = llvm::SaturatingMultiply(bytes, size);
  return bytes;
}

llvm::Expected<Array> Array::allocate(mx_type type, ArrayRef<int64_t> shape) {
  Array array;
  array.type = type;
  array.shape.assign(shape);
  array.data = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      countBytes(type, shape), "", llvm::Align(64));
  if (!array.data)
    return createStringError("cannot allocate " + formatType(type, shape));
  return array;
}

double mx::getElement(const mx_tensor &tensor, size_t position) {
  size_t size = mx_get_type_bytes(tensor.type);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(tensor.data) + position * size,
              size);
  APInt value(8 * size, bits);
  switch (tensor.type) {
  case MX_FLOAT16:
    return APFloat(APFloat::IEEEhalf(), value).convertToDouble();
  case MX_BFLOAT16:
    return APFloat(APFloat::BFloat(), value).convertToDouble();
  case MX_FLOAT32:
    return value.bitsToFloat();
  case MX_FLOAT64:
    return value.bitsToDouble();
  case MX_INT8:
  case MX_INT16:
  case MX_INT32:
  case MX_INT64:
    return value.getSExtValue();
  default:
    return bits;
  }
}

namespace {
struct NpyHeader {
  mx_type type = MX_NONE;
  SmallVector<int64_t> shape;
  bool isBigEndian = false;
  bool isColumnMajor = false;
};
} // namespace

/// Returns what `pattern` captures in the value of `key`, in a Python dict.
static std::optional<StringRef> findValue(StringRef dict, StringRef key,
                                          StringRef pattern) {
  SmallVector<StringRef> groups;
  if (!llvm::Regex(("['\"]" + key + "['\"] *: *" + pattern).str())
           .match(dict, &groups))
    return std::nullopt;
  return groups[1];
}

static llvm::Expected<NpyHeader> parseHeader(StringRef dict) {
  auto type = findValue(dict, "descr", "['\"]([^'\"]*)['\"]");
  auto order = findValue(dict, "fortran_order", "(True|False)");
  auto shape = findValue(dict, "shape", "\\(([0-9, ]*)\\)");
  if (!type || !order || !shape)
    return createStringError("the .npy header does not describe a plain array");

  NpyHeader header;
  header.isBigEndian = type->starts_with(">");
  header.isColumnMajor = *order == "True";
  for (auto [known, code] : kNpyTypes)
    if (code == type->ltrim("<>|="))
      header.type = known;
  if (header.type == MX_NONE)
    return createStringError("unsupported element type '" + *type + "'");

  SmallVector<StringRef> sizes;
  llvm::SplitString(*shape, sizes, ", ");
  for (StringRef size : sizes)
    if (size.getAsInteger(10, header.shape.emplace_back()))
      return createStringError("the size " + size + " is too large");
  return header;
}

/// Copies elements of `size` bytes from column-major order to row-major.
static void copyTransposed(const char *from, MutableArrayRef<char> to,
                           ArrayRef<int64_t> shape, size_t size) {
  for (size_t position = 0; position * size < to.size(); ++position) {
    size_t source = 0, rest = position;
    for (int64_t extent : llvm::reverse(shape)) {
      source = source * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&to[position * size], from + source * size, size);
  }
}

llvm::Expected<Array> mx::parseNpy(StringRef file) {
  if (!file.consume_front(kNpyMagic) || file.size() < 6)
    return createStringError("not a .npy file");
  int version = uint8_t(file.front());
  if (version < 1 || version > 3)
    return createStringError("unsupported .npy version %d", version);
  size_t length = version == 1
                      ? llvm::support::endian::read16le(file.data() + 2)
                      : llvm::support::endian::read32le(file.data() + 2);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (length > file.size())
    return createStringError("the .npy header is truncated");
  llvm::Expected<NpyHeader> header = parseHeader(file.take_front(length));
  if (!header)
    return header.takeError();

  StringRef elements = file.drop_front(length);
  if (countBytes(header->type, header->shape) != elements.size())
    return createStringError(llvm::formatv(
        "the header says {0}, but {1} bytes follow it",
        formatType(header->type, header->shape), elements.size()));
  llvm::Expected<Array> array = Array::allocate(header->type, header->shape);
  if (!array)
    return array;

  MutableArrayRef<char> bytes = array->getBytes();
  size_t size = mx_get_type_bytes(header->type);
  if (header->isColumnMajor)
    copyTransposed(elements.data(), bytes, header->shape, size);
  else
    llvm::copy(elements, bytes.begin());
  if (header->isBigEndian)
    for (char *first = bytes.begin(); first != bytes.end(); first += size)
      std::reverse(first, first + size);
  if (header->type == MX_BOOL)
    for (char &byte : bytes)
      byte = byte != 0;
  return array;
}

std::string mx::formatNpy(const mx_tensor &tensor) {
  StringRef code = llvm::find_if(kNpyTypes, [&](const auto &row) {
                     return row.first == tensor.type;
                   })->second;
  std::string dict =
      ("{'descr': '<" + code + "', 'fortran_order': False, 'shape': (").str();
  for (int64_t size : getShape(tensor))
    dict += std::to_string(size) + ", ";
  dict += ")}";

  // The elements begin on a multiple of 64 bytes.
  char prefix[] = {1, 0, 0, 0};
  size_t before = kNpyMagic.size() + sizeof(prefix);
  dict.resize(llvm::alignTo(before + dict.size() + 1, 64) - before - 1, ' ');
  llvm::support::endian::write16le(prefix + 2, dict.size() + 1);
  return (kNpyMagic + StringRef(prefix, sizeof(prefix)) + dict + "\n")
      .str()
      .append(static_cast<const char *>(tensor.data),
              countBytes(tensor.type, getShape(tensor)));
}
