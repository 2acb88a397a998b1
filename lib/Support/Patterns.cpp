//===- Patterns.cpp - Rewrite patterns from a file ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Patterns.h"

#include "mlir/Dialect/PDL/IR/PDLOps.h"
#include "mlir/Parser/Parser.h"
#include "mx/Support/Files.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::mx;

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
compilePdll(StringRef path) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  std::string output = directory->getPath("patterns.mlir");
  StringRef folder = llvm::sys::path::parent_path(path);
  if (llvm::Error error = runLlvmTool(
          "mlir-pdll", {"-x=mlir", "-I", folder.empty() ? "." : folder, "-I",
                        getInstalledPath("../include"), "-I",
                        MX_MLIR_INCLUDE_DIR, "-o", output, "--", path}))
    return llvm::createFileError(path, std::move(error));
  return readFile(output);
}

bool mx::isKnownOp(StringRef name, MLIRContext *context) {
  StringRef dialect = name.split('.').first;
  // While passes are set up or run, no more dialects can be loaded.
  if (!context->getLoadedDialect(dialect))
    return llvm::is_contained(context->getAvailableDialects(), dialect);
  return RegisteredOperationName::lookup(name, context).has_value();
}

OwningOpRef<ModuleOp> mx::readPatternFile(StringRef path,
                                          MLIRContext *context) {
  auto file =
      path.ends_with_insensitive(".pdll") ? compilePdll(path) : readFile(path);
  if (!file) {
    emitError(UnknownLoc::get(context), llvm::toString(file.takeError()));
    return nullptr;
  }
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>((*file)->getBuffer(), context, path);
  if (module)
    module->walk([&](pdl::OperationOp op) {
      std::optional<StringRef> name = op.getOpName();
      if (name && isa<pdl::PatternOp>(op->getParentOp()) &&
          !isKnownOp(*name, context))
        emitWarning(UnknownLoc::get(context))
            << path << ": there is no op '" << *name
            << "', so a pattern matches nothing";
    });
  return module;
}
