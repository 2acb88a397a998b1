//===- Header.cpp - The C header of a model -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Embedded.h"
#include "mx/Target/Library/Library.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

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
  return text;
}
