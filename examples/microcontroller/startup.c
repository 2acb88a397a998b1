//===- startup.c - From reset to main -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern char data_image[], data_start[], data_end[], end[], stack_top[];

int main(void);
/// Connects stdio to the debugger, or to QEMU.
void initialise_monitor_handles(void);

void reset(void) {
  // The floating-point unit starts switched off.
  *(volatile uint32_t *)0xE000ED88 |= 0xF << 20;
  __asm volatile("dsb; isb");
  memcpy(data_start, data_image, data_end - data_start);
  memset(data_end, 0, end - data_end);
  initialise_monitor_handles();
  int status = main();
  fflush(NULL);
  _exit(status);
}

static void fault(void) {
  fputs("error: the processor faulted\n", stderr);
  _exit(2);
}

__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
