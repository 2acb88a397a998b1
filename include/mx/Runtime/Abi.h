//===- Abi.h - What generated code calls ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_ABI_H
#define MX_RUNTIME_ABI_H

// The private interface between a model's generated code and the runtime that
// is linked with it. Both are always built together, so it is not versioned.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The runtime's record of the call in progress. Generated code only passes it
/// back.
typedef struct mxrt_frame mxrt_frame;

//===----------------------------------------------------------------------===//
// Defined by generated code
//===----------------------------------------------------------------------===//

/// Runs the entry function on inputs whose types, ranks and static sizes have
/// been checked. Returns 0, or 1 after `mxrt_fail` or a null buffer.
int32_t mxrt_main(mxrt_frame *frame);

/// The number of slots that `mxrt_reserve` is asked for.
extern const int64_t mxrt_slot_count;

//===----------------------------------------------------------------------===//
// Defined by the runtime
//===----------------------------------------------------------------------===//

/// The row-major elements of an argument of the entry function. They are never
/// written, and need only the alignment of one element. A bool takes one byte.
const void *mxrt_input_data(mxrt_frame *frame, int64_t index);
int64_t mxrt_input_dim(mxrt_frame *frame, int64_t index, int64_t dim);

/// Returns the buffer for a result of the entry function. It is asked for once
/// per call, and overlaps no input. Null is a failure that the runtime has
/// recorded, so an empty result has an address too.
void *mxrt_output(mxrt_frame *frame, int64_t index, const int64_t *shape);

/// Returns a slot of the workspace, aligned to 64 bytes and at least `bytes`
/// long. A slot only grows, and loses its contents when it does. Null is a
/// failure that the runtime has recorded; a negative size is one.
void *mxrt_reserve(mxrt_frame *frame, int64_t slot, int64_t bytes);

/// Records why the call fails. The message is static.
void mxrt_fail(mxrt_frame *frame, const char *message);

/// Returns 1, and records the failure, if the caller wants the call to end.
int32_t mxrt_is_stopped(mxrt_frame *frame);

/// Runs `task` for every part in [0, parts), with 1 <= parts <= `limit`, and
/// returns when all have finished. A part stays on one thread from one call to
/// the next where it can, so that its weights stay in that core's cache.
typedef void (*mxrt_task)(void *closure, int64_t part, int64_t parts);
void mxrt_parallel(mxrt_frame *frame, mxrt_task task, void *closure,
                   int64_t limit);

/// Runs a region of a `host.fork` or `host.spread`, whose work is `pieces`
/// equal ones. There is one part, unless more keep as many threads busy as the
/// `rival` that could share each kernel. Returns 0, or 1 if a part did. Parts
/// may reserve different slots, and fail, at the same time.
typedef int32_t (*mxrt_region)(mxrt_frame *frame, void *closure, int64_t part,
                               int64_t parts);
int32_t mxrt_parallel_region(mxrt_frame *frame, mxrt_region region,
                             void *closure, int64_t pieces, int64_t limit,
                             int64_t rival);

/// Runs a kernel in one part of a `host.spread`. If that is the only part, this
/// is `mxrt_parallel`.
void mxrt_parallel_part(mxrt_frame *frame, mxrt_task task, void *closure,
                        int64_t limit, int64_t part, int64_t parts);

/// Bracket a kernel in a model compiled for profiling. The label is static, and
/// `site` counts from 0 in program order.
void mxrt_profile_begin(mxrt_frame *frame);
void mxrt_profile_end(mxrt_frame *frame, int64_t site, const char *label,
                      int64_t flops);

#ifdef __cplusplus
}
#endif

#endif // MX_RUNTIME_ABI_H
