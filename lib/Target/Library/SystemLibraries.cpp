//===- SystemLibraries.cpp - Stand-ins for what a system has --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SystemLibraries.h"

#include "mx/Runtime/Model.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/COFFImportFile.h"
#include "llvm/Object/ELF.h"
#include "llvm/ObjectYAML/yaml2obj.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/YAMLTraits.h"

using namespace mlir;
using namespace mlir::mx;

using Names = SmallVector<StringRef>;
using Arguments = llvm::Expected<SmallVector<std::string>>;

//===----------------------------------------------------------------------===//
// Linux
//===----------------------------------------------------------------------===//

/// A name with no version gets the oldest function, which for these is slower.
/// No version is later than glibc 2.28.
static StringRef getVersion(StringRef symbol, bool isX86) {
  if (symbol == "memcpy" && isX86)
    return "GLIBC_2.14";
  return llvm::is_contained({"expf", "exp2f", "logf", "log2f", "powf"}, symbol)
             ? "GLIBC_2.27"
             : "";
}

/// LLVM's own writer of stubs knows no versions. Each library here has one.
/// With no dynamic section, one that is found by `-l` is known by its file's
/// name.
static constexpr StringLiteral kElfStub = R"(--- !ELF
FileHeader: {{Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_DYN, Machine: {0}}
Sections:
  - {{Name: .text, Type: SHT_PROGBITS}
  - {{Name: .gnu.version, Type: SHT_GNU_versym, Entries: [0{1}]}
  - {{Name: .gnu.version_d, Type: SHT_GNU_verdef, Link: .dynstr,
     Entries: [{{Flags: 1, VersionNdx: 1, Names: ["{2}"]},
               {{VersionNdx: 2, Hash: {5}, Names: ["{3}"]}]}
DynamicSymbols: [{4}]
)";

static llvm::Error writeElfStub(StringRef path, StringRef name,
                                ArrayRef<StringRef> symbols, bool isX86) {
  std::string indexes, entries;
  StringRef version = name;
  for (StringRef symbol : symbols) {
    StringRef own = getVersion(symbol, isX86);
    version = own.empty() ? version : own;
    indexes += own.empty() ? ", 1" : ", 2";
    entries += llvm::formatv("{{Name: \"{0}\", Type: STT_FUNC, Section: .text, "
                             "Binding: STB_GLOBAL},",
                             llvm::yaml::escape(symbol));
  }
  std::string text = llvm::formatv(
      kElfStub.data(), isX86 ? "EM_X86_64" : "EM_AARCH64", indexes, name,
      version, entries, llvm::object::hashSysV(version));
  std::string stub, problem;
  llvm::raw_string_ostream os(stub);
  llvm::yaml::Input input(text);
  if (!llvm::yaml::convertYAML(input, os,
                               [&](const Twine &why) { problem = why.str(); }))
    return llvm::createStringError("cannot describe " + name + ": " + problem);
  return writeFiles({{path.str(), stub}});
}

static Arguments writeForLinux(Names missing, bool isX86,
                               const TemporaryDirectory &directory) {
  SmallVector<std::string> arguments = {"-L" + directory.getPath("")};
  for (StringRef name :
       {"libpthread.so.0", "libc.so.6", "libm.so.6", "libgcc_s.so.1"}) {
    // This machine's libraries tell where a symbol is, but threads have moved.
    auto library = llvm::sys::DynamicLibrary::getLibrary(name.data());
    Names symbols;
    llvm::erase_if(missing, [&](StringRef symbol) {
      if (name.starts_with("libpthread")
              ? !symbol.starts_with("pthread_")
              : !library.getAddressOfSymbol(symbol.str().c_str()))
        return false;
      symbols.push_back(symbol);
      return true;
    });
    llvm::sys::DynamicLibrary::closeLibrary(library);
    if (symbols.empty())
      continue;
    arguments.push_back(("-l:" + name).str());
    if (llvm::Error error =
            writeElfStub(directory.getPath(name), name, symbols, isX86))
      return error;
  }
  return arguments;
}

//===----------------------------------------------------------------------===//
// Other systems
//===----------------------------------------------------------------------===//

/// The functions that a model may take from JavaScript.
/// Each also has a form for float32.
static constexpr StringLiteral kMathFunctions[] = {
    "acos",  "acosh", "asin", "asinh", "atan",  "atan2", "atanh", "ceil",
    "cos",   "cosh",  "erf",  "exp",   "exp2",  "expm1", "floor", "fmax",
    "fmin",  "fmod",  "log",  "log10", "log1p", "log2",  "pow",   "rint",
    "round", "sin",   "sinh", "tan",   "tanh",  "trunc"};

static bool isMath(StringRef symbol) {
  return llvm::is_contained(kMathFunctions, symbol) ||
         (symbol.consume_back("f") &&
          llvm::is_contained(kMathFunctions, symbol));
}

/// A compiler's helpers, such as `__powisf2`, are in no system's libraries.
/// Left out, they fail the link and not the user's program.
static bool isHelper(StringRef symbol) {
  return symbol.starts_with("__") && llvm::isDigit(symbol.back());
}

static Arguments writeForWindows(const Names &missing,
                                 const TemporaryDirectory &directory) {
  // Nothing reads this mark, which a C runtime would define.
  SmallVector<std::string> arguments = {
      "/alternatename:_fltused=" MX_ENTRY_NAME};
  for (StringRef name : {"kernel32.dll", "ucrtbase.dll"}) {
    std::vector<llvm::object::COFFShortExport> exports;
    for (StringRef symbol : missing)
      if (llvm::isUpper(symbol.front()) == name.starts_with("kernel") &&
          !isHelper(symbol) && symbol != "_fltused")
        exports.emplace_back().Name = symbol;
    arguments.push_back(directory.getPath((name + ".lib").str()));
    if (llvm::Error error = llvm::object::writeImportLibrary(
            name, arguments.back(), exports,
            llvm::COFF::IMAGE_FILE_MACHINE_AMD64,
            /*MinGW=*/false))
      return error;
  }
  return arguments;
}

static Arguments writeForMacOS(Names missing,
                               const TemporaryDirectory &directory) {
  llvm::erase_if(missing, isHelper);
  missing.push_back("dyld_stub_binder");
  std::string path = directory.getPath("libSystem.tbd");
  std::string text = llvm::formatv(R"(--- !tapi-tbd
tbd-version: 4
targets: [x86_64-macos, arm64-macos]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [x86_64-macos, arm64-macos]
    symbols: [{0}]
...
)",
                                   llvm::join(missing, ", "));
  if (llvm::Error error = writeFiles({{path, text}}))
    return error;
  return SmallVector<std::string>{path};
}

static Arguments writeForWeb(Names missing,
                             const TemporaryDirectory &directory) {
  llvm::erase_if(missing, [](StringRef symbol) {
    return !isMath(symbol) && symbol != "mxrt_now";
  });
  std::string path = directory.getPath("imports"),
              text = llvm::join(missing, "\n");
  if (llvm::Error error = writeFiles({{path, text}}))
    return error;
  return SmallVector<std::string>{"--allow-undefined-file=" + path};
}

Arguments mx::writeSystemLibraries(
    ArrayRef<std::unique_ptr<llvm::object::ObjectFile>> objects,
    const TemporaryDirectory &directory) {
  llvm::SetVector<StringRef> used;
  llvm::DenseSet<StringRef> defined;
  for (const auto &object : objects)
    for (llvm::object::SymbolRef symbol : object->symbols())
      if (uint32_t flags = llvm::cantFail(symbol.getFlags());
          flags & symbol.SF_Undefined)
        used.insert(llvm::cantFail(symbol.getName()));
      else if (flags & symbol.SF_Global)
        defined.insert(llvm::cantFail(symbol.getName()));
  Names missing = llvm::filter_to_vector(
      used, [&](StringRef name) { return !defined.contains(name); });
  const llvm::object::ObjectFile &object = *objects.front();
  if (object.isELF())
    return writeForLinux(missing, object.getArch() == llvm::Triple::x86_64,
                         directory);
  if (object.isCOFF())
    return writeForWindows(missing, directory);
  return (object.isMachO() ? writeForMacOS : writeForWeb)(missing, directory);
}
