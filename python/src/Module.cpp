//===- Module.cpp - The module mxlstm._native -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Native.h"

using namespace mx::python;

void mx::python::raise(mx_status status, const std::string &message) {
  if (status == MX_OUT_OF_MEMORY) {
    PyErr_SetString(PyExc_MemoryError, message.c_str());
  } else {
    const char *name =
        status == MX_INVALID_ARGUMENT ? "InvalidArgument" : "ModelError";
    nb::object type = nb::module_::import_("mxlstm._errors").attr(name);
    PyErr_Format(type.ptr(), "%s", message.c_str());
  }
  throw nb::python_error();
}

NB_MODULE(_native, module) {
  // Sessions in daemon threads and module globals outlive the interpreter.
  nb::set_leak_warnings(false);
  importNumpy();
  bindFiles(module);
  bindLibrary(module);
  bindRunner(module);
  bindStreams(module);
  bindTokenizer(module);
}
