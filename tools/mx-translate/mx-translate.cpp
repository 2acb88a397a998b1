//===- mx-translate.cpp - Translates between MLIR and other formats -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/IR/AsmState.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "mx/Import/Onnx/Describe.h"
#include "mx/Import/Onnx/Import.h"
#include "mx/Import/Onnx/Operators.h"
#include "mx/Pipelines/Registration.h"
#include "mx/Plugin/Plugin.h"
#include "mx/Support/Files.h"
#include "mx/Support/Precision.h"
#include "mx/Target/Halide/Export.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace mlir;
using namespace mlir::mx;
namespace cl = llvm::cl;

static cl::OptionCategory category("mx-translate options");
static cl::opt<std::string> inputPath(cl::Positional, cl::desc("<input file>"),
                                      cl::init("-"), cl::cat(category));
static cl::opt<std::string> outputPath("o", cl::desc("The file to write"),
                                       cl::value_desc("file"), cl::init("-"),
                                       cl::cat(category));
static cl::list<std::string>
    shapes("shape", cl::value_desc("NAME=1x576"), cl::cat(category),
           cl::desc("Fix an ONNX input's shape; ? leaves a dimension dynamic"));
static cl::list<std::string>
    constants("const", cl::value_desc("NAME=16000"), cl::cat(category),
              cl::desc("Turn an ONNX input into a constant"));
static cl::list<std::string>
    weights("wrt", cl::value_desc("A,B"), cl::CommaSeparated, cl::cat(category),
            cl::desc("Turn the ONNX weights that match into arguments"));
static cl::opt<std::string> dataFolder(
    "onnx-data-folder", cl::value_desc("folder"), cl::Hidden,
    cl::desc("Where --list-onnx-files looks, if not beside the model"));
static cl::opt<bool>
    listsOperators("list-onnx-operators", cl::cat(category),
                   cl::desc("Print the table of supported ONNX operators"));

static LogicalResult report(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "mx-translate") << message << '\n';
  return failure();
}

static LogicalResult report(llvm::Error error) {
  return error ? report(toString(std::move(error))) : success();
}

static LogicalResult
translateOnnx(const std::shared_ptr<llvm::SourceMgr> &sources, raw_ostream &os,
              MLIRContext *context) {
  OnnxImportOptions options;
  options.exposedWeights.assign(weights.begin(), weights.end());
  for (StringRef flag : shapes)
    if (failed(report(options.addShape(flag))))
      return failure();
  for (StringRef flag : constants)
    if (failed(report(options.addConstant(flag))))
      return failure();
  OwningOpRef<ModuleOp> module = importOnnx(
      *sources->getMemoryBuffer(sources->getMainFileID()), context, options);
  if (!module)
    return failure();

  storePrecisions(*module);
  // The locations are the nodes' names, which later errors should cite.
  OpPrintingFlags flags;
  if (!cl::getRegisteredOptions()["mlir-print-debuginfo"]->getNumOccurrences())
    flags.enableDebugInfo();
  module->print(os, flags.assumeVerified());
  return success();
}

/// Registers a translation from a file to JSON.
template <typename Function>
static void registerQuery(StringRef name, StringRef description,
                          Function query) {
  TranslateRegistration(
      name, description,
      [=](const std::shared_ptr<llvm::SourceMgr> &sources, raw_ostream &os,
          MLIRContext *context) {
        llvm::Expected<llvm::json::Value> answer =
            query(*sources->getMemoryBuffer(sources->getMainFileID()), context);
        if (answer)
          os << *answer << '\n';
        return report(answer.takeError());
      });
}

/// Unlike upstream's driver, this leaves an existing output whole on failure.
static LogicalResult translate(const Translation *translation,
                               const DialectRegistry &registry) {
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  auto sources = std::make_shared<llvm::SourceMgr>();
  SourceMgrDiagnosticHandler located(*sources, &context);
  ScopedDiagnosticHandler unlocated(&context, [](Diagnostic &diagnostic) {
    if (!isa<UnknownLoc>(diagnostic.getLocation()))
      return failure();
    if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
      llvm::WithColor::warning(llvm::errs(), "mx-translate")
          << diagnostic << '\n';
    else
      (void)report(diagnostic.str());
    return success();
  });

  std::string output;
  llvm::raw_string_ostream os(output);
  if (listsOperators) {
    printOnnxOperators(&context, os);
  } else {
    if (!translation)
      return report("choose a translation, such as --import-onnx");
    std::unique_ptr<llvm::MemoryBuffer> input;
    if (failed(report(readFile(inputPath).moveInto(input))))
      return failure();
    sources->AddNewSourceBuffer(std::move(input), SMLoc());
    if (failed((*translation)(sources, os, &context)))
      return failure();
  }
  return report(writeFiles({{outputPath, output}}));
}

int main(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  std::signal(SIGPIPE, SIG_IGN);
  DialectRegistry registry;
  registerDialects(registry);
  if (failed(loadPluginsFromCommandLine(argc, argv, registry)))
    return 1;

  TranslateRegistration("import-onnx", "Convert an ONNX model to MLIR",
                        translateOnnx);
  halide::registerEmitHalideTranslation(registerDialects);
  registerQuery("describe-onnx", "Print what an ONNX model declares, as JSON",
                describeOnnx);
  registerQuery("list-onnx-files",
                "Print an ONNX model's external files, as JSON",
                [](llvm::MemoryBufferRef file, MLIRContext *) {
                  if (dataFolder.empty())
                    return listOnnxFiles(file);
                  return listOnnxFiles({file.getBuffer(), dataFolder + "/."});
                });
  cl::opt<const Translation *, false, TranslationParser> translation(
      cl::desc("Translations"), cl::cat(category));
  cl::HideUnrelatedOptions(category);
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerTranslationCLOptions();
  cl::ParseCommandLineOptions(argc, argv,
                              "Translates between MLIR and other formats\n");
  return failed(translate(translation, registry));
}
