//===- text.c - Two ways to OSB features ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Each function writes eight features per token, and returns the tokens. Token
// `t` goes to row `t & mask`, so that a timed run can stay in the cache.

#include "mixer.h"
#include "mx/Runtime/Tokenizer.h"

#include <stdlib.h>

enum { kFeatures = 8, kWindow = 5 };

static void *place(void *rows, size_t index, const mx_tensor *output,
                   size_t bytes) {
  return rows;
}

/// mx's tokenizer, and `text.mix` on each burst.
size_t run_mx(const char *text, size_t size, uint32_t *features, size_t mask) {
  mx_tokenizer *tokenizer = mx_tokenizer_create(NULL);
  mx_context *context;
  if (!tokenizer || mx_create_context(mixer_model(), 1, &context) != MX_OK)
    abort();
  mx_tokenizer_feed(tokenizer, text, size, /*last=*/1);
  uint32_t hashes[MX_BURST];
  size_t tokens = 0;
  for (int64_t count;
       (count = mx_tokenizer_read(tokenizer, hashes, MX_BURST)) > 0;
       tokens += count) {
    mx_tensor input = {MX_UINT32, 1, &count, hashes}, output;
    if (mx_run_into(context, &input, 1, &output, 1, place,
                    features + (tokens & mask) * kFeatures) != MX_OK)
      abort();
  }
  mx_destroy_context(context);
  mx_tokenizer_destroy(tokenizer);
  return tokens;
}

static int isWordByte(uint8_t byte) { return byte > ' ' && byte != 0x7F; }

static uint32_t hashToken(const uint8_t *bytes, size_t size) {
  uint32_t hash = (uint32_t)size;
  for (size_t i = 0; i < size; ++i) {
    hash ^= bytes[i] * 0x01010101u;
    hash += hash >> 12 & 0xFFFF;
    hash = (hash & 0x00FFFF00) | hash << 24 | hash >> 24;
    hash = hash << 3 | hash >> 29;
  }
  return hash;
}

/// One token at a time, shifting the window. The compiler sees the matrices,
/// and long tokens are not merged, both of which favour this loop.
size_t run_plain(const char *text, size_t size, uint32_t *features,
                 size_t mask) {
  static const uint32_t matrix[kFeatures][kWindow] = {
      {1, 3, 0, 0, 0},  {7, 13, 0, 0, 0}, {1, 0, 5, 0, 0},  {7, 0, 29, 0, 0},
      {1, 0, 0, 11, 0}, {7, 0, 0, 51, 0}, {1, 0, 0, 0, 23}, {7, 0, 0, 0, 101}};
  uint32_t window[kWindow];
  for (int slot = 0; slot < kWindow; ++slot)
    window[slot] = 0xDEADBEEF;
  const uint8_t *at = (const uint8_t *)text, *end = at + size;
  for (size_t tokens = 0;; ++tokens) {
    while (at < end && !isWordByte(*at))
      ++at;
    if (at == end)
      return tokens;
    const uint8_t *begin = at;
    while (at < end && isWordByte(*at))
      ++at;
    for (int slot = kWindow - 1; slot > 0; --slot)
      window[slot] = window[slot - 1];
    window[0] = hashToken(begin, at - begin);
    for (int row = 0; row < kFeatures; ++row) {
      uint32_t sum = 0;
      for (int slot = 0; slot < kWindow; ++slot)
        sum += matrix[row][slot] * window[slot];
      features[(tokens & mask) * kFeatures + row] = sum;
    }
  }
}
