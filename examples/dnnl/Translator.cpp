//===- Translator.cpp - From operators to instructions --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Translator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mx/Support/Evaluator.h"

using namespace mx_dnnl;

static constexpr StringLiteral kUnsupportedType =
    "only f32 tensors of rank 8 or less are compiled";

static bool isSupported(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return getElementTypeOrSelf(type).isF32() &&
         (!tensor || tensor.getRank() <= kMaxRank);
}

Translator::Translator(StageOp stage) : scope(stage) {
  Block &body = *stage.getBody();
  for (Value input : body.getArguments().take_front(stage.getInputs().size()))
    ids[input] = valueCount++;
  inputCount = valueCount;
  // In order, so that following a value back never goes far.
  for (OperatorOp op : body.getOps<OperatorOp>())
    for (Value result : op.getResults())
      translate(result);
  for (Value result : body.back().getOperands())
    results.push_back(translate(result));
}

Translator::Translator(OperatorOp op) : scope(op) {
  for (Value input : op.getBody()->getArguments()) {
    if (isa<ShapedType>(input.getType()) && !isSupported(input.getType()))
      refuse(kUnsupportedType);
    // What neither an operator nor the caller gives is a weight.
    Operation *source =
        mlir::mx::dataflow::getPassedValue(input).getDefiningOp();
    if (!source || isa<OperatorOp, mlir::mx::dataflow::UnpackOp>(source))
      ids[input] = valueCount++;
  }
  op.walk([&](Operation *inner) {
    if (inner->getNumResults() == 0 &&
        !inner->hasTrait<OpTrait::IsTerminator>())
      refuse("it checks its inputs at run time");
  });
  if (op.getClaimed())
    translateDense(op);
  else
    for (Value result : op.getBody()->back().getOperands())
      translate(result);
}

std::string Translator::getProgram() const {
  std::string program(sizeof(Header), '\0');
  auto append = [&](const auto &items) {
    program.append(reinterpret_cast<const char *>(items.data()),
                   items.size() * sizeof items[0]);
  };
  append(instructions);
  append(results);
  program.resize(llvm::alignTo(program.size(), 64));
  Header header{inputCount, int32_t(instructions.size()), std::ssize(results),
                std::ssize(program)};
  std::memcpy(program.data(), &header, sizeof header);
  append(weights);
  return program;
}

ValueId Translator::refuse(const Twine &reason) {
  if (obstacle.empty())
    obstacle = reason.str();
  return kNone;
}

ValueId Translator::add(const Instruction &instruction) {
  instructions.push_back(instruction);
  return std::exchange(valueCount, valueCount + instruction.getResultCount());
}

Value Translator::resolve(Value value) const {
  value = mlir::mx::dataflow::getPassedValue(value, scope);
  auto op = value.getDefiningOp<OperatorOp>();
  if (!op || op.getClaimed())
    return value;
  return resolve(
      op.getBody()->back().getOperand(cast<OpResult>(value).getResultNumber()));
}

ValueId Translator::translate(Value value) {
  value = resolve(value);
  if (auto known = ids.find(value); known != ids.end())
    return known->second;
  if (!isSupported(value.getType()))
    return refuse(kUnsupportedType);
  auto type = dyn_cast<RankedTensorType>(value.getType());

  ValueId id;
  if (std::optional<std::vector<float>> elements = readWeights(value))
    id = addWeights(type ? type.getShape() : ArrayRef<int64_t>(), *elements);
  else if (auto result = dyn_cast<OpResult>(value))
    id = translateOp(result);
  else
    id = refuse("a weight cannot be computed at compile time");
  return ids[value] = id;
}

ValueId Translator::translateOp(OpResult result) {
  Operation *op = result.getOwner();
  if (isa<func::CallOp>(op))
    return translateRecurrence(result);
  if (auto dense = dyn_cast<OperatorOp>(op))
    return translateDense(dense);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return add(translateLinalg(structured));
  return translateReshape(op);
}

std::optional<std::vector<float>> Translator::readWeights(Value value) const {
  value = mlir::mx::dataflow::getPassedValue(value);
  if (FloatAttr scalar; matchPattern(value, m_Constant(&scalar)))
    return std::vector<float>{float(scalar.getValueAsDouble())};
  // What an operator computes itself from constants is a cheap broadcast.
  if (!isa<RankedTensorType>(value.getType()) ||
      isa<OperatorOp>(value.getParentBlock()->getParentOp()))
    return std::nullopt;
  std::optional<mlir::mx::ConstantData> data =
      mlir::mx::evaluateConstant(value);
  if (!data || !data->type.getElementType().isF32())
    return std::nullopt;
  std::vector<float> elements(data->type.getNumElements());
  for (auto [index, element] : llvm::enumerate(elements))
    std::memcpy(&element,
                data->bytes.data() +
                    (data->isSplat ? 0 : index * sizeof(float)),
                sizeof(float));
  return elements;
}

ValueId Translator::addWeights(ArrayRef<int64_t> shape,
                               ArrayRef<float> elements) {
  Instruction constant{Opcode::Constant};
  constant.offset = weights.size();
  for (int64_t size : shape)
    constant.shape[constant.rank++].constant = size;
  llvm::append_range(weights, elements);
  weights.resize(llvm::alignTo(weights.size(), 16));
  return add(constant);
}

void Translator::setShape(Instruction &instruction,
                          ArrayRef<OpFoldResult> sizes) {
  instruction.rank = sizes.size();
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    Size &described = instruction.shape[dim];
    Value value = isa<Value>(size) ? resolve(cast<Value>(size)) : nullptr;
    if (std::optional<int64_t> constant = getConstantIntValue(
            value ? mlir::mx::dataflow::getPassedValue(value) : size))
      described.constant = *constant;
    else if (ids.contains(value))
      described.value = ids[value];
    else
      refuse("it computes a size");
  }
}
