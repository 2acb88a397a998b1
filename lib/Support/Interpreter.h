//===- Interpreter.h - Runs ops on constants --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_SUPPORT_INTERPRETER_H
#define MX_LIB_SUPPORT_INTERPRETER_H

#include "ScalarFunctions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::mx {

/// Any tensor up to this many elements may be made.
inline constexpr int64_t kSmallElements = 1 << 16;
/// A larger one may be this many times the constants that it is made from.
inline constexpr int64_t kMaxGrowth = 4;
/// Padding a single column to a register tile needs more.
inline constexpr int64_t kMaxPaddingGrowth = 64;
/// An op may always take this many iterations.
inline constexpr int64_t kCheapIterations = 1 << 22;

using MaybeTensor = std::optional<StridedTensor>;

/// The body of an op, ready to run on each point of its iteration space.
struct Program {
  struct Instruction {
    ScalarFunction function;
    SmallVector<unsigned, 3> operands;
    unsigned result;
  };
  /// The block's arguments come first, and then the loops' indexes.
  SmallVector<Word> registers;
  SmallVector<Instruction, 0> instructions;
  SmallVector<unsigned> results;

  LogicalResult run() {
    SmallVector<Word> operands;
    for (Instruction &instruction : instructions) {
      operands.clear();
      for (unsigned operand : instruction.operands)
        operands.push_back(registers[operand]);
      std::optional<Word> result = instruction.function(operands);
      if (!result)
        return failure();
      registers[instruction.result] = *result;
    }
    return success();
  }
};

/// Interprets ops whose operands it has interpreted before. A scalar is held as
/// a tensor of rank 0.
class Interpreter {
public:
  LogicalResult evaluate(Operation *op);
  std::optional<ConstantData> getConstant(Value tensor);

private:
  MaybeTensor allocate(Type element, ArrayRef<int64_t> sizes,
                       int64_t growth = kMaxGrowth);
  MaybeTensor copy(const StridedTensor &source);
  MaybeTensor reshape(const StridedTensor &source, ArrayRef<int64_t> sizes);
  MaybeTensor index(const StridedTensor &source, AffineMap map,
                    ArrayRef<int64_t> ranges);
  MaybeTensor slice(const StridedTensor &source,
                    OffsetSizeAndStrideOpInterface op);

  const StridedTensor &get(Value value) { return values.at(value); }
  Word getWord(Value scalar) { return get(scalar).load(get(scalar).data); }
  SmallVector<int64_t> getIntegers(ArrayRef<OpFoldResult> mixed);
  SmallVector<int64_t> getSizes(Value result, ValueRange dynamicSizes);

  ScalarFunction getFunction(Operation *op);
  std::optional<Program> compile(Block &body, unsigned loops);

  MaybeTensor compute(Operation *op);
  MaybeTensor computeScalar(Operation *op);
  MaybeTensor computeConcat(tensor::ConcatOp op);
  MaybeTensor computeGenerate(tensor::GenerateOp op);
  MaybeTensor computePad(tensor::PadOp op);
  LogicalResult evaluateLinalg(linalg::LinalgOp op);
  LogicalResult iterate(linalg::LinalgOp op, Program &program,
                        ArrayRef<int64_t> ranges,
                        ArrayRef<StridedTensor> operands);

  DenseMap<Value, StridedTensor> values;
  /// The elements of the constants read, and of the largest tensor made.
  int64_t sourceElements = 0;
  int64_t largestElements = kSmallElements;
};

} // namespace mlir::mx

#endif // MX_LIB_SUPPORT_INTERPRETER_H
