//===- Tokenizer.h - From text to hashes ------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_TOKENIZER_H
#define MX_RUNTIME_TOKENIZER_H

// A tokenizer turns a text, given in pieces, into one 32-bit hash per token.
// The hashes never depend on where the text was cut. Any byte is valid input.
//
//   mx_tokenizer_feed(tokenizer, text, size, /*last=*/1);
//   while ((count = mx_tokenizer_read(tokenizer, hashes, MX_BURST)) > 0)
//     use(hashes, count);
//
// Tokenizers share nothing. Each is for one thread at a time.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The number of tokens that are split and hashed together.
#define MX_BURST 256

//===----------------------------------------------------------------------===//
// Splitters
//===----------------------------------------------------------------------===//

/// The part of a text that a splitter is shown.
typedef struct mx_text {
  const char *bytes;
  size_t size;
  /// Where to resume. It is 0 only at the start of the text: anywhere else,
  /// at least one earlier byte is kept as context.
  size_t position;
  /// Whether the text ends where the bytes do.
  int last;
} mx_text;

/// The functions of a way to find tokens.
typedef struct mx_splitter {
  /// Finds up to `capacity` tokens and returns their number. Token `i` starts
  /// at `bounds[2 * i]` and ends before `bounds[2 * i + 1]`. It moves
  /// `text->position` past the bytes that it has finished with, and leaves a
  /// token that may continue for a later call. It returns -1 to fail.
  ptrdiff_t (*split)(void *state, mx_text *text, size_t *bounds,
                     size_t capacity);
  /// Frees `state`. It may be null.
  void (*destroy)(void *state);
  void *state;
} mx_splitter;

/// Maximal runs of bytes that are neither ASCII white space nor control bytes.
mx_splitter mx_split_words(void);

/// Every UTF-8 character, and every byte that belongs to none.
mx_splitter mx_split_characters(void);

/// The non-empty matches of an RE2 pattern, which is matched against UTF-8
/// characters if `utf8` and otherwise against bytes. A match must not depend
/// on text more than 64 KiB ahead. For a bad pattern, `split` is null and the
/// reason is in `error`. Only this function needs libMxRegex and RE2.
mx_splitter mx_split_regex(const char *pattern, size_t size, int utf8,
                           char *error, size_t error_size);

//===----------------------------------------------------------------------===//
// Hashes
//===----------------------------------------------------------------------===//

typedef uint32_t (*mx_hash)(void *state, const char *bytes, size_t size);

uint32_t mx_hash_crm114(void *state, const char *bytes, size_t size);

/// XXH32 with a seed of 0.
uint32_t mx_hash_xxhash(void *state, const char *bytes, size_t size);

//===----------------------------------------------------------------------===//
// Tokenizers
//===----------------------------------------------------------------------===//

/// Start from `MX_TOKENIZER_DEFAULTS`.
typedef struct mx_tokenizer_options {
  /// The size of this structure, which later versions may extend.
  size_t size;
  /// The tokenizer destroys it, even if it cannot be created.
  mx_splitter splitter;
  mx_hash hash;
  void *hash_state;
  /// Up to `merge_limit` consecutive tokens, each of more than `long_bytes`,
  /// become one hash. A limit of 0 or 1 turns merging off.
  size_t long_bytes;
  size_t merge_limit;
  /// A longer token is an error. This is what bounds the memory: a token is
  /// held whole, because a hash may start from its length.
  size_t max_token_bytes;
} mx_tokenizer_options;

#define MX_TOKENIZER_DEFAULTS                                                  \
  {sizeof(mx_tokenizer_options),                                               \
   mx_split_words(),                                                           \
   mx_hash_crm114,                                                             \
   NULL,                                                                       \
   60,                                                                         \
   1000,                                                                       \
   (size_t)1 << 24}

typedef struct mx_tokenizer mx_tokenizer;

/// Null options are the defaults. Returns null if memory runs out, or if the
/// options lack a function or have an unknown size.
mx_tokenizer *mx_tokenizer_create(const mx_tokenizer_options *options);
void mx_tokenizer_destroy(mx_tokenizer *tokenizer);

/// Lends the next piece, until `mx_tokenizer_read` returns 0. The piece after
/// the `last` one starts a new text.
void mx_tokenizer_feed(mx_tokenizer *tokenizer, const char *bytes, size_t size,
                       int last);

/// Writes up to `capacity` hashes and returns their number. Returns 0 once the
/// piece is used up, and -1 from an error until the next reset.
ptrdiff_t mx_tokenizer_read(mx_tokenizer *tokenizer, uint32_t *hashes,
                            size_t capacity);

/// Returns the static message of this tokenizer's error, or null.
const char *mx_tokenizer_error(const mx_tokenizer *tokenizer);

/// Drops the text in progress and any error.
void mx_tokenizer_reset(mx_tokenizer *tokenizer);

#ifdef __cplusplus
}
#endif

#endif // MX_RUNTIME_TOKENIZER_H
