//===- Tokenizer.cpp - Pieces, bursts and long tokens ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Tokenizer.h"

#include "Dispatch.h"
#include "Hash.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

using namespace mx::text;

/// The bytes of a piece that are copied at a time: they stay in the L1 cache.
static constexpr size_t kChunk = 8 << 10;

/// Combines the hashes of a run of long tokens, so that their order counts.
static constexpr uint32_t kMergeFactor = 0x01000193;

namespace {
/// Everything that a reset clears.
struct Progress {
  /// What is left of the caller's piece.
  const char *piece = nullptr;
  size_t pieceSize = 0;
  bool pieceIsLast = false;
  /// The bytes held in the buffer, and how many of them are finished with.
  size_t size = 0, position = 0;
  /// The unfinished bytes that it takes to make splitting worthwhile.
  size_t wanted = 1;
  /// The open run of long tokens.
  uint32_t runHash = 0;
  size_t runLength = 0;
  /// The part of the burst that has not been read.
  size_t readyBegin = 0, readyEnd = 0;
  const char *error = nullptr;
};
} // namespace

struct mx_tokenizer : Progress {
  mx_tokenizer_options options;
  char *buffer = nullptr;
  size_t bufferCapacity = 0;
  /// A burst may also close the run that the one before left open.
  uint32_t ready[MX_BURST + 1];

  /// Works until hashes are ready. Returns false if the piece runs out first.
  bool advance();

private:
  void refill();
  void splitBurst(bool last);
  void merge(const size_t *bounds, const uint32_t *hashes, size_t count);
  void closeRun();
};

bool mx_tokenizer::advance() {
  readyBegin = readyEnd = 0;
  while (readyEnd == 0 && !error) {
    bool last = pieceIsLast && pieceSize == 0;
    if (size - position >= (last ? 1 : wanted)) {
      splitBurst(last);
    } else if (pieceSize > 0) {
      refill();
    } else if (last && runLength > 0) {
      closeRun();
    } else {
      if (last)
        mx_tokenizer_reset(this);
      break;
    }
  }
  return readyEnd > 0;
}

/// Drops the finished bytes but one, and appends a chunk of the piece.
void mx_tokenizer::refill() {
  if (position > 1) {
    size -= position - 1;
    std::memmove(buffer, buffer + position - 1, size);
    position = 1;
  }
  size_t taken = std::min(pieceSize, kChunk);
  if (size_t needed = size + taken + kHashOverread; needed > bufferCapacity) {
    void *grown = std::realloc(buffer, 2 * needed);
    if (!grown) {
      error = "out of memory";
      return;
    }
    buffer = static_cast<char *>(grown);
    bufferCapacity = 2 * needed;
  }
  std::memcpy(buffer + size, piece, taken);
  size += taken;
  std::memset(buffer + size, 0, kHashOverread);
  piece += taken;
  pieceSize -= taken;
}

/// Returns the longest token's size, or more than `size` if one is out of
/// range.
MX_DISPATCHED
static size_t measureLongest(const size_t *bounds, size_t count, size_t size) {
  size_t longest = 0, furthest = 0;
  for (size_t i = 0; i < count; ++i) {
    size_t begin = bounds[2 * i], end = bounds[2 * i + 1];
    longest = std::max(longest, end - begin);
    furthest = std::max(furthest, std::max(begin, end));
  }
  return furthest > size ? furthest : longest;
}

void mx_tokenizer::splitBurst(bool last) {
  const char *tooLong = "a token is longer than max_token_bytes";
  size_t bounds[2 * MX_BURST];
  mx_text text = {buffer, size, position, last};
  size_t count =
      options.splitter.split(options.splitter.state, &text, bounds, MX_BURST);
  if (count > MX_BURST) {
    error = "the splitter failed";
    return;
  }

  if (count == 0 && text.position == position) {
    // The splitter needs more text. Waiting for half as much again keeps the
    // time linear when a long token arrives in small pieces.
    size_t held = size - position;
    wanted = held + (held < 256 ? 1 : held / 2);
    if (last)
      position = size;
    else if (held > (1 << 20) && held / 4 > options.max_token_bytes)
      error = tooLong;
    return;
  }

  size_t longest = measureLongest(bounds, count, size);
  bool valid =
      longest <= size && text.position > position && text.position <= size;
  if (!valid || longest > options.max_token_bytes) {
    error = valid ? tooLong : "the splitter gave a position out of range";
    return;
  }
  position = text.position;
  wanted = 1;

  bool merges = runLength > 0 || longest > options.long_bytes;
  uint32_t unmerged[MX_BURST], *hashes = merges ? unmerged : ready;
  if (options.hash == mx_hash_crm114)
    hashBurstCrm114(buffer, bounds, count, hashes);
  else
    for (size_t i = 0; i < count; ++i)
      hashes[i] = options.hash(options.hash_state, buffer + bounds[2 * i],
                               bounds[2 * i + 1] - bounds[2 * i]);
  if (merges)
    merge(bounds, hashes, count);
  else
    readyEnd = count;
}

void mx_tokenizer::merge(const size_t *bounds, const uint32_t *hashes,
                         size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (bounds[2 * i + 1] - bounds[2 * i] <= options.long_bytes) {
      closeRun();
      ready[readyEnd++] = hashes[i];
      continue;
    }
    runHash = runHash * kMergeFactor + hashes[i];
    if (++runLength >= options.merge_limit)
      closeRun();
  }
}

void mx_tokenizer::closeRun() {
  if (runLength > 0)
    ready[readyEnd++] = runHash;
  runHash = 0;
  runLength = 0;
}

static void destroySplitter(const mx_splitter &splitter) {
  if (splitter.destroy)
    splitter.destroy(splitter.state);
}

mx_tokenizer *mx_tokenizer_create(const mx_tokenizer_options *options) {
  const mx_tokenizer_options defaults = MX_TOKENIZER_DEFAULTS;
  if (!options)
    options = &defaults;
  bool valid = options->size == sizeof(defaults) && options->splitter.split &&
               options->hash;
  // With malloc in place of new, a C program links without the C++ library.
  void *memory = valid ? std::malloc(sizeof(mx_tokenizer)) : nullptr;
  if (!memory) {
    destroySplitter(options->splitter);
    return nullptr;
  }
  auto *tokenizer = new (memory) mx_tokenizer;
  tokenizer->options = *options;
  return tokenizer;
}

void mx_tokenizer_destroy(mx_tokenizer *tokenizer) {
  if (!tokenizer)
    return;
  destroySplitter(tokenizer->options.splitter);
  std::free(tokenizer->buffer);
  std::free(tokenizer);
}

void mx_tokenizer_feed(mx_tokenizer *tokenizer, const char *bytes, size_t size,
                       int last) {
  if (!tokenizer->error && (tokenizer->pieceSize > 0 || tokenizer->pieceIsLast))
    tokenizer->error = "the previous piece has not been read to its end";
  tokenizer->piece = bytes;
  tokenizer->pieceSize = size;
  tokenizer->pieceIsLast = last;
}

ptrdiff_t mx_tokenizer_read(mx_tokenizer *tokenizer, uint32_t *hashes,
                            size_t capacity) {
  size_t count = 0;
  while (
      count < capacity && !tokenizer->error &&
      (tokenizer->readyBegin < tokenizer->readyEnd || tokenizer->advance())) {
    size_t taken =
        std::min(capacity - count, tokenizer->readyEnd - tokenizer->readyBegin);
    std::copy_n(tokenizer->ready + tokenizer->readyBegin, taken,
                hashes + count);
    tokenizer->readyBegin += taken;
    count += taken;
  }
  return tokenizer->error ? -1 : ptrdiff_t(count);
}

const char *mx_tokenizer_error(const mx_tokenizer *tokenizer) {
  return tokenizer->error;
}

void mx_tokenizer_reset(mx_tokenizer *tokenizer) {
  static_cast<Progress &>(*tokenizer) = {};
}
