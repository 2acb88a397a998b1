//===- Partition.cpp - The code of a partitioned model --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Target/Library/Partition.h"

#include "DataBuilder.h"
#include "Schedule.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mx/Support/Signature.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::dataflow;

static constexpr StringLiteral kProfileEnd = "mxrt_profile_end";

/// Makes an ordinary model's code a step: it gets its tensors from the
/// dispatcher, and its profile's sites follow those of the earlier steps.
static void adaptToDispatcher(llvm::Module &module, StepCode &step,
                              int64_t firstSite) {
  module.getFunction("mxrt_main")->setName(step.main);
  llvm::GlobalVariable *slots = module.getGlobalVariable("mxrt_slot_count");
  step.slotCount =
      cast<llvm::ConstantInt>(slots->getInitializer())->getSExtValue();
  slots->eraseFromParent();
  for (StringRef name : {"input_data", "input_dim", "output"})
    if (llvm::Function *function = module.getFunction(("mxrt_" + name).str()))
      function->setName("mxrt_step_" + name);
  if (llvm::Function *function = module.getFunction(kProfileEnd))
    for (llvm::User *user : function->users()) {
      llvm::IRBuilder<> b(cast<llvm::CallBase>(user));
      user->setOperand(1,
                       b.CreateAdd(user->getOperand(1), b.getInt64(firstSite)));
    }
}

namespace {

class PartitionBuilder : DataBuilder {
public:
  PartitionBuilder(llvm::Module &code, func::FuncOp function,
                   const ModelInterface &interface, const Device &device)
      : DataBuilder(code), function(function), interface(interface),
        device(device), plan(function, device), linker(code) {}

  LogicalResult compileSteps(const CodeGenerator *generator, bool profile,
                             StepCompiler compile) {
    SymbolTable symbols(function->getParentOp());
    for (const Plan::Step &step : plan.steps) {
      steps.push_back({step.stage ? device.name + " " + step.name : step.name});
      if (failed(step.stage && generator
                     ? compileForDevice(step.stage, *generator, profile)
                     : compileForHost(*outline(step, symbols), compile)))
        return failure();
    }
    return success();
  }

  /// Defines the whole model's symbols, and `mxrt_partition` beside them.
  llvm::Error addTables(const ModelInfo &info, const Processor &processor) {
    for (BlockArgument argument : function.getArguments())
      if (size_t port = interface.argumentPorts[argument.getArgNumber()];
          port < interface.inputs.size())
        numbers[argument] = port;
    SmallVector<Value> outputs;
    for (auto [value, port] : llvm::zip(getResults(), interface.resultPorts))
      if (size_t(port) < interface.outputs.size())
        outputs.push_back(getOrigin(value));

    // With one thread, the asynchronous runtime calls the model itself. Only
    // that knows which optionals were given, the ranks that vary, and how to
    // end a stream of chunks.
    SmallVector<Constant *> stages;
    SmallVector<int64_t> results;
    if (plan.threadEnds.size() > 1 && interface.givenPorts.empty() &&
        interface.rankedPorts.empty() && !interface.clock) {
      size_t begin = 0;
      for (size_t end : plan.threadEnds) {
        llvm::Expected<Constant *> stage =
            addStage(std::exchange(begin, end), end, outputs, info, processor);
        if (!stage)
          return stage.takeError();
        stages.push_back(*stage);
      }
      for (Value output : outputs)
        results.push_back(numbers.at(output));
    }
    std::string report =
        llvm::formatv("{0}", llvm::json::Value(describe(plan, device)));
    addGlobal(getStruct({getString(report), b.getInt64(device.streams),
                         getArray(stages, std::identity()),
                         b.getInt64(stages.size()), getIntegers(results)}))
        ->setName("mxrt_partition");

    Routine whole{0, plan.steps, SmallVector<Value>(function.getArguments()),
                  getResults(), llvm::to_vector(function.getOps<PackOp>())};
    addDispatch(module, whole, steps, interface);
    return llvm::Error::success();
  }

private:
  OperandRange getResults() { return function.front().back().getOperands(); }

  LogicalResult compileForDevice(StageOp stage, const CodeGenerator &generator,
                                 bool profile) {
    FailureOr<std::string> program = generator.compile(stage);
    if (failed(program))
      return failure();
    StepCode &step = steps.back();
    step.program = cast<llvm::GlobalVariable>(getBytes(*program));
    step.device =
        module.getOrInsertGlobal(generator.getRuntime().table, b.getInt8Ty());
    step.site = profile ? sites++ : -1;
    return success();
  }

  LogicalResult compileForHost(ModuleOp source, StepCompiler compile) {
    std::unique_ptr<llvm::Module> code = compile(source);
    if (!code)
      return failure();
    steps.back().main = llvm::formatv("mxrt_step.{0}", steps.size());
    adaptToDispatcher(*code, steps.back(), sites);
    source.walk(
        [&](LLVM::CallOp call) { sites += call.getCallee() == kProfileEnd; });
    if (linker.linkInModule(std::move(code)))
      return emitError(function.getLoc(), "cannot link the model's steps");
    return success();
  }

  /// Adds a model of the steps [begin, end), and returns its `mx_stage`.
  llvm::Expected<Constant *> addStage(size_t begin, size_t end,
                                      ArrayRef<Value> modelOutputs,
                                      const ModelInfo &info,
                                      const Processor &processor) {
    Routine routine{begin, ArrayRef(plan.steps).slice(begin, end - begin)};
    DenseSet<Value> needed(modelOutputs.begin(), modelOutputs.end());
    for (const Plan::Step &later : ArrayRef(plan.steps).drop_front(end))
      needed.insert_range(later.inputs);

    ModelInterface ports;
    SmallVector<int64_t> sources;
    SetVector<StringRef> names;
    for (const Plan::Step &step : routine.steps) {
      names.insert(step.name);
      for (Value input : step.inputs)
        if (numbers.contains(input) &&
            !llvm::is_contained(routine.arguments, input)) {
          routine.arguments.push_back(input);
          ports.inputs.push_back(getValuePort(input, interface));
          ports.inputs.back().defaultValue.reset();
          sources.push_back(numbers[input]);
        }
      for (Value output : step.outputs)
        if (needed.contains(output)) {
          routine.results.push_back(output);
          ports.outputs.push_back(getValuePort(output, interface));
        }
    }
    for (Value output : routine.results)
      numbers.try_emplace(output, numbers.size());

    for (const Plan::Piece &piece : plan.pieces) {
      if (piece.firstStep < begin || piece.firstStep >= end)
        continue;
      routine.arguments.push_back(piece.read);
      routine.results.push_back(piece.written);
      Port &port =
          ports.states.emplace_back(getValuePort(piece.read, interface));
      port.name =
          getValuePort(piece.read.getDefiningOp()->getOperand(0), interface)
              .name;
      ports.stateSizes.push_back(llvm::map_to_vector(
          port.shape, [](int64_t size) { return mxrt::SizeSource{-1, size}; }));
    }
    llvm::append_range(ports.argumentPorts,
                       llvm::seq(routine.arguments.size()));
    llvm::append_range(ports.resultPorts, llvm::seq(routine.results.size()));

    addDispatch(module, routine, steps, interface);
    llvm::Expected<llvm::GlobalVariable *> program =
        addProgram(module, ports, info, processor);
    if (!program)
      return program.takeError();
    return getStruct(
        {getString(llvm::join(names, " + ")), *program, getIntegers(sources)});
  }

  func::FuncOp function;
  const ModelInterface &interface;
  const Device &device;
  Plan plan;
  llvm::Linker linker;
  std::vector<StepCode> steps;
  int64_t sites = 0;
  /// The values that pass between stages, as `mx_partition` numbers them.
  DenseMap<Value, int64_t> numbers;
};

} // namespace

std::unique_ptr<llvm::Module>
mx::translatePartition(ModuleOp module, const LoadedDevice &device,
                       const ModelInfo &info, const Processor &processor,
                       bool profile, llvm::LLVMContext &context,
                       StepCompiler compile) {
  FailureOr<ModelInterface> interface = readInterface(module);
  if (failed(interface))
    return nullptr;
  auto code = std::make_unique<llvm::Module>(info.name, context);
  code->setTargetTriple(llvm::Triple(processor.triple));

  PartitionBuilder builder(*code, *getEntryFunction(module), *interface,
                           device.device);
  if (failed(builder.compileSteps(device.generator, profile, compile)))
    return nullptr;
  if (llvm::Error error = builder.addTables(info, processor)) {
    emitError(module.getLoc(), toString(std::move(error)));
    return nullptr;
  }
  return code;
}
