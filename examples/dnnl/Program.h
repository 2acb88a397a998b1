//===- Program.h - What the generator tells the runtime ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_EXAMPLES_DNNL_PROGRAM_H
#define MX_EXAMPLES_DNNL_PROGRAM_H

// A program is a `Header`, its instructions, and then the weights. Both sides
// are built together and end up in one library, so it needs no version.

#include <cstdint>

namespace mx_dnnl {

inline constexpr int kMaxRank = 8;
/// In place of a value or a dimension that is absent.
inline constexpr int32_t kNone = -1;

/// Values are numbered from the stage's inputs on through the results of each
/// instruction.
using ValueId = int32_t;

/// The product of the dimensions [first, first + count) of `value` if that is a
/// tensor, `value` itself if it is a scalar, and `constant` if it is absent.
struct Size {
  int64_t constant = 1;
  ValueId value = kNone;
  int32_t first = 0, count = 0;
};

enum class Opcode : int32_t {
  /// The weights at `offset`.
  Constant,
  /// The elements of operand 0.
  Reshape,
  /// Operand 2, repeated along the dimensions that `loops[2]` leaves out.
  Broadcast,
  /// These two combine operands 0 and 1, and add to such a broadcast.
  Product,
  Convolution,
  /// These take x, W, R, the bias, h and c, and give y, h and c.
  Lstm,
  Gru,
  LinearBeforeResetGru,
  Rnn
};

enum class Activation : int32_t { None, Relu, Tanh, Sigmoid };

struct Instruction {
  Opcode opcode;
  ValueId operands[6] = {kNone, kNone, kNone, kNone, kNone, kNone};
  /// The shape of the result. A recurrence has none.
  int32_t rank = 0;
  Size shape[kMaxRank];
  /// The loop that each dimension of each operand follows. The first loops are
  /// the result's dimensions, and a product sums over the next.
  int32_t loops[3][kMaxRank];
  Activation activation = Activation::None;
  int32_t reverse = false;
  int64_t offset = 0;

  /// A convolution's window, over the last `windowRank` dimensions.
  int64_t groups = 1, windowRank = 0;
  int64_t strides[3], dilations[3], padLow[3], padHigh[3];

  int32_t getResultCount() const { return opcode >= Opcode::Lstm ? 3 : 1; }
};

/// The stage's results follow the instructions, as `ValueId`s.
struct Header {
  int32_t inputCount, instructionCount;
  int64_t resultCount, weightsOffset;
};

} // namespace mx_dnnl

#endif // MX_EXAMPLES_DNNL_PROGRAM_H
