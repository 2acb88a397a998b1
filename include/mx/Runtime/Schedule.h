//===- Schedule.h - What the dispatcher walks -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_SCHEDULE_H
#define MX_RUNTIME_SCHEDULE_H

// Like Abi.h, this is private to one library and not versioned.

#include "mx/Runtime/Abi.h"
#include "mx/Runtime/Device.h"

namespace mxrt {

template <typename T>
struct List {
  const T *data;
  int64_t size;

  const T *begin() const { return data; }
  const T *end() const { return data + size; }
  const T &operator[](int64_t index) const { return data[index]; }
};

/// A tensor that passes between steps.
struct Value {
  int64_t type;
  /// Each size, or `MX_DYNAMIC`.
  List<int64_t> shape;
  /// The result that it is written to, or else -1 and a slot of the workspace.
  int64_t result, slot;
};

/// A function compiled for the host, or else a program for a device.
struct Step {
  const char *name;
  int32_t (*main)(mxrt_frame *);
  const mx_device *device;
  List<char> program;
  /// The site under which a device's time is profiled, or -1.
  int64_t site;
  List<int64_t> inputs, outputs;
};

/// Where the elements of the value `piece` lie in a state.
struct Window {
  int64_t piece, offset;
  const int64_t *strides;
};

struct Packing {
  int64_t state;
  List<Window> windows;
};

/// A partitioned model, or one stage of it. Its arguments are the first values.
struct Schedule {
  List<Value> values;
  int64_t argumentCount;
  List<Packing> unpacked;
  List<Step> steps;
  List<Packing> packed;
  List<int64_t> results;
};

} // namespace mxrt

extern "C" {

/// What `mxrt_main` and `mxrt_release` forward to. The last slot of the
/// workspace is the dispatcher's own.
int32_t mxrt_dispatch(mxrt_frame *frame, const mxrt::Schedule *schedule);
void mxrt_unload(mxrt_frame *frame, const mxrt::Schedule *schedule);

/// What a step calls in place of the functions of Abi.h that have these names
/// without `step_`.
const void *mxrt_step_input_data(mxrt_frame *frame, int64_t index);
int64_t mxrt_step_input_dim(mxrt_frame *frame, int64_t index, int64_t dim);
void *mxrt_step_output(mxrt_frame *frame, int64_t index, const int64_t *shape);
}

#endif // MX_RUNTIME_SCHEDULE_H
