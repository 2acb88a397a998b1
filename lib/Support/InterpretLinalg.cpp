//===- InterpretLinalg.cpp - Runs linalg ops on constants -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

using namespace mlir;
using namespace mlir::mx;

/// Returns the tensor that holds, for each point below `ranges`, the element of
/// `source` that `map` gives. It is a view if the map is linear.
MaybeTensor Interpreter::index(const StridedTensor &source, AffineMap map,
                               ArrayRef<int64_t> ranges) {
  auto locate = [&](ArrayRef<int64_t> point) {
    SmallVector<int64_t> indexes;
    for (AffineExpr expr : map.getResults())
      indexes.push_back(evaluateAffine(expr, point).value_or(-1));
    return source.locate(indexes);
  };
  bool isLinear = true;
  map.walkExprs([&](AffineExpr expr) {
    isLinear &= !isa<AffineBinaryOpExpr>(expr) ||
                expr.getKind() == AffineExprKind::Add ||
                (expr.getKind() == AffineExprKind::Mul && expr.isPureAffine());
  });
  if (!isLinear || countElements(ranges) == 0) {
    MaybeTensor result = allocate(source.elementType, ranges);
    auto gather = [&](ArrayRef<int64_t> point) {
      char *from = locate(point);
      if (from)
        result->store(result->locate(point), source.load(from));
      return success(from);
    };
    return result && succeeded(forEachIndex(ranges, gather)) ? result
                                                             : std::nullopt;
  }

  StridedTensor view = source;
  SmallVector<int64_t> origin(ranges.size());
  view.data = locate(origin);
  view.sizes.assign(ranges);
  view.strides.assign(ranges.size(), 0);
  for (auto [expr, stride] : llvm::zip(map.getResults(), source.strides)) {
    // The corners at which this index is least and greatest.
    SmallVector<int64_t> least(origin), greatest(origin);
    for (auto [loop, range] : llvm::enumerate(ranges)) {
      SmallVector<int64_t> unit(origin);
      unit[loop] = range > 1;
      if (!view.data || !locate(unit))
        return std::nullopt;
      int64_t step =
          *evaluateAffine(expr, unit) - *evaluateAffine(expr, origin);
      view.strides[loop] += step * stride;
      if (step != 0)
        (step < 0 ? least : greatest)[loop] = range - 1;
    }
    if (!locate(least) || !locate(greatest))
      return std::nullopt;
  }
  return view;
}

/// Runs `program` on each point below `ranges`. The operands are views over
/// those points.
LogicalResult Interpreter::iterate(linalg::LinalgOp op, Program &program,
                                   ArrayRef<int64_t> ranges,
                                   ArrayRef<StridedTensor> operands) {
  ArrayRef<StridedTensor> outputs = operands.take_back(op.getNumDpsInits());
  if (countElements(ranges) == 0)
    return success();
  // Points along one loop run together. They must write different elements, and
  // should read neighbouring ones.
  constexpr int64_t kMaxLanes = 256, kEnoughLanes = 16;
  size_t along = ranges.size();
  int64_t lanes = 1;
  for (size_t loop : llvm::reverse(llvm::seq(ranges.size())))
    if (lanes < kEnoughLanes && ranges[loop] > lanes &&
        llvm::all_of(outputs, [&](const StridedTensor &output) {
          return output.strides[loop] != 0;
        }))
      along = loop, lanes = std::min(ranges[loop], kMaxLanes);
  SmallVector<int64_t> groups(ranges);
  if (lanes > 1)
    groups[along] = llvm::divideCeil(ranges[along], lanes);

  std::vector<Word> words;
  for (Word word : program.registers)
    words.insert(words.end(), lanes, word);
  SmallVector<int64_t> point;
  SmallVector<const Word *> sources;
  return forEachIndex(groups, [&](ArrayRef<int64_t> group) {
    point.assign(group);
    int64_t count =
        lanes > 1 ? std::min(lanes, ranges[along] - (point[along] *= lanes))
                  : 1;
    auto getRegister = [&](size_t number) {
      return MutableArrayRef(&words[number * lanes], count);
    };
    auto getStride = [&](const StridedTensor &tensor) {
      return lanes > 1 ? tensor.strides[along] : 0;
    };
    for (auto [number, operand] : llvm::enumerate(operands))
      operand.load(operand.locate(point), getStride(operand),
                   getRegister(number));
    for (auto [loop, index] : llvm::enumerate(point))
      for (auto [lane, word] :
           llvm::enumerate(getRegister(operands.size() + loop)))
        word = index + (loop == along) * lane;
    for (const Program::Instruction &instruction : program.instructions) {
      sources.clear();
      for (unsigned number : instruction.operands)
        sources.push_back(getRegister(number).data());
      if (!instruction.function(sources, getRegister(instruction.result)))
        return failure();
    }
    for (auto [output, number] : llvm::zip(outputs, program.results))
      output.store(output.locate(point), getStride(output),
                   getRegister(number));
    return success();
  });
}

LogicalResult Interpreter::evaluateLinalg(linalg::LinalgOp op) {
  SmallVector<int64_t> allSizes;
  for (Value operand : op->getOperands())
    llvm::append_range(allSizes, get(operand).sizes);
  SmallVector<int64_t> ranges = op.getShapesToLoopsMap().compose(allSizes);
  std::optional<Program> program = compile(*op.getBlock(), ranges.size());
  if (!program || op.getBlock()->getNumArguments() != op->getNumOperands())
    return failure();

  SmallVector<StridedTensor> operands;
  bool isUniform = !op.hasIndexSemantics(), isMap = true;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    MaybeTensor view = index(get(operand.get()), map, ranges);
    if (!view || (op.isDpsInit(&operand) && !map.isProjectedPermutation()))
      return failure();
    operands.push_back(*view);
    isUniform &= view->isSplat();
    if (op.isDpsInit(&operand))
      isMap &=
          map.isPermutation() &&
          applyPermutationMap<int64_t>(map, ranges) == get(operand.get()).sizes;
  }

  // A map that only moves data gives views, and a map of splats gives splats.
  bool isMove = llvm::all_of(program->results, [&](unsigned result) {
    return result < operands.size();
  });
  if (isMap && (isMove || isUniform)) {
    for (auto [word, operand] : llvm::zip(program->registers, operands))
      word = isMove ? 0 : operand.load(operand.data);
    if (!isMove && failed(program->run()))
      return failure();
    for (auto [result, number] :
         llvm::zip(op->getResults(), program->results)) {
      AffineMap map = op.getIndexingMapMatchingResult(result);
      StridedTensor view =
          isMove ? operands[number]
                 : StridedTensor::splat(getElementTypeOrSelf(result), ranges,
                                        program->registers[number]);
      view.sizes = applyPermutationMap<int64_t>(map, view.sizes);
      view.strides = applyPermutationMap<int64_t>(map, view.strides);
      values[result] = view;
    }
    return success();
  }

  if (countElements(ranges) > std::max({kCheapIterations, largestElements,
                                        kMaxGrowth * sourceElements}))
    return failure();
  for (OpOperand &init : op.getDpsInitsMutable()) {
    MaybeTensor output = copy(get(init.get()));
    if (!output)
      return failure();
    operands[init.getOperandNumber()] =
        *index(*output, op.getMatchingIndexingMap(&init), ranges);
    values[op.getTiedOpResult(&init)] = *output;
  }
  return iterate(op, *program, ranges, operands);
}
