// Restores the state in the file argv[1], runs three steps, and prints the output.

#include "model.h"

#include <stdio.h>

int main(int argc, char **argv) {
  char saved[4096];
  size_t size = fread(saved, 1, sizeof(saved), fopen(argv[1], "rb"));
  float x[3 * 2 * 3];
  for (int index = 0; index < 18; ++index)
    x[index] = index / 8.0f - 1;
  int64_t shape[] = {3, 2, 3};
  mx_tensor input = {MX_FLOAT32, 3, shape, x}, output;

  mx_context *context;
  if (mx_create_context(model_model(), 1, &context) != MX_OK)
    return 1;
  if (mx_restore_state(context, saved, size) != MX_OK ||
      mx_run(context, &input, 1, &output, 1) != MX_OK) {
    puts(mx_get_error(context));
    return 1;
  }
  for (size_t index = 0; index < mx_count_elements(&output); ++index)
    printf("%.9g\n", ((const float *)output.data)[index]);
  mx_destroy_context(context);
  return 0;
}
