//===- classify.c - Scores lines of standard input ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#define _POSIX_C_SOURCE 200809L

#include "mx/Runtime/Tokenizer.h"
#include "spam.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

/// Returns the log-odds that a text is spam.
static float score(mx_tokenizer *tokenizer, mx_context *context,
                   const char *text, size_t size) {
  // No text has more characters than bytes, so one read reaches its end.
  uint32_t *hashes = malloc((size + 1) * sizeof(uint32_t));
  if (!hashes)
    fail("out of memory");
  mx_tokenizer_feed(tokenizer, text, size, /*last=*/1);
  int64_t count = mx_tokenizer_read(tokenizer, hashes, size + 1);
  if (count < 0)
    fail(mx_tokenizer_error(tokenizer));

  mx_tensor input = {MX_UINT32, 1, &count, hashes}, output;
  if (mx_run(context, &input, 1, &output, 1) != MX_OK)
    fail(mx_get_error(context));
  free(hashes);
  return *(const float *)output.data;
}

int main(void) {
  mx_tokenizer_options options = MX_TOKENIZER_DEFAULTS;
  options.splitter = mx_split_characters();
  mx_tokenizer *tokenizer = mx_tokenizer_create(&options);
  if (!tokenizer)
    fail("out of memory");
  mx_context *context;
  mx_status status = mx_create_context(spam_model(), 1, &context);
  if (status != MX_OK)
    fail(mx_get_status_name(status));

  char *line = NULL;
  size_t capacity = 0;
  for (ssize_t size; (size = getline(&line, &capacity, stdin)) >= 0;) {
    // As in training, a byte-order mark and outer white space are no text.
    const char *text = line, *end = line + size;
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
      text += 3;
    while (text < end && isspace((unsigned char)*text))
      ++text;
    while (text < end && isspace((unsigned char)end[-1]))
      --end;
    float odds = score(tokenizer, context, text, end - text);
    printf("%s\t%.3f\n", odds > 0 ? "spam" : "ham", odds);
    fflush(stdout);
  }
  if (ferror(stdin) || ferror(stdout))
    fail("cannot read or write a line");

  free(line);
  mx_destroy_context(context);
  mx_tokenizer_destroy(tokenizer);
  return 0;
}
