//===- Arrays.cpp - Between tensors and numpy -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// These use numpy's C interface. DLPack or the buffer protocol would cost more
// per array than a small model takes to run.

#include "Native.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <algorithm>
#include <numpy/arrayobject.h>

using namespace mx::python;

static_assert(std::is_same_v<npy_intp, int64_t>);

static nb::object own(PyObject *object) {
  if (!object)
    throw nb::python_error();
  return nb::steal(object);
}

static PyArrayObject *asArray(nb::handle array) {
  return reinterpret_cast<PyArrayObject *>(array.ptr());
}

/// Returns a borrowed descriptor, which is never freed.
static PyArray_Descr *getDescriptor(mx_type type) {
  static PyObject *known[MX_BFLOAT16 + 1];
  if (!known[type]) {
    // Importing this teaches numpy the name.
    if (type == MX_BFLOAT16)
      nb::module_::import_("ml_dtypes");
    nb::object dtype = nb::module_::import_("numpy").attr("dtype");
    known[type] = dtype(mx_get_type_name(type)).release().ptr();
  }
  return reinterpret_cast<PyArray_Descr *>(known[type]);
}

void mx::python::importNumpy() {
  if (_import_array() < 0)
    throw nb::python_error();
}

std::span<char> mx::python::getBytes(nb::handle array) {
  return {PyArray_BYTES(asArray(array)),
          size_t(PyArray_NBYTES(asArray(array)))};
}

std::span<char> Storage::lend(nb::handle array, mx_type type) {
  if (!PyArray_Check(array.ptr()) ||
      PyArray_DESCR(asArray(array)) != getDescriptor(type) ||
      !PyArray_ISCARRAY(asArray(array)))
    return {};
  lent = array;
  lentShape = {PyArray_DIMS(asArray(array)),
               size_t(PyArray_NDIM(asArray(array)))};
  elements = PyArray_DATA(asArray(array));
  return getBytes(array);
}

void *Storage::allocate(const mx_tensor &tensor, size_t bytes) {
  if (lent.is_valid() &&
      std::ranges::equal(lentShape, std::span(tensor.shape, tensor.rank)))
    return elements;
  lent = {};
  // Unlike aligned_alloc, malloc is served from a per-thread cache.
  constexpr size_t line = 64;
  size_t space = bytes + line;
  memory.reset(std::malloc(space));
  elements = memory.get();
  return elements ? std::align(line, bytes, elements, space) : nullptr;
}

nb::object Storage::wrap(const mx_tensor &tensor) {
  if (lent.is_valid() && size_t(tensor.rank) == lentShape.size())
    return nb::borrow(lent);
  // An output may turn out to have a lower rank than its port.
  if (lent.is_valid())
    return copyToArray(tensor);
  PyArray_Descr *descriptor = getDescriptor(tensor.type);
  Py_INCREF(descriptor);
  nb::object array = own(PyArray_NewFromDescr(
      &PyArray_Type, descriptor, tensor.rank, tensor.shape, /*strides=*/nullptr,
      elements, elements ? NPY_ARRAY_CARRAY : 0, /*obj=*/nullptr));
  if (!memory)
    return array;
  nb::object owner =
      own(PyCapsule_New(memory.get(), nullptr, [](PyObject *capsule) {
        std::free(PyCapsule_GetPointer(capsule, nullptr));
      }));
  (void)memory.release();
  PyArray_SetBaseObject(asArray(array), owner.release().ptr());
  return array;
}

nb::object mx::python::copyToArray(const mx_tensor &tensor) {
  nb::object array = Storage().wrap(tensor);
  std::copy_n(static_cast<const char *>(tensor.data),
              PyArray_NBYTES(asArray(array)), PyArray_BYTES(asArray(array)));
  return array;
}

nb::object mx::python::viewArray(nb::handle value, const mx_port &port,
                                 mx_tensor &tensor) {
  nb::object array = nb::borrow(value);
  PyArray_Descr *descriptor = getDescriptor(port.type);
  if (!PyArray_Check(array.ptr()) ||
      PyArray_DESCR(asArray(array)) != descriptor ||
      !PyArray_ISCARRAY_RO(asArray(array)))
    array = nb::module_::import_("mxlstm._ports")
                .attr("convert")(port.name, value, mx_get_type_name(port.type));
  tensor = {port.type, PyArray_NDIM(asArray(array)),
            PyArray_DIMS(asArray(array)), PyArray_DATA(asArray(array))};
  return array;
}
