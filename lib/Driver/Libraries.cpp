//===- Libraries.cpp - From a model to the files of a library -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stages.h"

#include "mx/Support/Files.h"
#include "mx/Target/LLVM/Translate.h"
#include "mx/Target/Library/Library.h"
#include "mx/Target/Library/Partition.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::mx;

using File = std::unique_ptr<llvm::MemoryBuffer>;

static constexpr StringLiteral kWeightsFile = "weights.o";

//===----------------------------------------------------------------------===//
// What each platform takes
//===----------------------------------------------------------------------===//

static llvm::Error setSystem(Processor &processor,
                             std::optional<System> system) {
  llvm::Triple triple(processor.triple);
  if (system && !triple.isOSLinux())
    return llvm::createStringError("--target " + processor.name +
                                   " has no system, so it cannot go with --os");
  if (system == System::Windows && !triple.isX86())
    return llvm::createStringError("--os windows is for x86-64, and not for " +
                                   processor.name);
  if (system == System::Windows)
    processor.triple = "x86_64-pc-windows-msvc";
  if (system == System::MacOS)
    processor.triple = triple.isX86() ? "x86_64-apple-macosx11.0.0"
                                      : "arm64-apple-macosx11.0.0";
  return llvm::Error::success();
}

/// Returns the extension of a shared library, or "" if there are none.
static StringRef getSharedExtension(const llvm::Triple &triple) {
  return triple.isOSLinux()     ? ".so"
         : triple.isOSWindows() ? ".dll"
         : triple.isMacOSX()    ? ".dylib"
         : triple.isWasm()      ? ".wasm"
                                : "";
}

static llvm::Error checkPlatform(ArrayRef<Processor> processors, CodeKind kind,
                                 const CompileOptions &options) {
  const Processor &first = processors.front();
  llvm::Triple triple(first.triple);
  bool isLibrary = kind == CodeKind::SharedLibrary || kind == CodeKind::Archive;
  for (const Processor &other : processors.drop_front())
    if (!triple.isArch64Bit() ||
        (other.triple != first.triple && !(triple.isMacOSX() && isLibrary)))
      return llvm::createStringError("one library cannot hold both " +
                                     first.name + " and " + other.name);
  std::string subject = triple.isOSWindows() ? "--os windows"
                        : triple.isMacOSX()  ? "--os macos"
                        : triple.isOSLinux() ? "Linux"
                                             : "--target " + first.name;
  auto lack = [&](const Twine &what) {
    return llvm::createStringError(subject + " has no " + what);
  };
  if (options.threads > 1 && !triple.isArch64Bit())
    return lack("threads, so it cannot go with --threads");
  if (options.lowering.profile && !triple.isArch64Bit())
    return lack("clock, so it cannot go with --profile");
  if (options.batchStreams && triple.isWasm())
    return lack("batches, so it cannot go with --batch-streams");
  if (!options.device.empty() && !triple.isOSLinux())
    return lack("devices, so it cannot go with --device");
  StringRef extension = getSharedExtension(triple);
  if (kind == CodeKind::Archive && triple.isWasm())
    return lack("archives; write a .wasm file with mx-compile");
  if (kind == CodeKind::SharedLibrary && extension.empty())
    return lack("shared libraries; write a .a file with mx-compile");
  // A library with no file is loaded here.
  if (StringRef given = options.fileName.empty()
                            ? ".so"
                            : llvm::sys::path::extension(options.fileName);
      kind == CodeKind::SharedLibrary && !given.equals_insensitive(extension))
    return lack(given + " files; write a " + extension +
                " file with mx-compile, or give another --os or --target");
  return llvm::Error::success();
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

namespace {
/// The variants of one architecture.
struct Code {
  Processor least;
  std::unique_ptr<llvm::Module> module;
  SmallVector<llvm::GlobalVariable *> programs;
  /// What `module` becomes, and the objects of any kernels that it lacks.
  SmallString<0> output;
  std::vector<SmallString<0>> kernels;
};

class LibraryBuilder {
public:
  LibraryBuilder(StringRef name, CodeKind kind, const CompileOptions &options,
                 TimingScope &timing, MLIRContext *mlir)
      : info{name.str(), options.threads}, kind(kind), options(options),
        timing(timing), nowhere(UnknownLoc::get(mlir)) {
    exports.push_back(info.getEntryName());
    if (kind == CodeKind::SharedLibrary && exports.front() != MX_ENTRY_NAME)
      exports.push_back(MX_ENTRY_NAME);
  }

  FailureOr<CompiledModel> build(OwningOpRef<ModuleOp> module);

private:
  LogicalResult check(llvm::Error error) const {
    return error ? emitError(nowhere, llvm::toString(std::move(error)))
                 : success();
  }
  LogicalResult lower(ModuleOp module);
  LogicalResult compileApart(ModuleOp module, const Processor &processor);
  LogicalResult compileVariant(ModuleOp module, const Processor &processor);
  llvm::Error add(std::unique_ptr<llvm::Module> variant,
                  const Processor &processor);
  llvm::Error generate(Code &code);
  llvm::Expected<File> link(Code &code);
  llvm::Expected<CompiledModel> finish(const Processor &least);

  ModelInfo info;
  CodeKind kind;
  CompileOptions options;
  TimingScope &timing;
  Location nowhere;
  SmallVector<std::string> exports;
  ModelInterface interface;
  dataflow::LoadedDevice device;
  llvm::LLVMContext context;
  std::vector<Code> codes;
  /// Whether the kernels are objects of their own, which only a linker can
  /// hide.
  bool isApart = false;
  std::optional<TemporaryDirectory> scratch;
};
} // namespace

/// The host pipeline takes the signature away, and each step of a partitioned
/// model is optimised as a model of its own. So this stops before those.
LogicalResult LibraryBuilder::lower(ModuleOp module) {
  bool hasDevice = !options.device.empty();
  if (failed(lowerModel(module, hasDevice ? Stage::Partitioned : Stage::Kernels,
                        options, timing)))
    return failure();
  FailureOr<ModelInterface> ports = readInterface(module);
  FailureOr<dataflow::LoadedDevice> loaded =
      hasDevice ? dataflow::loadDevice(options.device, module.getContext())
                : dataflow::LoadedDevice();
  if (failed(ports) || failed(loaded))
    return failure();
  interface = std::move(*ports);
  device = std::move(*loaded);
  return success();
}

LogicalResult LibraryBuilder::compileVariant(ModuleOp module,
                                             const Processor &processor) {
  bool hasDevice = !options.device.empty();
  auto translateStep = [&](ModuleOp source) -> std::unique_ptr<llvm::Module> {
    if (failed(runStages(source, hasDevice ? Stage::Optimized : Stage::Host,
                         Stage::Host, options, timing)))
      return nullptr;
    TimingScope translating = timing.nest("Translate to LLVM IR");
    return translateToLLVM(source, processor, context);
  };
  std::unique_ptr<llvm::Module> variant =
      hasDevice
          ? translatePartition(module, device, info, processor,
                               options.lowering.profile, context, translateStep)
          : translateStep(module);
  return variant ? check(add(std::move(variant), processor)) : failure();
}

/// Generates a lone variant's code on every core, as several objects.
LogicalResult LibraryBuilder::compileApart(ModuleOp module,
                                           const Processor &processor) {
  if (failed(runStages(module, Stage::Host, Stage::Host, options, timing)))
    return failure();
  TimingScope generating =
      timing.nest("Translate to LLVM IR, and generate code");
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return check(directory.takeError());
  scratch.emplace(std::move(*directory));
  if (failed(check(llvm::writeToOutput(scratch->getPath(kWeightsFile),
                                       [&](raw_ostream &os) {
                                         extractWeights(module, processor, os);
                                         return llvm::Error::success();
                                       }))))
    return failure();
  auto kernels = translateApart(
      module, processor, context, [&](std::unique_ptr<llvm::Module> host) {
        return failure(failed(check(add(std::move(host), processor))) ||
                       failed(check(generate(codes.front()))));
      });
  if (failed(kernels))
    return failure();
  codes.front().kernels = std::move(*kernels);
  return success();
}

llvm::Error LibraryBuilder::add(std::unique_ptr<llvm::Module> variant,
                                const Processor &processor) {
  uint64_t arena = getArenaBytes(*variant, interface);
  info.arenaBytes = arena && (info.arenaBytes || codes.empty())
                        ? std::max(arena, info.arenaBytes)
                        : 0;
  llvm::GlobalVariable *program;
  if (llvm::Error error =
          addProgram(*variant, interface, info, processor).moveInto(program))
    return error;
  auto code = llvm::find_if(codes, [&](const Code &other) {
    return other.least.triple == processor.triple;
  });
  if (code != codes.end())
    return addVariant(*code->module, std::move(variant), *program)
        .moveInto(code->programs.emplace_back());
  codes.push_back({processor, std::move(variant), {program}});
  return llvm::Error::success();
}

/// Lets other objects call the functions that LLVM's back ends rely on.
static void shareBuiltins(llvm::Module &module) {
  SmallVector<llvm::GlobalValue *> builtins;
  llvm::collectUsedGlobalVariables(module, builtins, /*CompilerUsed=*/true);
  for (llvm::GlobalValue *builtin : builtins) {
    builtin->setLinkage(llvm::GlobalValue::ExternalLinkage);
    builtin->setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
}

/// Gives a module its runtime, and turns it into text or an object.
llvm::Error LibraryBuilder::generate(Code &code) {
  llvm::Module &module = *code.module;
  for (StringRef name : exports) {
    addEntry(code.programs, name);
    if (kind == CodeKind::SharedLibrary &&
        module.getTargetTriple().isOSWindows())
      module.getFunction(name)->setDLLStorageClass(
          llvm::GlobalValue::DLLExportStorageClass);
  }
  if (llvm::Error error = linkRuntime(module, exports))
    return error;
  if (isApart)
    shareBuiltins(module);
  if (kind == CodeKind::LlvmIr) {
    llvm::raw_svector_ostream(code.output) << module;
    return llvm::Error::success();
  }
  return generateCode(module, *createTargetMachine(code.least),
                      kind == CodeKind::Assembly
                          ? llvm::CodeGenFileType::AssemblyFile
                          : llvm::CodeGenFileType::ObjectFile)
      .moveInto(code.output);
}

llvm::Expected<File> LibraryBuilder::link(Code &code) {
  if (!isApart) {
    TimingScope generating = timing.nest("Generate code");
    if (llvm::Error error = generate(code))
      return error;
  }
  if (kind == CodeKind::LlvmIr || kind == CodeKind::Assembly)
    return std::make_unique<llvm::SmallVectorMemoryBuffer>(
        std::move(code.output));

  TimingScope linking = timing.nest("Link");
  SmallVector<std::string> libraries;
  if (llvm::Error error = linkDeviceRuntime(*code.module, device, exports,
                                            code.output, libraries))
    return error;
  if (isApart)
    libraries.push_back(scratch->getPath(kWeightsFile));
  SmallVector<StringRef> objects = {code.output};
  llvm::append_range(objects, code.kernels);
  return kind == CodeKind::SharedLibrary
             ? linkSharedLibrary(objects, libraries, options.fileName)
             : createArchive(code.output, info.name);
}

llvm::Expected<CompiledModel> LibraryBuilder::finish(const Processor &least) {
  SmallVector<File> files;
  for (Code &code : codes)
    if (llvm::Error error = link(code).moveInto(files.emplace_back()))
      return error;
  CompiledModel model;
  if (files.size() == 1)
    model.code = std::move(files.front());
  else if (llvm::Error error =
               createUniversalLibrary(files).moveInto(model.code))
    return error;

  llvm::Triple triple(least.triple);
  if (triple.isWasm()) {
    model.companions = {{".mjs", createWebLoader(options.fileName)},
                        {".d.mts", createWebTypes(interface)}};
    return model;
  }
  model.header = createHeader(interface, info, least);
  if (kind == CodeKind::SharedLibrary && triple.isOSWindows()) {
    File imports;
    if (llvm::Error error =
            createImportLibrary(options.fileName, exports).moveInto(imports))
      return error;
    model.companions.emplace_back(".dll.lib", imports->getBuffer());
  }
  return model;
}

FailureOr<CompiledModel> LibraryBuilder::build(OwningOpRef<ModuleOp> module) {
  auto processors = getProcessors(*module, options.lowering.target);
  if (failed(processors))
    return failure();
  for (Processor &processor : *processors)
    if (failed(check(setSystem(processor, options.system))))
      return failure();
  if (failed(check(checkPlatform(*processors, kind, options))))
    return failure();

  isApart = kind == CodeKind::SharedLibrary && processors->size() == 1 &&
            options.device.empty() &&
            llvm::Triple(processors->front().triple).isOSLinux();
  for (const Processor &processor : *processors) {
    options.lowering.target = processor.name;
    OwningOpRef<ModuleOp> copy =
        &processor == &processors->back() ? module.release() : module->clone();
    if (failed(lower(*copy)) ||
        failed(isApart ? compileApart(*copy, processor)
                       : compileVariant(*copy, processor)))
      return failure();
  }
  CompiledModel model;
  if (failed(check(finish(processors->front()).moveInto(model))))
    return failure();
  return model;
}

FailureOr<CompiledModel> mx::compileModel(OwningOpRef<ModuleOp> module,
                                          StringRef name, CodeKind kind,
                                          const CompileOptions &options,
                                          TimingScope &timing) {
  LibraryBuilder builder(name, kind, options, timing, module->getContext());
  return builder.build(std::move(module));
}
