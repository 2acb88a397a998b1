// Two models share a program, as shared libraries or as archives, and each runs
// in several threads at once.

// RUN: rm -rf %t && mkdir %t
// RUN: mx-compile %S/Inputs/scale.mlir -o %t/scale.so
// RUN: mx-compile %S/Inputs/total.mlir --state next=total -o %t/total.so
// RUN: clang %s -I%t %t/scale.so %t/total.so -o %t/shared
// RUN: %t/shared %t/total.so
// RUN: mx-compile %S/Inputs/scale.mlir -o %t/scale.a
// RUN: mx-compile %S/Inputs/total.mlir --state next=total -o %t/total.a
// RUN: clang %s -I%t %t/scale.a %t/total.a -lm -o %t/static
// RUN: %t/static %t/total.so
// RUN: clang++ -fsyntax-only -Wall -Wextra -Werror -x c++ /dev/null \
// RUN:   -include %t/scale.h

// RUN: llvm-nm -gUj %t/scale.so %t/total.a | FileCheck %s
// CHECK:      scale.so:
// CHECK-NEXT: {{^}}mx_get_model
// CHECK-NEXT: {{^}}scale_model
// CHECK-EMPTY:
// CHECK:      total.o:
// CHECK-NEXT: {{^}}total_model
// CHECK-NOT:  {{.}}

// RUN: llvm-readelf --needed-libs %t/scale.so | FileCheck %s -check-prefix=LIBS
// LIBS:      NeededLibraries [
// LIBS-NEXT:   libc.so.6
// LIBS-NEXT:   libpthread.so.0
// LIBS-NEXT: ]

#include "Inputs/expect.h"
#include "scale.h"
#include "total.h"

#include <dlfcn.h>
#include <pthread.h>

/// Doubles a number with one model, and keeps its total with the other.
static void *stream(void *number) {
  mx_context *scale, *total;
  EXPECT(mx_create_context(scale_model(), 0, &scale) == MX_OK);
  EXPECT(mx_create_context(total_model(), 0, &total) == MX_OK);
  float value = *(float *)number;
  mx_tensor inputs[3] = {
      {MX_FLOAT32, 2, (int64_t[]){1, 2}, (float[]){value, 1}}};
  for (int call = 0; call < 100000; ++call) {
    mx_tensor outputs[2], before;
    EXPECT(mx_run(scale, inputs, 3, outputs, 2) == MX_OK);
    mx_tensor row = {MX_FLOAT32, 1, (int64_t[]){2}, outputs[0].data};
    EXPECT(mx_run(total, &row, 1, &before, 1) == MX_OK);
    EXPECT_FLOATS(before, 2 * value * call, 2 * call);
  }
  mx_destroy_context(scale);
  mx_destroy_context(total);
  return NULL;
}

int main(int argc, char **argv) {
  float numbers[] = {1, 2, 3, 4};
  pthread_t threads[4];
  for (int index = 0; index < 4; ++index)
    EXPECT(!pthread_create(&threads[index], NULL, stream, &numbers[index]));
  for (int index = 0; index < 4; ++index)
    pthread_join(threads[index], NULL);

  mx_entry entry = (mx_entry)dlsym(dlopen(argv[1], RTLD_NOW), MX_ENTRY_NAME);
  EXPECT(entry && !strcmp(entry()->name, "total"));
}
