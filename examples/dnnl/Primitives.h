//===- Primitives.h - Instructions as oneDNN primitives ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_EXAMPLES_DNNL_PRIMITIVES_H
#define MX_EXAMPLES_DNNL_PRIMITIVES_H

#include "Program.h"

#include <dnnl.hpp>
#include <functional>
#include <numeric>
#include <span>

namespace mx_dnnl {

using Shape = dnnl::memory::dims;

inline int64_t countElements(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t(1),
                         std::multiplies<>());
}

Shape getDenseStrides(const Shape &shape);

/// A value of the running program.
struct Tensor {
  Shape shape;
  float *data = nullptr;
};

/// An instruction, prepared for the shapes that its operands have.
struct Primitive {
  /// Runs on the memory that the tensors have now.
  void run(dnnl::stream &stream);

  dnnl::primitive primitive;
  std::unordered_map<int, dnnl::memory> arguments;
  /// The arguments that are values of the program, and move between calls.
  std::vector<std::pair<int, const Tensor *>> bindings;
};

/// The operands, of which absent ones are null, and the results.
struct Call {
  const Instruction &instruction;
  const Tensor *operands[6];
  const Tensor *results;
};

// These throw if the shapes do not agree.
void prepareProduct(Primitive &out, const Call &call, dnnl::stream &stream);
void prepareConvolution(Primitive &out, const Call &call, dnnl::stream &stream);
void prepareRecurrence(Primitive &out, const Call &call, dnnl::stream &stream);

} // namespace mx_dnnl

#endif // MX_EXAMPLES_DNNL_PRIMITIVES_H
