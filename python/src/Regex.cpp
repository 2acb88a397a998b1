//===- Regex.cpp - The module mxlstm._regex -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A module of its own, so that RE2 is loaded only when it is asked for.

#include "mx/Runtime/Tokenizer.h"

#include <nanobind/nanobind.h>

namespace nb = nanobind;

static nb::capsule compile(const nb::bytes &pattern, bool utf8) {
  char error[256];
  mx_splitter splitter = mx_split_regex(pattern.c_str(), pattern.size(), utf8,
                                        error, sizeof(error));
  if (!splitter.split) {
    PyErr_Format(PyExc_ValueError, "bad regular expression: %s", error);
    throw nb::python_error();
  }
  return {new mx_splitter(splitter), "mx_splitter", [](void *data) noexcept {
            auto *owned = static_cast<mx_splitter *>(data);
            owned->destroy(owned->state);
            delete owned;
          }};
}

NB_MODULE(_regex, module) { module.def("compile", compile); }
