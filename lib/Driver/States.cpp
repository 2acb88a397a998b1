//===- States.cpp - Outputs that feed the next call -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Signature.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Driver/Compiler.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Support/Interface.h"
#include "mx/Support/Signature.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::mx;

/// Marks the input of one `OUT=IN`. Either name may hold an equals sign.
static LogicalResult markState(func::FuncOp function, StringRef flag,
                               llvm::StringSet<> &usedOutputs) {
  SmallVector<std::string> inputs, outputs;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    inputs.push_back(getArgumentName(function, index));
  for (unsigned index : llvm::seq(function.getNumResults()))
    outputs.push_back(getResultName(function, index));
  auto refuse = [&] {
    return emitError(UnknownLoc::get(function.getContext()))
           << "--state " << flag << ": ";
  };

  SmallVector<std::pair<StringRef, unsigned>> readings;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    StringRef output = flag;
    if (output.consume_back("=" + input) && llvm::is_contained(outputs, output))
      readings.emplace_back(output, index);
  }
  if (readings.empty())
    return refuse() << "expected OUT=IN, with one of the outputs ("
                    << llvm::join(outputs, ", ") << ") and one of the inputs ("
                    << llvm::join(inputs, ", ") << ")";
  if (readings.size() > 1)
    return refuse() << "this names more than one pair";
  auto [output, index] = readings.front();
  if (function.getArgAttr(index, kStateAttr) ||
      !usedOutputs.insert(output).second)
    return refuse() << "the input or the output is already part of a state";
  function.setArgAttr(index, kStateAttr,
                      StringAttr::get(function.getContext(), output));
  return success();
}

/// Returns the argument and dimension whose size `size` is, if it is one.
static std::optional<std::pair<unsigned, int64_t>>
getArgumentDim(Value size, func::FuncOp function) {
  auto dim = size.getDefiningOp<tensor::DimOp>();
  auto argument = dim ? dyn_cast<BlockArgument>(dim.getSource()) : nullptr;
  if (!argument || argument.getOwner() != &function.front() ||
      !dim.getConstantIndex())
    return std::nullopt;
  return std::pair(argument.getArgNumber(), *dim.getConstantIndex());
}

namespace {
/// The sizes that a function tests for equality. A test is not a proof, but the
/// tests that a first state has to pass are the same.
class ComparedSizes {
public:
  explicit ComparedSizes(func::FuncOp function) : function(function) {
    function.walk([&](Operation *op) { visit(op); });
  }

  /// Returns the element of `mx.state_sizes` for a dynamic dimension.
  Attribute getSource(unsigned argument, int64_t dim) {
    Builder b(function);
    int64_t fallback = 1;
    Value size = queries.lookup({argument, dim});
    for (Value other : classes.members(size)) {
      fallback = required.lookup_or(other, fallback);
      auto source = getArgumentDim(other, function);
      if (source && !function.getArgAttr(source->first, kStateAttr))
        return b.getArrayAttr(
            {b.getStringAttr(getArgumentName(function, source->first)),
             b.getI64IntegerAttr(source->second)});
    }
    return b.getI64IntegerAttr(fallback);
  }

  /// Returns the constant that a dynamic dimension is tested against, if any.
  int64_t getRequired(unsigned argument, int64_t dim) {
    for (Value other : classes.members(queries.lookup({argument, dim})))
      if (required.contains(other))
        return required.at(other);
    return ShapedType::kDynamic;
  }

private:
  void visit(Operation *op) {
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      if (auto key = getArgumentDim(dim, function))
        classes.unionSets(queries.try_emplace(*key, dim).first->second, dim);
    } else if (isa<arith::IndexCastOp>(op)) {
      classes.unionSets(op->getOperand(0), op->getResult(0));
    } else if (auto test = dyn_cast<arith::CmpIOp>(op);
               test && test.getPredicate() == arith::CmpIPredicate::eq) {
      std::optional<int64_t> constant = getConstantIntValue(test.getRhs());
      if (!constant)
        classes.unionSets(test.getLhs(), test.getRhs());
      else if (llvm::any_of(test->getUsers(),
                            llvm::IsaPred<cf::AssertOp, arith::AndIOp>))
        required[test.getLhs()] = *constant;
    }
  }

  func::FuncOp function;
  llvm::EquivalenceClasses<Value> classes;
  DenseMap<std::pair<unsigned, int64_t>, Value> queries;
  DenseMap<Value, int64_t> required;
};
} // namespace

/// Decides the dynamic sizes of each first state, such as its batch, from a
/// copy of the model in which sizes have been traced back to the inputs.
static LogicalResult
addStateSizes(ModuleOp module, func::FuncOp function,
              ArrayRef<BlockArgument> states, const CompileOptions &options,
              decltype(OnnxImportOptions::shapes) &decided) {
  OwningOpRef<ModuleOp> copy = module.clone();
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  buildStage(pm, Stage::Imported, options);
  buildStage(pm, Stage::Lowered, options);
  pm.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  pm.addPass(memref::createResolveRankedShapeTypeResultDimsPass(
      {.errorOnPatternIterationLimit = false}));
  pm.addPass(createSoundCanonicalizer());
  pm.addPass(createCSEPass());
  if (failed(pm.run(*copy)))
    return failure();

  Builder b(module);
  ComparedSizes sizes(*getEntryFunction(*copy));
  for (BlockArgument state : states) {
    SmallVector<Attribute> sources;
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(state.getType()).getShape()))
      sources.push_back(ShapedType::isStatic(size)
                            ? b.getI64IntegerAttr(size)
                            : sizes.getSource(state.getArgNumber(), dim));
    function.setArgAttr(state.getArgNumber(), kStateSizesAttr,
                        b.getArrayAttr(sources));

    SmallVector<int64_t> shape(cast<ShapedType>(state.getType()).getShape());
    for (auto [dim, size] : llvm::enumerate(shape))
      if (ShapedType::isDynamic(size))
        size = sizes.getRequired(state.getArgNumber(), dim);
    if (ShapedType::isStaticShape(shape))
      decided[getArgumentName(function, state.getArgNumber())] = shape;
  }
  return success();
}

LogicalResult mx::markStates(ModuleOp module, const CompileOptions &options,
                             decltype(OnnxImportOptions::shapes) &decided) {
  if (options.states.empty())
    return success();
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function))
    return failure();
  llvm::StringSet<> usedOutputs;
  for (StringRef flag : options.states)
    if (failed(markState(*function, flag, usedOutputs)))
      return failure();
  if (failed(readInterface(module)))
    return failure();

  auto open = llvm::filter_to_vector(
      function->getArguments(), [&](BlockArgument argument) {
        auto type = dyn_cast<RankedTensorType>(argument.getType());
        return function->getArgAttr(argument.getArgNumber(), kStateAttr) &&
               type && !type.hasStaticShape();
      });
  return open.empty()
             ? success()
             : addStateSizes(module, *function, open, options, decided);
}
