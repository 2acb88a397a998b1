//===- main.c - Streams samples through a compiled model ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Reads numbers from standard input, and after each prints the model's forecast
// of the next. The LSTM's state stays in the context between the calls.
// README.md has the commands.

#include "forecast.h"

#include <stdio.h>

int main(void) {
  mx_context *context;
  mx_status status =
      mx_create_context(forecast_model(), /*threads=*/0, &context);
  if (status != MX_OK) {
    fprintf(stderr, "error: %s\n", mx_get_status_name(status));
    return 1;
  }

  float sample;
  const int64_t shape[] = {/*steps=*/1, /*batch=*/1, 1};
  mx_tensor input = {MX_FLOAT32, 3, shape, &sample}, output;
  while (status == MX_OK && scanf("%f", &sample) == 1) {
    status = mx_run(context, &input, 1, &output, 1);
    if (status == MX_OK)
      printf("%.6f\n", *(const float *)output.data);
  }

  int succeeded = status == MX_OK && feof(stdin);
  if (!succeeded)
    fprintf(stderr, "error: %s\n",
            status == MX_OK ? "expected a number" : mx_get_error(context));
  mx_destroy_context(context);
  return !succeeded;
}
