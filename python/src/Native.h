//===- Native.h - What the bindings share -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PYTHON_SRC_NATIVE_H
#define MX_PYTHON_SRC_NATIVE_H

#include "mx/Runtime/Model.h"

#include <memory>
#include <nanobind/nanobind.h>
#include <span>
#include <string>
#include <vector>

namespace mx::python {

namespace nb = nanobind;

/// Raises the exception of `mxlstm` that stands for a failed status.
[[noreturn]] void raise(mx_status status, const std::string &message);

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

/// Memory for an array's elements. It needs no GIL until it is wrapped.
class Storage {
public:
  /// Offers the memory of an array, which must outlast the call, for a tensor
  /// of the same type and shape. Returns that memory, which is empty if the
  /// array cannot be written as one block.
  std::span<char> lend(nb::handle array, mx_type type);

  /// Returns the array that was lent if it fits, or else memory aligned to a
  /// cache line, or null.
  void *allocate(const mx_tensor &tensor, size_t bytes);

  /// Returns the array that was lent, or hands the memory to a new one.
  nb::object wrap(const mx_tensor &tensor);

private:
  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory;
  void *elements = nullptr;
  nb::handle lent;
  std::span<const int64_t> lentShape;
};

/// Returns a new array with the tensor's elements.
nb::object copyToArray(const mx_tensor &tensor);

/// Returns the memory of a contiguous array.
std::span<char> getBytes(nb::handle array);

/// Describes `value` in `tensor`, for a port whose type it must have. Returns
/// the array that owns the elements, which is `value` if it is contiguous.
nb::object viewArray(nb::handle value, const mx_port &port, mx_tensor &tensor);

//===----------------------------------------------------------------------===//
// Libraries
//===----------------------------------------------------------------------===//

/// A compiled model, loaded.
class Library {
public:
  explicit Library(const nb::bytes &path);

  /// Views a dictionary of inputs in the model's order, leaving those that it
  /// omits as they are. Both arrays have one element per input.
  void viewInputs(nb::handle feed, mx_tensor *tensors,
                  nb::object *owners) const;

  /// Returns the position of the output with this name.
  size_t findOutput(nb::handle name) const;

  const mx_model *model;

private:
  std::shared_ptr<void> handle;
  /// From names to positions.
  nb::dict inputs, outputs;
};

//===----------------------------------------------------------------------===//
// The parts of the module
//===----------------------------------------------------------------------===//

void importNumpy();
void bindFiles(nb::module_ &module);
void bindLibrary(nb::module_ &module);
void bindRunner(nb::module_ &module);
void bindStreams(nb::module_ &module);
void bindTokenizer(nb::module_ &module);

} // namespace mx::python

#endif // MX_PYTHON_SRC_NATIVE_H
