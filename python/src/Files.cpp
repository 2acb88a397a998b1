//===- Files.cpp - Mapping a file into memory -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Native.h"

#include <nanobind/ndarray.h>
#include <sys/mman.h>

using namespace mx::python;

/// Unlike Python's own `mmap`, this keeps no file descriptor open.
static nb::ndarray<nb::numpy, const uint8_t> mapFile(int file, size_t bytes) {
  void *data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (data == MAP_FAILED) {
    PyErr_SetFromErrno(PyExc_OSError);
    throw nb::python_error();
  }
  using Mapping = std::pair<void *, size_t>;
  nb::capsule owner(new Mapping(data, bytes), [](void *pointer) noexcept {
    std::unique_ptr<Mapping> mapping(static_cast<Mapping *>(pointer));
    munmap(mapping->first, mapping->second);
  });
  return {data, {bytes}, owner};
}

void mx::python::bindFiles(nb::module_ &module) {
  module.def("map_file", mapFile);
}
