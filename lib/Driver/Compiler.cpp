//===- Compiler.cpp - From a model file to a library ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Driver/Compiler.h"

#include "Signature.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"
#include "mx/Plugin/Passes.h"
#include "mx/Target/LLVM/Translate.h"
#include "mx/Target/Library/Library.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace mlir::mx;

bool mx::isMlirModel(llvm::MemoryBufferRef model) {
  return isBytecode(model) ||
         model.getBufferIdentifier().ends_with_insensitive(".mlir");
}

static OwningOpRef<ModuleOp> parseModel(llvm::MemoryBufferRef model,
                                        MLIRContext *context,
                                        const OnnxImportOptions &options) {
  StringRef text = model.getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(text, context, model.getBufferIdentifier());
  if (!module || failed(specializeInputs(*module, options)))
    return nullptr;
  return module;
}

OwningOpRef<ModuleOp> mx::loadModel(llvm::MemoryBufferRef model,
                                    MLIRContext *context,
                                    const CompileOptions &options) {
  OwningOpRef<ModuleOp> module =
      isMlirModel(model) ? parseModel(model, context, options.import)
                         : importOnnx(model, context, options.import);
  if (!module || failed(markStates(*module, options)))
    return nullptr;
  recordConstants(*module, options.import);
  return module;
}

void mx::buildStage(PassManager &pm, Stage stage,
                    const CompileOptions &options) {
  switch (stage) {
  case Stage::Imported:
    break;
  case Stage::Lowered:
    pm.addPass(createConvertLstmToLinalg());
    break;
  case Stage::Differentiated:
    if (options.mode != DerivativeMode::Primal || options.checkpoint ||
        !options.import.exposedWeights.empty())
      pm.addPass(createAutodiff(
          {options.mode, options.import.exposedWeights, options.checkpoint}));
    break;
  case Stage::Partitioned:
    break;
  case Stage::Optimized:
    break;
  case Stage::Kernels:
    break;
  case Stage::Host:
    buildHostPipeline(pm, options.lowering);
    break;
  }
  if (stage <= Stage::Lowered)
    for (const std::string &file : options.patternFiles)
      pm.addPass(createApplyPatterns({file}));
  runPipelineHooks(pm, stage);
}

static LogicalResult runStages(ModuleOp module, Stage first, Stage last,
                               const CompileOptions &options,
                               TimingScope &timing) {
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  // This fails only in a program that has not registered MLIR's flags.
  (void)applyPassManagerCLOptions(pm);
  pm.enableTiming(timing);
  for (Stage stage : llvm::enum_seq_inclusive(
           first, last, llvm::force_iteration_on_noniterable_enum))
    buildStage(pm, stage, options);
  return pm.run(module);
}

LogicalResult mx::lowerModel(ModuleOp module, Stage last,
                             const CompileOptions &options,
                             TimingScope &timing) {
  return runStages(module, Stage::Imported, last, options, timing);
}

/// Turns generated code into the file of a model that carries its runtime.
static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
emitCode(llvm::Module &code, const ModelInterface &interface,
         const ModelInfo &info, const Processor &processor, CodeKind kind,
         TimingScope &timing) {
  llvm::Expected<llvm::GlobalVariable *> program =
      addProgram(code, interface, info, processor);
  if (!program)
    return program.takeError();
  SmallVector<std::string> exports = {info.getEntryName()};
  if (kind == CodeKind::SharedLibrary && exports.front() != MX_ENTRY_NAME)
    exports.push_back(MX_ENTRY_NAME);
  for (StringRef name : exports)
    addEntry(**program, name);
  if (llvm::Error error = linkRuntime(code, exports))
    return error;

  if (kind == CodeKind::LlvmIr) {
    SmallString<0> text;
    llvm::raw_svector_ostream(text) << code;
    return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(text));
  }

  TimingScope generating = timing.nest("Generate code");
  llvm::Expected<SmallString<0>> object = generateCode(
      code, *createTargetMachine(processor),
      kind == CodeKind::Assembly ? llvm::CodeGenFileType::AssemblyFile
                                 : llvm::CodeGenFileType::ObjectFile);
  if (!object)
    return object.takeError();
  generating.stop();

  TimingScope linking = timing.nest("Link");
  if (kind == CodeKind::SharedLibrary)
    return linkSharedLibrary(*object);
  if (kind == CodeKind::Archive)
    return createArchive(*object, info.name);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(*object));
}

FailureOr<CompiledModel> mx::compileModel(OwningOpRef<ModuleOp> module,
                                          StringRef name, CodeKind kind,
                                          const CompileOptions &options,
                                          TimingScope &timing) {
  auto report = [loc = UnknownLoc::get(module->getContext())](llvm::Error why) {
    return emitError(loc, llvm::toString(std::move(why)));
  };
  llvm::Expected<Processor> processor =
      Processor::lookup(options.lowering.target);
  if (!processor)
    return report(processor.takeError());

  // The host pipeline takes the signature away.
  if (failed(lowerModel(*module, Stage::Kernels, options, timing)))
    return failure();
  FailureOr<ModelInterface> interface = readInterface(*module);
  if (failed(interface) ||
      failed(runStages(*module, Stage::Host, Stage::Host, options, timing)))
    return failure();

  TimingScope translating = timing.nest("Translate to LLVM IR");
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code =
      translateToLLVM(*module, *processor, context);
  if (!code)
    return failure();
  translating.stop();

  ModelInfo info{name.str(), options.threads};
  auto file = emitCode(*code, *interface, info, *processor, kind, timing);
  if (!file)
    return report(file.takeError());
  return CompiledModel{std::move(*file),
                       createHeader(*interface, info, *processor)};
}
