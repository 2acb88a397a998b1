// RUN: rm -rf %t && mkdir %t
// RUN: mx-compile %S/Inputs/scale.mlir -o %t/scale.a
// RUN: clang -std=c99 -Wall -Wextra -pedantic -Werror -fsanitize=address %s \
// RUN:   -I%t %t/scale.a -lm -Wl,--wrap=aligned_alloc -o %t/test
// RUN: %t/test

#include "Inputs/expect.h"
#include "scale.h"

#include <fenv.h>

static int allocations, failingAllocation = -1;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return allocations++ == failingAllocation
             ? NULL
             : __real_aligned_alloc(alignment, bytes);
}

static const float values[] = {1, 2, 3, 4};
static const int64_t twoRows[] = {2, 2};
static const mx_tensor x = {MX_FLOAT32, 2, twoRows, values};
static mx_context *context;
static mx_tensor outputs[2];

static mx_status run(mx_tensor input) {
  mx_tensor inputs[3] = {input};
  return mx_run(context, inputs, 3, outputs, 2);
}

static mx_status runWithCount(int64_t count) {
  mx_tensor inputs[3] = {
      x, {MX_NONE, 0, NULL, NULL}, {MX_INT64, 0, NULL, &count}};
  return mx_run(context, inputs, 3, outputs, 2);
}

static void describesItself(const mx_model *model) {
  EXPECT(model->version == MX_INTERFACE_VERSION && model->threads == 1);
  EXPECT(!strcmp(model->name, "scale"));
  EXPECT(model->input_count == 3 && model->output_count == 2);
  const mx_port *port = &model->inputs[0];
  EXPECT(!strcmp(port->name, "x") && port->type == MX_FLOAT32);
  EXPECT(port->rank == 2 && port->shape[0] == MX_DYNAMIC &&
         port->shape[1] == 2);
  EXPECT(!strcmp(port->dim_names[0], "rows") && !port->default_value);
  EXPECT_FLOATS(*model->inputs[1].default_value, 2);
  EXPECT(!strcmp(model->outputs[1].name, "head"));
}

static void dataDecidesAnOutputsSize(void) {
  EXPECT(run(x) == MX_OK);
  EXPECT_FLOATS(outputs[0], 2, 4, 6, 8);
  EXPECT_FLOATS(outputs[1], 4, 8);
  EXPECT(runWithCount(2) == MX_OK);
  EXPECT_FLOATS(outputs[1], 4, 8, 12, 16);
  EXPECT(runWithCount(0) == MX_OK && outputs[1].shape[0] == 0);
  EXPECT_ERROR(context, runWithCount(3), MX_MODEL_ERROR, "out of range");
}

static void outputsMayBeTheNextInputs(void) {
  EXPECT(run(x) == MX_OK);
  for (int call = 0; call < 3; ++call) {
    mx_tensor previous = outputs[0];
    float first = *(const float *)previous.data;
    EXPECT(run(previous) == MX_OK);
    EXPECT(*(const float *)previous.data == first);
  }
  EXPECT_FLOATS(outputs[0], 16, 32, 48, 64);
}

static void seenShapesAllocateNothing(void) {
  EXPECT(runWithCount(2) == MX_OK && allocations > 0);
  int before = allocations;
  for (int count = 0; count < 30; ++count)
    EXPECT(runWithCount(count % 3) == MX_OK);
  EXPECT(allocations == before);
}

static void refusesBadInputs(void) {
  const struct {
    mx_tensor input;
    const char *message;
  } cases[] = {
      {{MX_NONE, 0, NULL, NULL}, "input 'x' is missing"},
      {{MX_INT32, 2, twoRows, values}, "has type int32, expected float32"},
      {{MX_FLOAT32, 1, twoRows, values}, "has shape [2], expected [?, 2]"},
      {{MX_FLOAT32, 2, (int64_t[]){1, 4}, values}, "has shape [1, 4]"},
      {{MX_FLOAT32, 2, (int64_t[]){-1, 2}, values}, "has shape [-1, 2]"},
      {{MX_FLOAT32, 2, (int64_t[]){INT64_MAX, 2}, values}, "no memory can"},
      {{MX_FLOAT32, 2, NULL, values}, "has no shape"},
      {{MX_FLOAT32, 2, twoRows, NULL}, "has no data"},
      {{MX_FLOAT32, 2, twoRows, (const char *)values + 1}, "is not aligned"}};
  for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); ++index)
    EXPECT_ERROR(context, run(cases[index].input), MX_INVALID_ARGUMENT,
                 cases[index].message);
  EXPECT_ERROR(context, mx_run(context, &x, 0, outputs, 2), MX_INVALID_ARGUMENT,
               "has 0 inputs and 2 outputs, expected 3 and 2");
  // The last two inputs have defaults.
  EXPECT(mx_run(context, &x, 1, outputs, 2) == MX_OK);
  EXPECT(run(x) == MX_OK);
}

static void *takeBuffer(void *buffers, size_t index, const mx_tensor *output,
                        size_t bytes) {
  EXPECT(bytes == mx_count_elements(output) * sizeof(float));
  return ((void **)buffers)[index];
}

static mx_status runInto(const void *y, void *head) {
  mx_tensor inputs[3] = {x};
  const void *buffers[] = {y, head};
  return mx_run_into(context, inputs, 3, outputs, 2, takeBuffer, buffers);
}

static void writesToTheCallersBuffers(void) {
  float y[4], head[2];
  EXPECT(runInto(y, head) == MX_OK);
  EXPECT(outputs[0].data == y && outputs[1].data == head);
  EXPECT(y[3] == 8 && head[1] == 8);
  EXPECT_ERROR(context, runInto(y, NULL), MX_OUT_OF_MEMORY, "'head'");
  EXPECT_ERROR(context, runInto(values, head), MX_INVALID_ARGUMENT, "overlaps");
}

static void keepsItsOwnFloatingPointMode(void) {
  static volatile float tiny = 1e-40F;
  const float input[] = {1e-40F, 1 + 0x1p-23F}, scale = 1 + 0x1p-23F;
  mx_tensor inputs[3] = {{MX_FLOAT32, 2, (int64_t[]){1, 2}, input},
                         {MX_FLOAT32, 0, NULL, &scale}};
  fesetround(FE_UPWARD);
  EXPECT(mx_run(context, inputs, 3, outputs, 2) == MX_OK);
  EXPECT_FLOATS(outputs[0], 0, 1 + 0x1p-22F);
  EXPECT(fegetround() == FE_UPWARD && tiny * 2 > 0);
  fesetround(FE_TONEAREST);
}

static void survivesEachFailedAllocation(void) {
  for (failingAllocation = 0;; ++failingAllocation) {
    allocations = 0;
    mx_status status = mx_create_context(scale_model(), 0, &context);
    if (status == MX_OK && (status = run(x)) != MX_OK)
      EXPECT(run(x) == MX_OK);
    mx_destroy_context(context);
    if (allocations <= failingAllocation)
      break;
    EXPECT(status == MX_OUT_OF_MEMORY);
  }
}

int main(void) {
  describesItself(scale_model());
  EXPECT(mx_create_context(scale_model(), -1, &context) == MX_INVALID_ARGUMENT);
  EXPECT(mx_create_context(scale_model(), 0, &context) == MX_OK);
  dataDecidesAnOutputsSize();
  outputsMayBeTheNextInputs();
  seenShapesAllocateNothing();
  refusesBadInputs();
  writesToTheCallersBuffers();
  keepsItsOwnFloatingPointMode();
  mx_destroy_context(context);
  survivesEachFailedAllocation();
}
