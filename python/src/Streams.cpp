//===- Streams.cpp - The asynchronous runtime in manual style -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Native.h"
#include "mx/Runtime/AsyncRuntime.h"

#include <nanobind/stl/shared_ptr.h>

using namespace mx::python;

namespace {
/// One thread at a time may receive, and none may be in a call during `close`.
class Channel {
public:
  Channel(std::shared_ptr<Library> library, mx::AsyncStream stream)
      : library(std::move(library)), stream(std::move(stream)) {}

  bool send(nb::handle feed, double timeout) {
    std::vector<mx_tensor> inputs(library->model->input_count);
    std::vector<nb::object> owners(inputs.size());
    library->viewInputs(feed, inputs.data(), owners.data());
    nb::gil_scoped_release released;
    return stream.value().send(inputs, mx::Timeout(timeout));
  }

  /// Returns the outputs, None at the end of the stream, or False in a timeout.
  nb::object receive(double timeout) {
    std::optional<std::span<const mx_tensor>> outputs;
    try {
      nb::gil_scoped_release released;
      outputs = stream.value().receive(mx::Timeout(timeout));
    } catch (const mx::AsyncError &error) {
      if (error.status != MX_TIMEOUT)
        throw;
      return nb::bool_(false);
    }
    if (!outputs)
      return nb::none();
    nb::list arrays;
    for (const mx_tensor &output : *outputs)
      arrays.append(copyToArray(output));
    return arrays;
  }

  void finish() { stream.value().finish(); }
  void close() { stream.reset(); }

private:
  std::shared_ptr<Library> library;
  std::optional<mx::AsyncStream> stream;
};

class Stages {
public:
  Stages(std::shared_ptr<Library> loaded, int32_t depth, int32_t replicas,
         int32_t threads)
      : library(std::move(loaded)),
        runtime(library->model, {depth, replicas, threads}) {}

  Channel open() { return {library, runtime.open()}; }

private:
  std::shared_ptr<Library> library;
  mx::AsyncRuntime runtime;
};
} // namespace

static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    try {
      std::rethrow_exception(thrown);
    } catch (const mx::AsyncError &error) {
      mx::python::raise(error.status, error.what());
    }
  } catch (nb::python_error &raised) {
    raised.restore();
  }
}

void mx::python::bindStreams(nb::module_ &module) {
  nb::register_exception_translator(translateError);
  nb::class_<Channel>(module, "Channel")
      .def("send", &Channel::send)
      .def("receive", &Channel::receive)
      .def("finish", &Channel::finish)
      .def("close", &Channel::close);
  nb::class_<Stages>(module, "Stages")
      .def(nb::init<std::shared_ptr<Library>, int32_t, int32_t, int32_t>())
      .def("open", &Stages::open);
}
