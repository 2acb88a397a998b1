//===- Outlining.cpp - A step as a model of its own -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Grouping.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mx/Dataflow/Plan.h"
#include "mx/Machine/Processor.h"
#include "mx/Support/Precision.h"

using namespace mlir;
using namespace mlir::mx::dataflow;

/// Copies the ops that compute `weights`.
static void copyWeights(OpBuilder &b, ArrayRef<Value> weights,
                        IRMapping &mapping) {
  SetVector<Operation *> slice;
  for (Value weight : weights)
    slice.insert(weight.getDefiningOp());
  for (size_t index = 0; index < slice.size(); ++index)
    for (Value value : getUsedValues(slice[index]))
      slice.insert(value.getDefiningOp());
  SmallVector<Operation *> ops = slice.takeVector();
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : ops)
    b.clone(*op, mapping);
}

/// Copies the symbols that `function` needs into its module.
static void copySymbols(func::FuncOp function, const SymbolTable &source) {
  OpBuilder b(function);
  SmallVector<Operation *> pending = {function};
  DenseSet<Operation *> copied;
  while (!pending.empty()) {
    auto uses = SymbolTable::getSymbolUses(pending.pop_back_val());
    for (const SymbolTable::SymbolUse &use : *uses) {
      Operation *symbol = source.lookup(use.getSymbolRef().getRootReference());
      if (!symbol || !copied.insert(symbol).second)
        continue;
      pending.push_back(b.clone(*symbol));
      SymbolTable::setSymbolVisibility(pending.back(),
                                       SymbolTable::Visibility::Private);
    }
  }
}

/// A scalar, such as a size, passes between steps as a tensor of rank 0.
static Type getPassedType(Value value) {
  Type type = value.getType();
  return isa<ShapedType>(type) ? type : RankedTensorType::get({}, type);
}

OwningOpRef<ModuleOp> mx::dataflow::outline(const Plan::Step &step,
                                            const SymbolTable &symbols) {
  ImplicitLocOpBuilder b(symbols.getOp()->getLoc(),
                         symbols.getOp()->getContext());
  OwningOpRef<ModuleOp> module = ModuleOp::create(b);
  for (StringRef name : {kTargetAttr, kPrecisionAttr})
    if (Attribute value = symbols.getOp()->getAttr(name))
      (*module)->setAttr(name, value);
  b.setInsertionPointToStart(module->getBody());
  auto function = func::FuncOp::create(
      b, "main",
      b.getFunctionType(llvm::map_to_vector(step.inputs, getPassedType),
                        llvm::map_to_vector(step.outputs, getPassedType)));
  b.setInsertionPointToStart(function.addEntryBlock());

  SmallVector<Operation *> ops = step.hostOps;
  if (step.stage)
    ops = {step.stage};
  SetVector<Value> used(step.outputs.begin(), step.outputs.end());
  for (Operation *op : ops)
    used.insert_range(getUsedValues(op));
  DenseSet<Operation *> inside(ops.begin(), ops.end());
  used.remove_if(
      [&](Value value) { return inside.contains(value.getDefiningOp()); });

  IRMapping mapping;
  for (auto [input, argument] : llvm::zip(step.inputs, function.getArguments()))
    mapping.map(input,
                input.getType() == argument.getType()
                    ? Value(argument)
                    : tensor::ExtractOp::create(b, argument, ValueRange()));
  SmallVector<Value> weights;
  for (Value value : used)
    if (!mapping.contains(getOrigin(value)))
      weights.push_back(getOrigin(value));
  copyWeights(b, weights, mapping);
  for (Value value : used)
    mapping.map(value, mapping.lookup(getOrigin(value)));
  for (Operation *op : ops)
    b.clone(*op, mapping);
  SmallVector<Value> results;
  for (Value output : step.outputs) {
    Value &result = results.emplace_back(mapping.lookup(output));
    if (Type type = getPassedType(output); type != result.getType())
      result = tensor::FromElementsOp::create(b, type, result);
  }
  func::ReturnOp::create(b, results);

  dissolveAll(function.front());
  copySymbols(function, symbols);
  return module;
}
