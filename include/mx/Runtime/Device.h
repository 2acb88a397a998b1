//===- Device.h - The functions that run a stage on a device ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_DEVICE_H
#define MX_RUNTIME_DEVICE_H

// A device's runtime defines one constant `mx_device`, and is linked into each
// model that uses the device. The model's dispatcher calls it.

#include "mx/Runtime/Model.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The version of this interface. A later version only appends members.
#define MX_DEVICE_VERSION 1

/// The size of the buffer in which a function says why it failed.
#define MX_DEVICE_ERROR_BYTES 512

/// One frame's way through one stage.
typedef struct mx_device_call {
  /// The stage's inputs, its resident state among them. A scalar has rank 0,
  /// and an index is an `MX_INT64`.
  const mx_tensor *inputs;
  size_t input_count;
  /// The threads of the host that the call may use, its own included.
  int32_t threads;
  /// Returns memory for a result of the stage, given its shape. It must be
  /// called once for each. After null, the call must fail.
  void *(*allocate)(const struct mx_device_call *call, size_t index,
                    const int64_t *shape);
} mx_device_call;

/// An instance serves one stage of one stream, on one thread at a time.
/// Different instances run at once.
typedef struct mx_device {
  /// The `MX_DEVICE_VERSION` that the runtime was built with.
  int32_t version;
  /// Makes an instance from the bytes that the code generator gave. They are
  /// aligned to 64, and keep their address while the model is loaded, so
  /// instances can tell that they have the same weights.
  mx_status (*load)(const void *program, size_t bytes, void **instance,
                    char *error);
  /// Returns when the results have been written.
  mx_status (*run)(void *instance, const mx_device_call *call, char *error);
  void (*unload)(void *instance);
} mx_device;

#ifdef __cplusplus
}
#endif

#endif // MX_RUNTIME_DEVICE_H
