// RUN: rm -rf %t && mkdir %t
// RUN: mx-compile %S/Inputs/steps.mlir --stream x:0=1 -o %t/steps.a
// RUN: clang -Wall -Wextra -Werror %s -I%t %t/steps.a -lm \
// RUN:   -Wl,--wrap=aligned_alloc,--wrap=free,--wrap=clock_gettime -o %t/test
// RUN: %t/test
// RUN: llvm-nm --undefined-only %t/steps.a | FileCheck %s

// After its first two, a call allocates nothing and makes no system call. The
// library has no other allocator, and no lock that it could take.

// CHECK-NOT: {{mutex|lock$|sem_|malloc|calloc|realloc|mmap}}
// CHECK: aligned_alloc
// CHECK-NOT: {{mutex|lock$|sem_|malloc|calloc|realloc|mmap}}

#include "Inputs/expect.h"
#include "steps.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int uses;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return ++uses, __real_aligned_alloc(alignment, bytes);
}
void __wrap_free(void *memory) { uses += memory != NULL; }
int __wrap_clock_gettime(void) { return ++uses; }

/// From here on, any system call of this process but `_exit` ends it.
static void forbidSystemCalls(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  EXPECT(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  EXPECT(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static float step(mx_context *context, const float *sample) {
  mx_tensor x = {MX_FLOAT32, 1, (int64_t[]){1}, sample}, y;
  EXPECT(mx_run(context, &x, 1, &y, 1) == MX_OK);
  return *(const float *)y.data;
}

/// Calls that are like the last ones take a short way, which others must leave.
static void checkChanges(mx_context *context) {
  const float samples[] = {1, 3, 7};
  char saved[256];
  size_t bytes = 0;
  for (int change = 0; change < 5; ++change) {
    for (int call = 0; call < 3; ++call)
      step(context, &samples[call]);
    mx_tensor x = {MX_FLOAT32, 1, (int64_t[]){1}, samples}, y;
    float expected = 3 - 7;
    if (change == 0) {
      x.shape = (int64_t[]){2};
      EXPECT(mx_run(context, &x, 1, &y, 1) == MX_INVALID_ARGUMENT);
    } else if (change == 1) {
      EXPECT(mx_run(context, &x, 1, &y, 1) == MX_OK);
      EXPECT(step(context, y.data) == -6 - 1);
      expected = 3 + 6;
      bytes = mx_save_state(context, saved, sizeof saved);
    } else if (change == 2) {
      EXPECT(mx_restore_state(context, saved, bytes) == MX_OK);
      expected = 3 + 6;
    } else if (change == 3) {
      EXPECT(mx_restore_state(context, saved, bytes - 1) != MX_OK);
    } else {
      mx_reset_state(context);
      expected = 0;
    }
    EXPECT(step(context, &samples[1]) == expected);
  }
  mx_reset_state(context);
}

int main(void) {
  mx_context *context;
  EXPECT(mx_create_context(steps_model(), 0, &context) == MX_OK);
  checkChanges(context);
  mx_destroy_context(context);
  EXPECT(mx_create_context(steps_model(), 0, &context) == MX_OK);
  float sample;
  mx_tensor x = {MX_FLOAT32, 1, (int64_t[]){1}, &sample}, y;
  int isWrong = 0;
  for (int call = 0; call < 1000; ++call) {
    if (call == 2) {
      EXPECT(uses > 0);
      uses = 0;
      forbidSystemCalls();
    }
    sample = call * call;
    isWrong |= mx_run(context, &x, 1, &y, 1) != MX_OK ||
               *(const float *)y.data != (call ? 2 * call - 1 : 0);
  }
  _exit(isWrong || uses);
}
