//===- Evaluator.cpp - Computes constant tensors --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Evaluator.h"

#include "Interpreter.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;

/// Returns the size that `op` asks for, if its source's type has it.
static std::optional<int64_t> getStaticSize(Operation *op) {
  auto query = dyn_cast<tensor::DimOp>(op);
  std::optional<int64_t> dim = query ? query.getConstantIndex() : std::nullopt;
  if (!dim)
    return std::nullopt;
  auto type = dyn_cast<RankedTensorType>(query.getSource().getType());
  if (!type || *dim < 0 || *dim >= type.getRank() || type.isDynamicDim(*dim))
    return std::nullopt;
  return type.getDimSize(*dim);
}

//===----------------------------------------------------------------------===//
// Views and copies
//===----------------------------------------------------------------------===//

MaybeTensor Interpreter::allocate(Type element, ArrayRef<int64_t> sizes,
                                  int64_t growth) {
  int64_t count = countElements(sizes);
  if (count > std::max(largestElements, growth * sourceElements))
    return std::nullopt;
  largestElements = std::max(largestElements, count);
  return StridedTensor::allocate(element, sizes);
}

MaybeTensor Interpreter::copy(const StridedTensor &source) {
  MaybeTensor result = allocate(source.elementType, source.sizes);
  if (result)
    result->assign(source);
  return result;
}

MaybeTensor Interpreter::reshape(const StridedTensor &source,
                                 ArrayRef<int64_t> sizes) {
  if (countElements(sizes) != countElements(source.sizes))
    return std::nullopt;
  MaybeTensor dense =
      source.isSplat() || source.isRowMajor() ? source : copy(source);
  return dense ? MaybeTensor(dense->reshape(sizes)) : std::nullopt;
}

MaybeTensor Interpreter::slice(const StridedTensor &source,
                               OffsetSizeAndStrideOpInterface op) {
  return source.slice(getIntegers(op.getMixedOffsets()),
                      getIntegers(op.getMixedSizes()),
                      getIntegers(op.getMixedStrides()));
}

SmallVector<int64_t> Interpreter::getIntegers(ArrayRef<OpFoldResult> mixed) {
  return llvm::map_to_vector(mixed, [&](OpFoldResult item) -> int64_t {
    auto value = dyn_cast<Value>(item);
    return value ? getWord(value) : *getConstantIntValue(item);
  });
}

SmallVector<int64_t> Interpreter::getSizes(Value result,
                                           ValueRange dynamicSizes) {
  return getIntegers(
      getMixedValues(cast<ShapedType>(result.getType()).getShape(),
                     dynamicSizes, result.getContext()));
}

//===----------------------------------------------------------------------===//
// Scalar ops and bodies
//===----------------------------------------------------------------------===//

static bool isScalar(Value value) { return !isa<TensorType>(value.getType()); }

/// Returns what `op` computes from those of its operands that are scalars.
ScalarFunction Interpreter::getFunction(Operation *op) {
  if (!isa<tensor::DimOp, tensor::ExtractOp>(op))
    return getScalarFunction(op);
  StridedTensor source = get(op->getOperand(0));
  if (isa<tensor::DimOp>(op))
    return [source](ArrayRef<Word> in) {
      return in[0] < source.sizes.size()
                 ? std::optional<Word>(source.sizes[in[0]])
                 : std::nullopt;
    };
  return [source](ArrayRef<Word> in) {
    char *address = source.locate(SmallVector<int64_t>(in));
    return address ? std::optional(source.load(address)) : std::nullopt;
  };
}

MaybeTensor Interpreter::computeScalar(Operation *op) {
  std::optional<Word> result = getStaticSize(op);
  if (ScalarFunction function = result ? nullptr : getFunction(op))
    result = function(llvm::map_to_vector(
        llvm::make_filter_range(op->getOperands(), isScalar),
        [&](Value operand) { return getWord(operand); }));
  if (!result)
    return std::nullopt;
  return StridedTensor::splat(op->getResult(0).getType(), {}, *result);
}

std::optional<Program> Interpreter::compile(Block &body, unsigned loops) {
  Program program;
  program.registers.resize(body.getNumArguments() + loops);
  DenseMap<Value, unsigned> numbers;
  for (BlockArgument argument : body.getArguments())
    numbers[argument] = argument.getArgNumber();
  auto getRegister = [&](Value value) {
    auto [it, isNew] = numbers.try_emplace(value, program.registers.size());
    if (isNew)
      program.registers.push_back(values.contains(value) ? getWord(value) : 0);
    return it->second;
  };

  for (Operation &op : body.without_terminator()) {
    if (auto loop = dyn_cast<linalg::IndexOp>(op)) {
      numbers[loop] = body.getNumArguments() + loop.getDim();
      continue;
    }
    if (op.hasTrait<OpTrait::ConstantLike>()) {
      if (failed(evaluate(&op)))
        return std::nullopt;
      continue;
    }
    Program::Instruction instruction{getFunction(&op)};
    if (!instruction.function)
      return std::nullopt;
    for (Value operand : llvm::make_filter_range(op.getOperands(), isScalar))
      instruction.operands.push_back(getRegister(operand));
    instruction.result = getRegister(op.getResult(0));
    program.instructions.push_back(std::move(instruction));
  }
  for (Value result : body.getTerminator()->getOperands())
    program.results.push_back(getRegister(result));
  return program;
}

//===----------------------------------------------------------------------===//
// Tensor ops
//===----------------------------------------------------------------------===//

/// Copies `source` into `target` at `offsets`, if it fits there.
static LogicalResult place(const StridedTensor &target,
                           const StridedTensor &source,
                           ArrayRef<int64_t> offsets) {
  MaybeTensor part = target.slice(offsets, source.sizes,
                                  SmallVector<int64_t>(offsets.size(), 1));
  if (part)
    part->assign(source);
  return success(part.has_value());
}

MaybeTensor Interpreter::computeConcat(tensor::ConcatOp op) {
  SmallVector<int64_t> sizes = get(op.getInputs().front()).sizes;
  uint64_t total = 0;
  for (Value input : op.getInputs())
    total = llvm::SaturatingAdd<uint64_t>(total, get(input).sizes[op.getDim()]);
  sizes[op.getDim()] = total;
  MaybeTensor result = allocate(op.getType().getElementType(), sizes);
  SmallVector<int64_t> offsets(sizes.size());
  for (Value input : op.getInputs()) {
    if (!result || failed(place(*result, get(input), offsets)))
      return std::nullopt;
    offsets[op.getDim()] += get(input).sizes[op.getDim()];
  }
  return result;
}

MaybeTensor Interpreter::computeGenerate(tensor::GenerateOp op) {
  std::optional<Program> program = compile(op.getBody().front(), /*loops=*/0);
  MaybeTensor result = allocate(op.getType().getElementType(),
                                getSizes(op, op.getDynamicExtents()));
  auto generate = [&](ArrayRef<int64_t> point) {
    llvm::copy(point, program->registers.begin());
    LogicalResult status = program->run();
    result->store(result->locate(point),
                  program->registers[program->results.front()]);
    return status;
  };
  if (!program || !result || failed(forEachIndex(result->sizes, generate)))
    return std::nullopt;
  return result;
}

MaybeTensor Interpreter::computePad(tensor::PadOp op) {
  Value padding = op.getConstantPaddingValue();
  if (!padding || !compile(*op.getBody(), /*loops=*/0))
    return std::nullopt;
  const StridedTensor &source = get(op.getSource());
  SmallVector<int64_t> low = getIntegers(op.getMixedLowPad());
  SmallVector<int64_t> sizes = getIntegers(op.getMixedHighPad());
  for (auto [size, before, inner] : llvm::zip(sizes, low, source.sizes))
    size = uint64_t(size) + before + inner;
  StridedTensor border =
      StridedTensor::splat(source.elementType, sizes, getWord(padding));
  if (source.isSplat() && source.load(source.data) == getWord(padding))
    return border;
  MaybeTensor result = allocate(source.elementType, sizes, kMaxPaddingGrowth);
  if (!result)
    return std::nullopt;
  if (getWord(padding) != 0)
    result->assign(border);
  return succeeded(place(*result, source, low)) ? result : std::nullopt;
}

/// Removes the dimensions of size 1 that a slice drops.
static MaybeTensor dropDimensions(MaybeTensor view,
                                  llvm::SmallBitVector dropped) {
  for (size_t dim = dropped.size(); view && dim--;) {
    if (dropped[dim]) {
      view->sizes.erase(&view->sizes[dim]);
      view->strides.erase(&view->strides[dim]);
    }
  }
  return view;
}

MaybeTensor Interpreter::compute(Operation *op) {
  Value result = op->getResult(0);
  Type element = getElementTypeOrSelf(result);
  if (isScalar(result))
    return computeScalar(op);
  if (std::optional<ConstantData> constant = readConstant(result)) {
    sourceElements += constant->bytes.size() / getElementBytes(element);
    return StridedTensor::get(*constant);
  }
  return TypeSwitch<Operation *, MaybeTensor>(op)
      .Case([&](tensor::CastOp op) { return get(op.getSource()); })
      .Case([&](tensor::ConcatOp op) { return computeConcat(op); })
      .Case([&](tensor::GenerateOp op) { return computeGenerate(op); })
      .Case([&](tensor::PadOp op) { return computePad(op); })
      .Case([&](tensor::EmptyOp op) {
        return StridedTensor::splat(element, getSizes(op, op.getDynamicSizes()),
                                    0);
      })
      .Case([&](tensor::SplatOp op) {
        return StridedTensor::splat(element, getSizes(op, op.getDynamicSizes()),
                                    getWord(op.getInput()));
      })
      .Case([&](tensor::FromElementsOp op) {
        auto row = StridedTensor::allocate(element, op.getNumOperands());
        for (auto [position, scalar] : llvm::enumerate(op.getElements()))
          row.store(row.locate(position), getWord(scalar));
        return row.reshape(op.getType().getShape());
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return reshape(get(op.getSrc()), getIntegers(op.getMixedOutputShape()));
      })
      .Case([&](tensor::CollapseShapeOp op) {
        const StridedTensor &source = get(op.getSrc());
        SmallVector<int64_t> sizes;
        for (const ReassociationIndices &group : op.getReassociationIndices())
          sizes.push_back(countElements(
              ArrayRef(source.sizes).slice(group.front(), group.size())));
        return reshape(source, sizes);
      })
      .Case([&](tensor::ExtractSliceOp op) {
        return dropDimensions(slice(get(op.getSource()), op),
                              op.getDroppedDims());
      })
      .Case([&](tensor::InsertSliceOp op) -> MaybeTensor {
        MaybeTensor whole = copy(get(op.getDest()));
        MaybeTensor part =
            whole ? dropDimensions(slice(*whole, op), op.getDroppedDims())
                  : whole;
        if (!part || part->sizes != get(op.getSource()).sizes)
          return std::nullopt;
        part->assign(get(op.getSource()));
        return whole;
      })
      .Case([&](tensor::InsertOp op) -> MaybeTensor {
        MaybeTensor whole = copy(get(op.getDest()));
        SmallVector<OpFoldResult> at = ValueRange(op.getIndices());
        char *address = whole ? whole->locate(getIntegers(at)) : nullptr;
        if (!address)
          return std::nullopt;
        whole->store(address, getWord(op.getScalar()));
        return whole;
      })
      .Default([](Operation *) { return std::nullopt; });
}

LogicalResult Interpreter::evaluate(Operation *op) {
  for (Type type : op->getResultTypes())
    if (!fitsInWord(isa<RankedTensorType>(type) ? getElementTypeOrSelf(type)
                                                : type))
      return failure();
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return evaluateLinalg(structured);
  MaybeTensor result = op->getNumResults() == 1 ? compute(op) : std::nullopt;
  // Sizes that contradict the type fail a check when the model runs.
  if (!result || llvm::any_of(result->sizes, [](int64_t n) { return n < 0; }))
    return failure();
  if (auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
      type && failed(verifyCompatibleShape(type.getShape(), result->sizes)))
    return failure();
  values[op->getResult(0)] = std::move(*result);
  return success();
}

std::optional<ConstantData> Interpreter::getConstant(Value tensor) {
  MaybeTensor dense = reshape(get(tensor), get(tensor).sizes);
  if (!dense)
    return std::nullopt;
  size_t count = dense->isSplat() ? 1 : countElements(dense->sizes);
  return ConstantData{RankedTensorType::get(dense->sizes, dense->elementType),
                      ArrayRef(dense->data, count * dense->elementBytes),
                      dense->isSplat(), dense->owner};
}

/// Lists the ops that `root` is computed by, producers first. Fails if it
/// depends on an argument or on control flow.
static FailureOr<SmallVector<Operation *>> getProducers(Value root) {
  SmallVector<Operation *> order;
  DenseSet<Operation *> seen;
  SmallVector<std::pair<Operation *, bool>> stack = {
      {root.getDefiningOp(), false}};
  while (!stack.empty()) {
    auto [op, isReady] = stack.pop_back_val();
    if (!op || isa<RegionBranchOpInterface>(op) || !isMemoryEffectFree(op))
      return failure();
    if (isReady)
      order.push_back(op);
    if (!seen.insert(op).second)
      continue;
    stack.emplace_back(op, true);
    if (getStaticSize(op))
      continue;
    SetVector<Value> operands(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), operands);
    for (Value operand : llvm::reverse(operands))
      stack.emplace_back(operand.getDefiningOp(), false);
  }
  return order;
}

std::optional<ConstantData> mx::evaluateConstant(Value tensor) {
  if (isScalar(tensor) || tensor.getDefiningOp<tensor::EmptyOp>())
    return std::nullopt;
  FailureOr<SmallVector<Operation *>> producers = getProducers(tensor);
  if (failed(producers))
    return std::nullopt;
  // Constants come first, since their sizes set how much may be made.
  Interpreter interpreter;
  for (bool constants : {true, false})
    for (Operation *op : *producers)
      if (op->hasTrait<OpTrait::ConstantLike>() == constants &&
          failed(interpreter.evaluate(op)))
        return std::nullopt;
  return interpreter.getConstant(tensor);
}
