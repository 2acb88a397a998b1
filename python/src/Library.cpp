//===- Library.cpp - Loading a compiled model -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Native.h"

#include <dlfcn.h>
#include <span>

using namespace mx::python;

static nb::dict indexPorts(std::span<const mx_port> ports) {
  nb::dict positions;
  for (size_t i = 0; i < ports.size(); ++i)
    positions[ports[i].name] = i;
  return positions;
}

/// Looks up a port's position. `kind` is "input" or "output".
static size_t findPort(const nb::dict &positions, nb::handle name,
                       const char *kind) {
  if (PyObject *position = PyDict_GetItem(positions.ptr(), name.ptr()))
    return PyLong_AsSize_t(position);
  raise(MX_INVALID_ARGUMENT,
        nb::str("the model has no {0} {1!r}; its {0}s are {2}")
            .format(kind, name, nb::list(positions.keys()))
            .c_str());
}

Library::Library(const nb::bytes &path) {
  void *opened = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!opened)
    raise(MX_INVALID_ARGUMENT, dlerror());
  handle = {opened, dlclose};
  auto entry = reinterpret_cast<mx_entry>(dlsym(opened, MX_ENTRY_NAME));
  if (!entry)
    raise(MX_INVALID_ARGUMENT,
          std::string(path.c_str()) + " was not written by mx-compile");
  model = entry();
  if (model->version > MX_INTERFACE_VERSION)
    raise(MX_INVALID_ARGUMENT,
          nb::str("{} has interface version {}, but this mxlstm knows only {}; "
                  "use a newer mxlstm")
              .format(path.c_str(), model->version, MX_INTERFACE_VERSION)
              .c_str());
  inputs = indexPorts({model->inputs, model->input_count});
  outputs = indexPorts({model->outputs, model->output_count});
}

void Library::viewInputs(nb::handle feed, mx_tensor *tensors,
                         nb::object *owners) const {
  if (!PyDict_Check(feed.ptr())) {
    if (!nb::hasattr(feed, "keys"))
      raise(MX_INVALID_ARGUMENT, "input_feed must map names to arrays");
    return viewInputs(nb::handle(&PyDict_Type)(feed), tensors, owners);
  }
  for (auto [name, value] : nb::borrow<nb::dict>(feed)) {
    size_t i = findPort(inputs, name, "input");
    if (!value.is_none() || !model->inputs[i].default_value)
      owners[i] = viewArray(value, model->inputs[i], tensors[i]);
  }
}

size_t Library::findOutput(nb::handle name) const {
  return findPort(outputs, name, "output");
}

/// Gives each port's name, type and shape.
static nb::list describePorts(const mx_port *ports, size_t count) {
  nb::list described;
  for (const mx_port &port : std::span(ports, count)) {
    nb::list shape;
    for (int32_t dim = 0; dim < port.rank; ++dim) {
      if (port.shape[dim] != MX_DYNAMIC)
        shape.append(port.shape[dim]);
      else if (*port.dim_names[dim])
        shape.append(port.dim_names[dim]);
      else
        shape.append(nb::none());
    }
    described.append(
        nb::make_tuple(port.name, mx_get_type_name(port.type), shape));
  }
  return described;
}

/// Gives the time axis and the delay of each port that has them, by its name.
static nb::dict
describeTimelines(const mx_model *model, std::span<const mx_port> ports,
                  const mx_timeline *(*getTimeline)(const mx_model *, size_t)) {
  nb::dict described;
  for (size_t i = 0; i < ports.size(); ++i)
    if (const mx_timeline *timeline = getTimeline(model, i))
      described[ports[i].name] =
          nb::make_tuple(timeline->axis, timeline->delay);
  return described;
}

void mx::python::bindLibrary(nb::module_ &module) {
  nb::class_<Library>(module, "Library")
      .def(nb::init<const nb::bytes &>())
      .def_prop_ro("inputs",
                   [](const Library &self) {
                     return describePorts(self.model->inputs,
                                          self.model->input_count);
                   })
      .def_prop_ro("outputs",
                   [](const Library &self) {
                     return describePorts(self.model->outputs,
                                          self.model->output_count);
                   })
      .def_prop_ro("states",
                   [](const Library &self) {
                     return describePorts(self.model->states,
                                          self.model->state_count);
                   })
      .def_prop_ro("input_timelines",
                   [](const Library &self) {
                     return describeTimelines(
                         self.model,
                         {self.model->inputs, self.model->input_count},
                         mx_get_input_timeline);
                   })
      .def_prop_ro("output_timelines",
                   [](const Library &self) {
                     return describeTimelines(
                         self.model,
                         {self.model->outputs, self.model->output_count},
                         mx_get_output_timeline);
                   })
      .def_prop_ro("batches_streams",
                   [](const Library &self) {
                     return mx_batches_streams(self.model) != 0;
                   })
      .def_prop_ro(
          "properties",
          [](const Library &self) {
            nb::dict properties;
            for (const mx_property &property :
                 std::span(self.model->properties, self.model->property_count))
              properties[property.key] = property.value;
            return properties;
          })
      .def_prop_ro("partition",
                   [](const Library &self) {
                     const mx_partition *partition = self.model->partition;
                     return partition ? partition->report : "null";
                   })
      .def("copy_defaults", [](const Library &self) {
        nb::dict defaults;
        for (const mx_port &port :
             std::span(self.model->inputs, self.model->input_count))
          if (port.default_value)
            defaults[port.name] = copyToArray(*port.default_value);
        return defaults;
      });
}
