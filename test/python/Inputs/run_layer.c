// Runs the model in layer.h on one input of fixed shape, from standard input,
// and writes its first output to standard output.

#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const mx_model *model = layer_model();
  mx_tensor x = {MX_FLOAT32, model->inputs->rank, model->inputs->shape, NULL};
  size_t count = mx_count_elements(&x);
  float *data = malloc(count * sizeof(float));
  if (fread(data, sizeof(float), count, stdin) != count)
    return 1;
  x.data = data;

  mx_context *context;
  mx_tensor outputs[3];
  if (mx_create_context(model, 0, &context) != MX_OK ||
      mx_run(context, &x, 1, outputs, model->output_count) != MX_OK)
    return 1;
  fwrite(outputs->data, sizeof(float), mx_count_elements(outputs), stdout);
  return 0;
}
