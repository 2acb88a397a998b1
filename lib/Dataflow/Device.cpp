//===- Device.cpp - Reading device files ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dataflow/Device.h"

#include "mx/Support/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::mx::dataflow;
namespace json = llvm::json;

static constexpr int64_t kVersion = 1;
static constexpr uint64_t kMaxFileBytes = 16 << 20;
static constexpr size_t kMaxNesting = 32;
static constexpr int64_t kMaxChips = 1024;
/// Past this many stages, handing frames on costs more than it gains.
static constexpr int64_t kMaxProcessorChips = 8;
static constexpr StringLiteral kTypes[] = {"i1",  "i8",   "i16", "i32", "i64",
                                           "f16", "bf16", "f32", "f64"};

namespace {

/// A value in a device file, with the key that leads to it. The first mistake
/// is kept, and reading goes on with defaults.
class Field {
public:
  Field(const json::Value &value, std::string key, std::string &mistake)
      : value(value), key(std::move(key)), mistake(mistake) {}

  const json::Value &get() const { return value; }

  void fail(const Twine &problem) const {
    if (mistake.empty())
      mistake =
          ((key.empty() ? "the file" : "'" + key + "'") + " " + problem).str();
  }

  std::string getString() const {
    if (value.getAsString().value_or("").empty())
      fail("must be a string that is not empty");
    return value.getAsString().value_or("").str();
  }

  bool getBoolean() const {
    if (!value.getAsBoolean())
      fail("must be true or false");
    return value.getAsBoolean().value_or(false);
  }

  int64_t getInteger(int64_t min, int64_t max = INT64_MAX) const {
    std::optional<int64_t> integer = value.getAsInteger();
    if (integer && *integer >= min && *integer <= max)
      return *integer;
    fail("must be a whole number, at least " + Twine(min) +
         (max == INT64_MAX ? "" : " and at most " + std::to_string(max)));
    return min;
  }

  double getNumber(int64_t min) const {
    double number = value.getAsNumber().value_or(-1);
    if (number < min || !std::isfinite(number))
      fail("must be a finite number, at least " + Twine(min));
    return number;
  }

  std::vector<Field> getElements() const {
    std::vector<Field> elements;
    if (const json::Array *array = value.getAsArray())
      for (auto [index, element] : llvm::enumerate(*array))
        elements.emplace_back(element, llvm::formatv("{0}[{1}]", key, index),
                              mistake);
    else
      fail("must be a list");
    return elements;
  }

  std::map<std::string, Field> getMembers() const {
    std::map<std::string, Field> members;
    if (const json::Object *object = value.getAsObject())
      for (const auto &[name, member] : *object)
        members.try_emplace(name.str(), member, getKeyOf(name), mistake);
    else
      fail("must be an object");
    return members;
  }

  struct Member {
    StringRef name;
    function_ref<void(const Field &)> read;
    bool required = false;
  };

  /// Reads an object that may have only the given members.
  void readMembers(ArrayRef<Member> known) const {
    std::map<std::string, Field> members = getMembers();
    for (const Member &member : known)
      if (auto entry = members.extract(member.name.str()))
        member.read(entry.mapped());
    for (const auto &[name, unknown] : members)
      unknown.fail(
          "is not a known key; expected one of " +
          llvm::join(llvm::map_range(known, std::mem_fn(&Member::name)), ", "));
    for (const Member &member : known)
      if (member.required && value.getAsObject() &&
          !value.getAsObject()->get(member.name))
        Field(value, getKeyOf(member.name), mistake).fail("is missing");
  }

private:
  std::string getKeyOf(StringRef member) const {
    return key.empty() ? member.str() : key + "." + member.str();
  }

  const json::Value &value;
  std::string key;
  std::string &mistake;
};

} // namespace

static SizeCondition readSize(const Field &field) {
  SizeCondition size;
  if (field.get().getAsNumber())
    size.min = size.max = field.getInteger(0);
  else if (field.get().getAsObject())
    field.readMembers(
        {{"min", [&](auto &f) { size.min = f.getInteger(0); }},
         {"max", [&](auto &f) { size.max = f.getInteger(size.min); }},
         {"multiple_of", [&](auto &f) { size.multipleOf = f.getInteger(1); }}});
  else if (field.get().getAsString() != "*")
    field.fail(R"(must be a size, "*" or an object of limits)");
  return size;
}

static ShapeCondition readShape(const Field &field) {
  ShapeCondition shape;
  for (const Field &size : field.getElements())
    shape.push_back(readSize(size));
  return shape;
}

static std::vector<std::string> readTypes(const Field &field) {
  std::vector<std::string> types;
  for (const Field &type : field.getElements())
    if (!llvm::is_contained(kTypes, types.emplace_back(type.getString())))
      type.fail("must be one of " + llvm::join(ArrayRef(kTypes), ", "));
  if (types.empty())
    field.fail("must list at least one type");
  return types;
}

/// Reads an entry of `ops`, or `defaults` if it is not `named`.
static OperatorRule readRule(const Field &field, OperatorRule rule,
                             bool named) {
  if (named && !field.get().getAsObject()) {
    rule.kind = field.getString();
    return rule;
  }
  auto readAttributes = [&](const Field &attributes) {
    for (const auto &[name, values] : attributes.getMembers()) {
      json::Array &allowed = rule.attributes[name] = {};
      for (const Field &value : values.getElements())
        allowed.push_back(value.get());
    }
  };
  auto readKind = [&](const Field &kind) {
    if (!named)
      kind.fail("belongs in an entry of 'ops'");
    rule.kind = kind.getString();
  };
  field.readMembers(
      {{"op", readKind, named},
       {"types", [&](auto &f) { rule.types = readTypes(f); }},
       {"static_shapes", [&](auto &f) { rule.staticShapes = f.getBoolean(); }},
       {"max_rank", [&](auto &f) { rule.maxRank = f.getInteger(0); }},
       {"max_elements", [&](auto &f) { rule.maxElements = f.getInteger(1); }},
       {"max_inputs", [&](auto &f) { rule.maxInputs = f.getInteger(1); }},
       {"input_shape", [&](auto &f) { rule.inputShape = readShape(f); }},
       {"weight_shape", [&](auto &f) { rule.weightShape = readShape(f); }},
       {"output_shape", [&](auto &f) { rule.outputShape = readShape(f); }},
       {"attributes", readAttributes}});
  return rule;
}

static Link readLink(const Field &field) {
  Link link;
  field.readMembers({{"bytes_per_second",
                      [&](auto &f) { link.bytesPerSecond = f.getNumber(1); },
                      /*required=*/true},
                     {"latency_us", [&](auto &f) {
                        link.latencySeconds = f.getNumber(0) * 1e-6;
                      }}});
  return link;
}

static int64_t readChips(const Field &field) {
  if (field.get().getAsString() != "processors")
    return field.getInteger(1, kMaxChips);
  return std::clamp<int64_t>(
      llvm::hardware_concurrency().compute_thread_count(), 2,
      kMaxProcessorChips);
}

static Device readDevice(const Field &root, StringRef folder) {
  auto readVersion = [](const Field &field) {
    if (field.get().getAsInteger() != kVersion)
      field.fail("must be " + Twine(kVersion) +
                 ", the version that this mx reads");
  };
  auto readPath = [&](const Field &field) {
    SmallString<128> path(field.getString());
    llvm::sys::path::make_absolute(folder, path);
    if (!llvm::sys::fs::is_regular_file(path))
      field.fail("names " + path + ", which is not a file");
    return path.str().str();
  };
  Device device;
  OperatorRule defaults;
  auto readRules = [&](const Field &field) {
    for (const Field &entry : field.getElements())
      device.rules.push_back(readRule(entry, defaults, /*named=*/true));
  };
  auto readLinkAndSpeed = [&](const Field &field) {
    device.link = readLink(field);
    if (device.operationsPerSecond == 0)
      field.fail("needs 'operations_per_second' beside it");
  };
  root.readMembers(
      {{"version", readVersion, /*required=*/true},
       {"name", [&](auto &f) { device.name = f.getString(); },
        /*required=*/true},
       {"description", [&](auto &f) { f.getString(); }},
       {"code_generator",
        [&](auto &f) { device.codeGenerator = f.getString(); }},
       {"plugin", [&](auto &f) { device.plugin = readPath(f); }},
       {"patterns", [&](auto &f) { device.patterns = readPath(f); }},
       {"chips", [&](auto &f) { device.chips = readChips(f); }},
       {"weight_bytes_per_chip",
        [&](auto &f) { device.weightBytesPerChip = f.getInteger(0); }},
       {"streams",
        [&](auto &f) { device.streams = f.getInteger(1, INT32_MAX); }},
       {"operations_per_second",
        [&](auto &f) { device.operationsPerSecond = f.getNumber(1); }},
       {"host_operations_per_second",
        [&](auto &f) { device.hostOperationsPerSecond = f.getNumber(1); }},
       {"link", readLinkAndSpeed},
       {"defaults",
        [&](auto &f) { defaults = readRule(f, {}, /*named=*/false); }},
       {"ops", readRules, /*required=*/true}});
  return device;
}

/// Finds what LLVM's parser does not: nesting that would overflow its stack,
/// and a repeated key, of which it keeps one.
static std::string findStructuralMistake(StringRef text) {
  SmallVector<llvm::StringSet<>> scopes;
  StringRef lastString;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"') {
      size_t start = ++at;
      while (at < text.size() && text[at] != '"')
        at += text[at] == '\\' ? 2 : 1;
      lastString = text.slice(start, at);
    } else if (c == '{' || c == '[') {
      if (scopes.size() == kMaxNesting)
        return llvm::formatv("the file nests deeper than {0}", kMaxNesting);
      scopes.emplace_back();
    } else if (scopes.empty()) {
      continue;
    } else if (c == '}' || c == ']') {
      scopes.pop_back();
    } else if (c == ':' && !scopes.back().insert(lastString).second) {
      return llvm::formatv("'{0}' is given twice", lastString);
    }
  }
  return "";
}

std::string Device::getInstalledFolder() {
  return mx::getInstalledPath("mx/devices");
}

/// Returns the path that a value of `--device` stands for.
static llvm::Expected<std::string> findDeviceFile(StringRef nameOrPath) {
  if (nameOrPath.contains('/') || nameOrPath.ends_with_insensitive(".json"))
    return nameOrPath.str();
  std::vector<std::string> names;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator
           it(Device::getInstalledFolder(), error),
       end;
       it != end && !error; it.increment(error)) {
    if (llvm::sys::path::extension(it->path()) != ".json")
      continue;
    if (nameOrPath.equals_insensitive(
            names.emplace_back(llvm::sys::path::stem(it->path()))))
      return it->path();
  }
  llvm::sort(names);
  return llvm::createStringError("unknown device '" + nameOrPath +
                                 "'; expected a .json file or one of " +
                                 llvm::join(names, ", "));
}

llvm::Expected<Device> Device::load(StringRef nameOrPath) {
  llvm::Expected<std::string> path = findDeviceFile(nameOrPath);
  if (!path)
    return path.takeError();
  auto refuse = [&](const Twine &problem) {
    return llvm::createStringError("device file " + *path + ": " + problem);
  };

  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(*path, status))
    return refuse(error.message());
  if (!is_regular_file(status) || status.getSize() > kMaxFileBytes)
    return refuse("expected a regular file of at most 16 MiB");
  auto buffer = llvm::MemoryBuffer::getFile(*path);
  if (!buffer)
    return refuse(buffer.getError().message());
  StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");

  std::string mistake = findStructuralMistake(text);
  if (!mistake.empty())
    return refuse(mistake);
  llvm::Expected<json::Value> value = json::parse(text);
  if (!value)
    return refuse("invalid JSON at " + toString(value.takeError()));

  SmallString<128> folder(llvm::sys::path::parent_path(*path));
  if (std::error_code error = llvm::sys::fs::make_absolute(folder))
    return refuse(error.message());
  Device device = readDevice(Field(*value, "", mistake), folder);
  if (!mistake.empty())
    return refuse(mistake);
  return device;
}
