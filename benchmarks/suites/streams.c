// Calls a model of one input and one output from C, with no Python between.

#include "../../include/mx/Runtime/Model.h"

/// Returns the status of the first call that fails.
mx_status repeat(const mx_model *model, const float *samples, int64_t count,
                 float *last) {
  mx_context *context;
  mx_status status = mx_create_context(model, 1, &context);
  const mx_port *port = model->inputs;
  mx_tensor input = {MX_FLOAT32, port->rank, port->shape, samples}, output;
  for (int64_t call = 0; status == MX_OK && call < count; ++call) {
    input.data = samples + call * mx_count_elements(&input);
    status = mx_run(context, &input, 1, &output, 1);
  }
  if (status == MX_OK)
    *last = ((const float *)output.data)[mx_count_elements(&output) - 1];
  mx_destroy_context(context);
  return status;
}
