//===- Header.cpp - The C header of a model -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Embedded.h"
#include "mx/Target/Library/Library.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::mx;

static constexpr StringLiteral kPrologue = R"(
// The model "{0}", compiled by mx. Link it with the library of the same name.
//
//   mx_context *context;
//   if (mx_create_context({1}(), 0, &context) != MX_OK) ...
//   mx_tensor inputs[{2}] = ..., outputs[{3}];
//   if (mx_run(context, inputs, {2}, outputs, {3}) != MX_OK)
//     puts(mx_get_error(context));
//   mx_destroy_context(context);
//
// It is for {4} with {5}.
)";

static constexpr StringLiteral kDeclaration = R"(
#ifdef __cplusplus
extern "C"
#endif
const mx_model *{0}(void);
)";

static void printPorts(raw_ostream &os, StringRef title, ArrayRef<Port> ports) {
  if (ports.empty())
    return;
  os << "//\n// " << title << ":\n";
  for (auto [index, port] : llvm::enumerate(ports)) {
    // Escaped, and with the type after it, no name can end the comment.
    os << "//   " << index << "  \"";
    os.write_escaped(port.name) << "\"  " << formatType(port.type, port.shape);
    if (port.timeline)
      os << ", " << formatTimeline(port);
    os << (port.defaultValue ? ", which has a default\n" : "\n");
  }
}

std::string mx::createHeader(const ModelInterface &interface,
                             const ModelInfo &info,
                             const Processor &processor) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << llvm::formatv(kPrologue.drop_front().data(), info.name,
                      info.getEntryName(), interface.inputs.size(),
                      interface.outputs.size(), processor.triple,
                      llvm::join(processor.features, ", "));
  printPorts(os, "Inputs", interface.inputs);
  printPorts(os, "Outputs", interface.outputs);
  printPorts(os, "Resident state", interface.states);
  os << '\n'
     << getInterfaceHeader()
     << llvm::formatv(kDeclaration.data(), info.getEntryName());
  if (info.arenaBytes)
    os << "\n/// Enough for `mx_create_context_in`, at any address.\n#define "
       << StringRef(info.name).upper() << "_ARENA_BYTES " << info.arenaBytes
       << '\n';
  return text;
}

/// Spells any text as a string of JavaScript.
static std::string quote(StringRef text) {
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::fixUTF8(text)));
}

std::string mx::createWebLoader(StringRef fileName) {
  return (getWebLoader() + "\nconst FILE_NAME = " + quote(fileName) + ";\n")
      .str();
}

std::string mx::createWebTypes(const ModelInterface &interface) {
  std::string text = getWebTypes().str();
  llvm::raw_string_ostream os(text);
  for (auto [title, ports] : {std::pair("Feeds", ArrayRef(interface.inputs)),
                              {"Results", interface.outputs}}) {
    os << "\nexport interface " << title << " {\n";
    for (const Port &port : ports)
      os << "  /** " << formatType(port.type, port.shape) << " */\n  "
         << quote(port.name) << (port.defaultValue ? "?" : "") << ": Tensor<'"
         << mx_get_type_name(port.type) << "'>;\n";
    os << "}\n";
  }
  return text;
}
