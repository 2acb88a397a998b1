//===- main.c - Detects speech on a microcontroller -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A file stands in for the microphone, and another has the host's scores. The
// debugger serves both.

#include "vad.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { HOP = 512, OVERLAP = 64, WAV_HEADER = 44, STACK_BYTES = 32 << 10 };
static const float TOLERANCE = 0.01f;
static const char UNUSED = 0x5A;

extern char flash_start[], flash_end[], data_start[], end[], stack_top[];

static char arena[VAD_ARENA_BYTES];
static float window[OVERLAP + HOP];

/// Moves the window on by `count` samples, and returns whether there were any.
static int listen(FILE *microphone, size_t count) {
  static int16_t samples[HOP];
  if (fread(samples, sizeof *samples, count, microphone) != count)
    return 0;
  size_t kept = OVERLAP + HOP - count;
  memmove(window, window + count, kept * sizeof *window);
  for (size_t index = 0; index < count; ++index)
    window[kept + index] = samples[index] / 32768.f;
  return 1;
}

static int fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  return 1;
}

int main(void) {
  // What is left of this paint shows how deep the stack went.
  char *deepest = stack_top - STACK_BYTES;
  memset(deepest, UNUSED, (char *)__builtin_frame_address(0) - 256 - deepest);

  FILE *microphone = fopen("out/voice.wav", "rb"),
       *host = fopen("out/host.txt", "r");
  if (!microphone || !host || fseek(microphone, WAV_HEADER, SEEK_SET))
    return fail("cannot read out/voice.wav and out/host.txt");
  mx_context *context;
  mx_status status =
      mx_create_context_in(vad_model(), arena, sizeof arena, &context);
  if (status != MX_OK)
    return fail(mx_get_status_name(status));

  mx_tensor input = {MX_FLOAT32, 2, vad_model()->inputs->shape, window}, output;
  int frames = 0, spoken = 0;
  float worst = 0;
  for (listen(microphone, OVERLAP); listen(microphone, HOP); ++frames) {
    if (mx_run(context, &input, 1, &output, 1) != MX_OK)
      return fail(mx_get_error(context));
    float score = *(const float *)output.data, expected;
    if (fscanf(host, "%f", &expected) != 1 ||
        !(fabsf(score - expected) <= TOLERANCE))
      return fail("a score is not the host's");
    worst = fmaxf(worst, fabsf(score - expected));
    spoken += score >= 0.5f;
  }

  while (*deepest == UNUSED)
    ++deepest;
  printf(
      "%d of %d frames are speech; the scores are within %.1e of the host's\n",
      spoken, frames, worst);
  printf("flash: %d bytes\n", flash_end - flash_start);
  printf("RAM: %d bytes, of which the arena is %d, and %d of stack\n",
         end - data_start, VAD_ARENA_BYTES, stack_top - deepest);
  return 0;
}
