// Runs the model in model.h on inputs of one dimension. Standard input has each
// one's length and elements. Standard output gets the elements of each output.

#include "model.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const mx_model *model = model_model();
  mx_tensor *inputs = calloc(model->input_count, sizeof(mx_tensor));
  mx_tensor *outputs = calloc(model->output_count, sizeof(mx_tensor));
  for (size_t index = 0; index < model->input_count; ++index) {
    mx_type type = model->inputs[index].type;
    int64_t *length = malloc(sizeof(int64_t));
    if (fread(length, sizeof(int64_t), 1, stdin) != 1)
      return 1;
    size_t bytes = *length * mx_get_type_bytes(type);
    void *data = malloc(bytes);
    if (fread(data, 1, bytes, stdin) != bytes)
      return 1;
    inputs[index] = (mx_tensor){type, 1, length, data};
  }

  mx_context *context;
  if (mx_create_context(model, 0, &context) != MX_OK ||
      mx_run(context, inputs, model->input_count, outputs,
             model->output_count) != MX_OK)
    return 1;
  for (mx_tensor *y = outputs; y < outputs + model->output_count; ++y)
    fwrite(y->data, mx_get_type_bytes(y->type), mx_count_elements(y), stdout);
  return 0;
}
