// RUN: rm -rf %t && mkdir %t
// RUN: mx-compile %S/Inputs/steps.mlir --stream x:0=2 --batch-streams \
// RUN:   -o %t/steps.a
// RUN: grep '"y"  float32\[2\], time on axis 0, delay 1' %t/steps.h
// RUN: clang -std=c99 -Wall -Wextra -pedantic -Werror -fsanitize=address %s \
// RUN:   -I%t %t/steps.a -lm -Wl,--wrap=aligned_alloc -o %t/test
// RUN: %t/test

#include "Inputs/expect.h"
#include "steps.h"

static int allocations, failingAllocation = -1;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return allocations++ == failingAllocation
             ? NULL
             : __real_aligned_alloc(alignment, bytes);
}

static const int64_t one[] = {1}, two[] = {2}, three[] = {3}, pair[] = {2, 2};
static const float samples[] = {1, 3, 7, 15};
static const mx_tensor chunk = {MX_FLOAT32, 1, two, samples};
static const mx_tensor chunks = {MX_FLOAT32, 2, pair, samples};
static const mx_tensor rest = {MX_FLOAT32, 1, one, samples + 2};
static mx_context *streams[2];
static mx_tensor y;

static void renew(void) {
  for (int index = 0; index < 2; ++index) {
    mx_destroy_context(streams[index]);
    EXPECT(mx_create_context(steps_model(), 0, &streams[index]) == MX_OK);
  }
}

static void endsAStream(mx_context *stream) {
  EXPECT(mx_get_input_timeline(steps_model(), 0)->axis == 0);
  EXPECT(mx_get_output_timeline(steps_model(), 0)->delay == 1);
  EXPECT_ERROR(stream, mx_flush(stream, NULL, 0, &y, 1), MX_MODEL_ERROR,
               "there is no sample");
  EXPECT(mx_run(stream, &chunk, 1, &y, 1) == MX_OK);
  EXPECT_FLOATS(y, 0, 2);
  mx_tensor longer = {MX_FLOAT32, 1, three, samples};
  EXPECT_ERROR(stream, mx_flush(stream, &longer, 1, &y, 1), MX_INVALID_ARGUMENT,
               "input 'x' has 3 frames, but a chunk has 2");
  EXPECT(mx_flush(stream, &rest, 1, &y, 1) == MX_OK);
  EXPECT_FLOATS(y, 4);
  EXPECT(mx_run(stream, &chunk, 1, &y, 1) == MX_OK);
  EXPECT_FLOATS(y, 0, 2);
}

static void runsManyStreams(mx_context *host) {
  EXPECT(mx_batches_streams(steps_model()));
  EXPECT(mx_run_streams(host, streams, 2, &chunks, 1, &y, 1) == MX_OK);
  EXPECT(y.rank == 2 && y.shape[0] == 2);
  EXPECT_FLOATS(y, -2, 2, 0, 8);
  // The results may be the next inputs.
  mx_tensor last = y;
  EXPECT(mx_run_streams(host, streams, 2, &last, 1, &y, 1) == MX_OK);
  EXPECT_FLOATS(y, -5, 4, -15, 8);

  mx_context *twice[] = {host, host}, *missing[] = {host, NULL};
  EXPECT_ERROR(host, mx_run_streams(host, twice, 2, &chunks, 1, &y, 1),
               MX_INVALID_ARGUMENT, "stream 1 is listed twice");
  EXPECT_ERROR(host, mx_run_streams(host, missing, 2, &chunks, 1, &y, 1),
               MX_INVALID_ARGUMENT, "stream 1 is not a context of this model");
  EXPECT_ERROR(host, mx_run_streams(host, streams, 1, &chunks, 1, &y, 1),
               MX_INVALID_ARGUMENT, "needs a new first dimension of 1");
  mx_tensor none = {MX_FLOAT32, 2, (int64_t[]){0, 2}, NULL};
  EXPECT(mx_run_streams(host, NULL, 0, &none, 1, &y, 1) == MX_OK);
  EXPECT(y.rank == 2 && y.shape[0] == 0 && y.shape[1] == 2);
}

/// Fails each allocation of a call in turn. The stream must be as it was.
static void survivesFailedAllocations(int isFlush) {
  for (int failing = 0, hasFailed = 1; hasFailed; ++failing) {
    renew();
    EXPECT(mx_run(streams[0], &chunk, 1, &y, 1) == MX_OK);
    failingAllocation = allocations + failing;
    mx_status status =
        isFlush ? mx_flush(streams[0], &rest, 1, &y, 1)
                : mx_run_streams(streams[1], streams, 2, &chunks, 1, &y, 1);
    hasFailed = allocations > failingAllocation;
    failingAllocation = -1;
    if (status == MX_OK)
      continue;
    EXPECT(status == MX_OUT_OF_MEMORY);
    EXPECT(mx_flush(streams[0], &rest, 1, &y, 1) == MX_OK);
    EXPECT_FLOATS(y, 4);
  }
}

int main(void) {
  renew();
  endsAStream(streams[0]);
  runsManyStreams(streams[0]);
  survivesFailedAllocations(0);
  survivesFailedAllocations(1);
  mx_destroy_context(streams[0]);
  mx_destroy_context(streams[1]);
}
