//===- Feeds.cpp - Inputs from the command line ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Feeds.h"

#include "mx/Import/Onnx/Import.h"
#include "mx/Support/Files.h"
#include "mx/Support/Interface.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <random>

using namespace mlir;
using namespace mlir::mx;
using llvm::createStringError;
namespace fs = llvm::sys::fs;

/// Parses a `TensorProto`, and sets `name` to its own.
static llvm::Expected<Array> parseProto(llvm::MemoryBufferRef file,
                                        std::string &name,
                                        MLIRContext *context) {
  llvm::Expected<OnnxTensor> tensor = readOnnxTensor(file, context);
  if (!tensor)
    return tensor.takeError();
  name = tensor->name;
  RankedTensorType type = tensor->data.type;
  llvm::Expected<Array> array =
      Array::allocate(getPortType(type.getElementType()), type.getShape());
  if (array)
    llvm::copy(tensor->data.bytes, array->getBytes().begin());
  return array;
}

static llvm::Expected<Feed> readFeed(StringRef path, MLIRContext *context) {
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> file = readFile(path);
  if (!file)
    return file.takeError();
  std::string name;
  llvm::Expected<Array> value = path.ends_with_insensitive(".pb")
                                    ? parseProto(**file, name, context)
                                    : parseNpy((*file)->getBuffer());
  if (!value)
    return llvm::createFileError(path, value.takeError());
  return Feed{path.str(), name, std::nullopt, std::move(*value)};
}

/// Returns the input files of a folder by their positions.
static llvm::Expected<std::map<size_t, std::string>>
listInputFiles(StringRef folder) {
  std::map<size_t, std::string> files;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    StringRef name = llvm::sys::path::filename(entry->path());
    size_t position;
    if (!name.consume_front_insensitive("input_") ||
        name.consumeInteger(10, position) ||
        !(name.equals_insensitive(".pb") || name.equals_insensitive(".npy")))
      continue;
    if (!files.try_emplace(position, entry->path()).second)
      return createStringError("'" + files[position] + "' and '" +
                               entry->path() + "' are the same input");
  }
  if (code)
    return llvm::createFileError(folder, code);
  return files;
}

/// Splits `NAME=FILE`, of which either may hold an equals sign.
static std::pair<StringRef, StringRef> splitInputFlag(StringRef flag) {
  for (auto [index, c] : llvm::enumerate(flag))
    if (c == '=' && fs::exists(flag.substr(index + 1)))
      return {flag.take_front(index), flag.substr(index + 1)};
  return flag.rsplit('=');
}

llvm::Expected<std::vector<Feed>> mx::readFeeds(StringRef folder,
                                                ArrayRef<std::string> flags,
                                                MLIRContext *context) {
  std::map<size_t, std::string> files;
  if (!folder.empty())
    if (llvm::Error error = listInputFiles(folder).moveInto(files))
      return error;
  std::vector<Feed> feeds;
  for (const auto &[position, path] : files) {
    llvm::Expected<Feed> feed = readFeed(path, context);
    if (!feed)
      return feed.takeError();
    feed->position = position;
    feeds.push_back(std::move(*feed));
  }
  for (StringRef flag : flags) {
    auto [name, path] = splitInputFlag(flag);
    if (name.empty() || path.empty())
      return createStringError("--input " + flag + ": expected NAME=FILE");
    llvm::Expected<Feed> feed = readFeed(path, context);
    if (!feed)
      return createStringError("input '" + name +
                               "': " + llvm::toString(feed.takeError()));
    feed->name = name;
    feeds.push_back(std::move(*feed));
  }
  return feeds;
}

StringRef mx::getInputName(const Feed &feed, ArrayRef<std::string> inputs) {
  if (feed.position && *feed.position < inputs.size() &&
      !llvm::is_contained(inputs, feed.name))
    return inputs[*feed.position];
  return feed.name;
}

template <typename Real>
static void fillRandomly(MutableArrayRef<char> bytes, std::mt19937 &random) {
  std::generate_n(
      reinterpret_cast<Real *>(bytes.data()), bytes.size() / sizeof(Real),
      [&] { return std::uniform_real_distribution<Real>(-1, 1)(random); });
}

llvm::Expected<std::vector<Feed>> mx::inventFeeds(const mx_model &model) {
  std::vector<Feed> feeds;
  std::mt19937 random;
  for (const mx_port &port : ArrayRef(model.inputs, model.input_count)) {
    if (port.default_value)
      continue;
    ArrayRef<int64_t> shape(port.shape, port.rank);
    if (llvm::is_contained(shape, MX_DYNAMIC))
      return createStringError(
          "input '" + Twine(port.name) + "' is " +
          formatType(port.type, shape) +
          ": give it with --input, or compile with --shape");
    llvm::Expected<Array> value = Array::allocate(port.type, shape);
    if (!value)
      return value.takeError();
    if (port.type == MX_FLOAT32)
      fillRandomly<float>(value->getBytes(), random);
    else if (port.type == MX_FLOAT64)
      fillRandomly<double>(value->getBytes(), random);
    else
      llvm::fill(value->getBytes(), 0);
    feeds.push_back({"", port.name, std::nullopt, std::move(*value)});
  }
  return feeds;
}
