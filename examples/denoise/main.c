//===- main.c - Denoises a WAV file chunk by chunk ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Reads 16-bit mono sound from standard input, and writes it to standard
// output.
//
//   python examples/denoise/train.py out
//   mx-compile out/denoise.onnx --stream noisy:2=160 -o out/denoise.a
//   cc examples/denoise/main.c -Iout out/denoise.a -lm -o out/denoise
//   out/denoise <out/noisy.wav >out/denoised.wav

#include "denoise.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MaxChunk = 4096 };

typedef struct {
  char name[4];
  uint32_t bytes;
} Section;

typedef struct {
  uint16_t encoding, channels;
  uint32_t rate, bytesPerSecond;
  uint16_t bytesPerSample, bits;
} Format;

static void require(int condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "error: %s\n", message);
    exit(1);
  }
}

static void copyBytes(void *data, size_t bytes) {
  require(fread(data, bytes, 1, stdin), "the input is not a whole WAV file");
  fwrite(data, bytes, 1, stdout);
}

/// Copies all that comes before the samples, and returns their number.
static size_t copyHeader(void) {
  char riff[12], byte;
  copyBytes(riff, sizeof riff);
  require(!memcmp(riff + 8, "WAVE", 4), "the input is not a WAV file");
  Format format = {0};
  Section section;
  while (copyBytes(&section, sizeof section), memcmp(section.name, "data", 4)) {
    uint32_t done = 0;
    if (!memcmp(section.name, "fmt ", 4))
      copyBytes(&format, done = sizeof format);
    for (; done < section.bytes + section.bytes % 2; ++done)
      copyBytes(&byte, 1);
  }
  require(format.channels == 1 && format.bits == 16 && format.rate == 16000,
          "expected one channel of 16 bits at 16 kHz");
  return section.bytes / sizeof(int16_t);
}

int main(void) {
  const mx_model *model = denoise_model();
  mx_context *context;
  mx_status status = mx_create_context(model, /*threads=*/0, &context);
  require(status == MX_OK, mx_get_status_name(status));
  size_t chunk = model->inputs[0].shape[2], total = copyHeader();
  int64_t delay = mx_get_output_timeline(model, 0)->delay;
  require(chunk <= MaxChunk, "the model's chunk is too long");

  size_t unread = total, unwritten = total;
  for (int isLast = 0; !isLast;) {
    int16_t pcm[MaxChunk];
    float samples[MaxChunk];
    size_t count = fread(pcm, 2, unread < chunk ? unread : chunk, stdin);
    for (size_t i = 0; i < count; ++i)
      samples[i] = pcm[i] / 32768.0F;
    unread -= count;
    isLast = count < chunk;

    mx_tensor noisy = {MX_FLOAT32, 3, (int64_t[]){1, 1, count}, samples}, clean;
    status = (isLast ? mx_flush : mx_run)(context, &noisy, 1, &clean, 1);
    require(status == MX_OK, mx_get_error(context));

    for (int64_t i = 0; i < clean.shape[2]; ++i) {
      if (delay-- > 0)
        continue;
      float sample = ((const float *)clean.data)[i] * 32768;
      unwritten -=
          fwrite(&(int16_t){lrintf(fmaxf(-32768, fminf(sample, 32767)))}, 2, 1,
                 stdout);
    }
  }
  // The network drops what does not fill a hop.
  for (unwritten -= unread; unwritten > 0; --unwritten)
    fwrite(&(int16_t){0}, 2, 1, stdout);
  mx_destroy_context(context);
  require(!fflush(stdout), "cannot write the output");
}
