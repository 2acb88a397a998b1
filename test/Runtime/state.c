// RUN: rm -rf %t && mkdir %t
// RUN: mx-compile %S/Inputs/total.mlir --state next=total -o %t/total.a
// RUN: mx-compile %S/Inputs/total.mlir --state next=x -o %t/other.a
// RUN: clang -fsanitize=address %s -I%t %t/total.a %t/other.a -lm -o %t/test
// RUN: %t/test

#include "Inputs/expect.h"
#include "other.h"
#include "total.h"

static mx_tensor before;

/// Adds the first `size` of 1, 2, 3.
static mx_status add(mx_context *context, int64_t size) {
  mx_tensor x = {MX_FLOAT32, 1, &size, (float[]){1, 2, 3}};
  return mx_run(context, &x, 1, &before, 1);
}

static void streamsAreIndependent(mx_context *first, mx_context *second) {
  EXPECT(add(first, 2) == MX_OK);
  EXPECT_FLOATS(before, 0, 0);
  EXPECT(add(second, 3) == MX_OK);
  EXPECT_FLOATS(before, 0, 0, 0);
  EXPECT(add(first, 2) == MX_OK);
  EXPECT_FLOATS(before, 1, 2);
  EXPECT_ERROR(first, add(first, 3), MX_MODEL_ERROR, "differ in size");
  EXPECT(add(first, 2) == MX_OK);
  EXPECT_FLOATS(before, 2, 4);
}

static void resetsGetsAndSets(mx_context *context) {
  mx_tensor state;
  mx_reset_state(context);
  EXPECT(mx_get_state(context, 0, &state) == MX_OK && state.type == MX_NONE);
  EXPECT(add(context, 1) == MX_OK);
  EXPECT_FLOATS(before, 0);

  state = (mx_tensor){MX_FLOAT32, 1, (int64_t[]){2}, (float[]){10, 20}};
  EXPECT(mx_set_state(context, 0, &state) == MX_OK);
  EXPECT_ERROR(context, mx_set_state(context, 1, &state), MX_INVALID_ARGUMENT,
               "there is no state 1");
  state.rank = 0;
  EXPECT_ERROR(context, mx_set_state(context, 0, &state), MX_INVALID_ARGUMENT,
               "state 'total' has shape []");
  EXPECT(add(context, 2) == MX_OK && mx_get_state(context, 0, &state) == MX_OK);
  EXPECT_FLOATS(state, 11, 22);
}

/// Version 1 of the saved form, for a total of {11, 22}.
static const char kSaved[] =
    "MXST\1\0\0\0"
    "\x37\x80\xa9\xf6\x77\x48\xbd\x58" // The hash of the layout.
    "\x3e\x60\x77\x3c\x90\x44\xfd\x9f" // The hash of the rest.
    "\1\2\0\0\0\0\0\0\0\0\0\x30\x41\0\0\xb0\x41";
static const size_t kSavedSize = sizeof(kSaved) - 1;

static void savesAndRestores(mx_context *from, mx_context *to) {
  char bytes[64] = {0};
  EXPECT(mx_save_state(from, bytes, 8) == 41 && !bytes[0]);
  EXPECT(mx_save_state(from, bytes, sizeof(bytes)) == 41);
  EXPECT(!memcmp(bytes, kSaved, kSavedSize));
  EXPECT(mx_restore_state(to, kSaved, kSavedSize) == MX_OK);

  for (size_t index = 0; index < kSavedSize; ++index) {
    EXPECT(mx_restore_state(to, bytes, index) == MX_INVALID_ARGUMENT);
    bytes[index] ^= 1;
    EXPECT(mx_restore_state(to, bytes, kSavedSize) == MX_INVALID_ARGUMENT);
    bytes[index] ^= 1;
  }
  EXPECT(add(to, 2) == MX_OK);
  EXPECT_FLOATS(before, 11, 22);

  mx_reset_state(from);
  size_t size = mx_save_state(from, bytes, sizeof(bytes));
  EXPECT(mx_restore_state(to, bytes, size) == MX_OK && add(to, 3) == MX_OK);
  EXPECT_FLOATS(before, 0, 0, 0);
}

int main(void) {
  const mx_model *model = total_model();
  EXPECT(model->input_count == 1 && !strcmp(model->inputs[0].name, "x"));
  EXPECT(model->output_count == 1 && !strcmp(model->outputs[0].name, "before"));
  EXPECT(model->state_count == 1 && !strcmp(model->states[0].name, "total"));

  mx_context *first, *second, *other;
  EXPECT(mx_create_context(model, 0, &first) == MX_OK);
  EXPECT(mx_create_context(model, 0, &second) == MX_OK);
  EXPECT(mx_create_context(other_model(), 0, &other) == MX_OK);
  streamsAreIndependent(first, second);
  resetsGetsAndSets(first);
  savesAndRestores(first, second);
  EXPECT_ERROR(other, mx_restore_state(other, kSaved, kSavedSize),
               MX_INVALID_ARGUMENT, "a model with other states");
  mx_destroy_context(first);
  mx_destroy_context(second);
  mx_destroy_context(other);
}
