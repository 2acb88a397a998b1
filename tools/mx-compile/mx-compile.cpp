//===- mx-compile.cpp - Compiles a model to a library ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tune.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mx/Calibration/Calibration.h"
#include "mx/Driver/Compiler.h"
#include "mx/Driver/Tool.h"
#include "mx/Support/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::mx;
namespace cl = llvm::cl;

namespace {
/// A `Stage`, or one of the forms that follow them all.
enum Emit { EmitLlvm = int(Stage::Host) + 1, EmitAssembly, EmitLibrary };
} // namespace

static cl::opt<std::string> inputPath(cl::Positional, cl::Required,
                                      cl::desc("<model.onnx or model.mlir>"));
static cl::opt<std::string>
    outputPath("o", cl::value_desc("file"), cl::cat(getToolCategory()),
               cl::desc("The library to write, with a .h or a .mjs beside it"));
static cl::opt<System> targetSystem(
    "os", cl::cat(getToolCategory()), cl::desc("The system to compile for"),
    cl::values(clEnumValN(System::Linux, "linux", "A .so or .a; the default"),
               clEnumValN(System::Windows, "windows", "A .dll, .lib or .a"),
               clEnumValN(System::MacOS, "macos", "A .dylib or .a")));
static cl::opt<std::string>
    modelName("name", cl::value_desc("NAME"), cl::cat(getToolCategory()),
              cl::desc("Export NAME_model; the output's stem by default"));
static cl::opt<std::string> tuneSeconds(
    "tune", cl::value_desc("SECONDS"), cl::ValueOptional,
    cl::cat(getToolCategory()),
    cl::desc("Time other schedules, for 60 s by default, and save the choice"));
static cl::opt<std::string> openInputsPath(
    "if-inputs-are-open", cl::value_desc("file"), cl::Hidden,
    cl::desc("Create this file if --shape or --const might cure a failure"));
static cl::opt<Emit> emit(
    "emit", cl::init(EmitLibrary), cl::cat(getToolCategory()),
    cl::desc("Write text instead, by default to standard output"),
    cl::values(
        clEnumValN(Stage::Imported, "imported", "The IR as imported"),
        clEnumValN(Stage::Lowered, "lowered", "Linalg on tensors"),
        clEnumValN(Stage::Differentiated, "differentiated", "After autodiff"),
        clEnumValN(Stage::Partitioned, "partitioned", "After partitioning"),
        clEnumValN(Stage::Optimized, "optimized", "Hoisted, merged and packed"),
        clEnumValN(Stage::Kernels, "kernels", "Scheduled Halide kernels"),
        clEnumValN(Stage::Host, "host", "With the memory planned"),
        clEnumValN(EmitLlvm, "llvm", "LLVM IR, the runtime included"),
        clEnumValN(EmitAssembly, "asm", "Assembly")));

/// Spells any text as a C identifier.
static std::string makeIdentifier(StringRef text) {
  std::string name = text.empty() || llvm::isDigit(text.front()) ? "m" : "";
  for (char c : text) {
    if (llvm::isASCII(c))
      name += llvm::isAlnum(c) ? c : '_';
    else
      name += "x" + llvm::utohexstr(uint8_t(c), /*LowerCase=*/true);
  }
  return name;
}

static FailureOr<CodeKind> getCodeKind(const Invocation &invocation) {
  if (emit != EmitLibrary)
    return emit == EmitAssembly ? CodeKind::Assembly : CodeKind::LlvmIr;
  std::string extension = llvm::sys::path::extension(outputPath).lower();
  if (llvm::is_contained({".so", ".dll", ".dylib", ".wasm"}, extension))
    return CodeKind::SharedLibrary;
  if (extension == ".a" ||
      (extension == ".lib" && targetSystem == System::Windows))
    return CodeKind::Archive;
  return invocation.emitError()
         << "expected -o with a file that ends in .so or .a, or for another "
            "platform .dll, .lib, .dylib or .wasm; or else --emit";
}

static FailureOr<std::string> runTuner(Invocation &invocation,
                                       llvm::MemoryBufferRef model) {
  double seconds = 60;
  if (!tuneSeconds.empty() &&
      (!llvm::to_float(tuneSeconds, seconds) || !(seconds >= 0)))
    return invocation.emitError()
           << "--tune=" << tuneSeconds << ": expected a number of seconds";
  if (emit != EmitLibrary)
    return invocation.emitError() << "--tune cannot go with --emit";
  TimingScope tuning = invocation.timing.nest("Tune");
  return tune(invocation, model, seconds);
}

/// Makes room for the library, which holds the weights again.
static void releaseWeights(MLIRContext &context) {
  DialectResourceBlobManager &manager =
      DenseResourceElementsHandle::getManagerInterface(&context)
          .getBlobManager();
  SmallVector<StringRef> names;
  manager.getBlobMap(
      [&](const auto &blobs) { llvm::append_range(names, blobs.keys()); });
  for (StringRef name : names)
    manager.update(name, AsmResourceBlob());
}

/// Tells a program that could specialise the model to do so. It fails, so that
/// the diagnostic is printed too.
static LogicalResult markOpenInputs(Diagnostic &diagnostic) {
  if (!openInputsPath.empty() && isAboutOpenInputs(diagnostic))
    llvm::consumeError(writeFiles({{openInputsPath, ""}}));
  return failure();
}

static LogicalResult compile(Invocation &invocation) {
  FailureOr<CodeKind> kind = getCodeKind(invocation);
  if (failed(kind))
    return failure();
  std::string name =
      makeIdentifier(modelName.getNumOccurrences()
                         ? modelName
                         : llvm::sys::path::stem(
                               emit == EmitLibrary ? outputPath : inputPath));
  if (modelName.getNumOccurrences() && name != modelName)
    return invocation.emitError()
           << "--name " << modelName << " is not a C identifier";
  std::string path = outputPath.empty() ? "-" : outputPath.getValue();
  if (llvm::sys::fs::equivalent(inputPath, path))
    return invocation.emitError() << "-o " << path << " is the model itself";

  ScopedDiagnosticHandler marking(&invocation.context, markOpenInputs);
  std::unique_ptr<llvm::MemoryBuffer> file;
  if (failed(invocation.report(readFile(inputPath).moveInto(file))))
    return failure();
  FailureOr<PrecisionChoice> choice = invocation.options.choosesPrecisions
                                          ? choosePrecisions(invocation, *file)
                                          : PrecisionChoice();
  if (failed(choice))
    return failure();
  (path == "-" ? llvm::errs() : llvm::outs()) << choice->report;
  FailureOr<std::string> tuning = tuneSeconds.getNumOccurrences()
                                      ? runTuner(invocation, *file)
                                      : std::string();
  if (failed(tuning))
    return failure();

  if (targetSystem.getNumOccurrences())
    invocation.options.system = targetSystem;
  invocation.options.fileName = llvm::sys::path::filename(path);

  TimingScope loading = invocation.timing.nest("Load");
  OwningOpRef<ModuleOp> module =
      loadModel(*file, &invocation.context, invocation.options);
  if (!module)
    return failure();
  file.reset();
  loading.stop();

  if (emit < EmitLlvm) {
    if (failed(lowerModel(*module, Stage(emit.getValue()), invocation.options,
                          invocation.timing)))
      return failure();
    std::string text;
    llvm::raw_string_ostream os(text);
    storePrecisions(*module);
    // Unlike `<<`, this includes the weights.
    module->print(os);
    return invocation.report(writeFiles({{path, text}}));
  }

  file.reset();
  FailureOr<CompiledModel> model = compileModel(
      std::move(module), name, *kind, invocation.options, invocation.timing);
  if (failed(model))
    return failure();
  releaseWeights(invocation.context);
  SmallVector<OutputFile> files = {
      {path, model->code->getBuffer(), kind == CodeKind::SharedLibrary}};
  std::string stem = path.substr(0, path.rfind('.'));
  if (emit == EmitLibrary && !model->header.empty())
    files.push_back({stem + ".h", model->header});
  for (const auto &[suffix, contents] : model->companions)
    if (emit == EmitLibrary)
      files.push_back({stem + suffix, contents});
  if (emit == EmitLibrary && !choice->flags.empty())
    files.push_back({stem + ".precision", choice->flags});
  if (!tuning->empty())
    files.push_back({stem + ".tuning", *tuning});
  return invocation.report(writeFiles(files));
}

int main(int argc, char **argv) {
  return runTool(argc, argv, "Compiles a model to a native library\n", compile);
}
