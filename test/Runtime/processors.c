// REQUIRES: qemu

// A library refuses a processor that lacks its instructions.
// DEFINE: %{build} = mx-compile %S/Inputs/scale.mlir -o %t/scale.so
// DEFINE: %{runs} = %t/test | FileCheck %s --check-prefix=RAN
// DEFINE: %{refuses} = %t/test | FileCheck %s --check-prefix=REFUSED
// RUN: rm -rf %t && mkdir %t
// RUN: %{build} --target=avx512
// RUN: clang %s -I%t %t/scale.so -o %t/test
// RUN: qemu-x86_64 -cpu Haswell %{refuses}
// RUN: %{build} --target=avx2
// RUN: qemu-x86_64 -cpu Haswell %{runs}
// RUN: qemu-x86_64 -cpu Haswell,-xsave %{refuses}
// RUN: qemu-x86_64 -cpu qemu64 %{refuses}
// RUN: %{build} --target=sse2
// RUN: qemu-x86_64 -cpu qemu64 %{runs}
// RUN: %{build} --target=neon
// RUN: not mx-run %t/scale.so 2>&1 | FileCheck %s --check-prefix=FOREIGN

// REFUSED: this processor lacks instructions
// RAN: success: 6
// FOREIGN: is compiled for aarch64

#include "scale.h"

#include <stdio.h>

int main(void) {
  mx_context *context;
  mx_tensor inputs[3] = {{MX_FLOAT32, 2, (int64_t[]){1, 2}, (float[]){3, 4}}};
  mx_tensor outputs[2];
  mx_status status = mx_create_context(scale_model(), 0, &context);
  if (status == MX_OK)
    status = mx_run(context, inputs, 3, outputs, 2);
  printf("%s: %g\n", mx_get_status_name(status),
         status == MX_OK ? *(const float *)outputs[0].data : 0);
}
