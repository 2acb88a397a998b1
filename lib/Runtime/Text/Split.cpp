//===- Split.cpp - Words and characters -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Tokenizer.h"

#include "Dispatch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static constexpr size_t kBlock = 64;

using Bytes [[gnu::vector_size(16)]] = uint8_t;

/// Returns one bit for each byte, all of which are 0 or 0xFF.
[[gnu::always_inline]] static inline uint64_t packFlags(Bytes flags) {
#ifdef __SSE2__
  return uint32_t(_mm_movemask_epi8(__m128i(flags)));
#else
  // The product gathers the low bit of each byte in its top byte.
  auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(flags & 1);
  constexpr uint64_t gather = 0x0102040810204080;
  return low * gather >> 56 | high * gather >> 56 << 8;
#endif
}

/// Returns one bit for each of `kBlock` bytes, set if it is part of a word.
[[gnu::always_inline]] static inline uint64_t classify(const char *bytes) {
  uint64_t mask = 0;
  for (size_t i = 0; i < kBlock; i += sizeof(Bytes)) {
    Bytes part;
    std::memcpy(&part, bytes + i, sizeof(part));
    mask |= packFlags(Bytes((part > ' ') & (part != 0x7F))) << i;
  }
  return mask;
}

/// For each byte, the places of its set bits in rising order.
static constexpr auto kSetBits = [] {
  std::array<std::array<uint8_t, 8>, 256> table = {};
  for (unsigned byte = 0; byte < table.size(); ++byte)
    for (unsigned bits = byte, count = 0; bits; bits &= bits - 1)
      table[byte][count++] = uint8_t(std::countr_zero(bits));
  return table;
}();

/// The bounds of words are the places where a byte's class differs from the one
/// before. Reading them off a mask avoids the two unpredictable branches per
/// word that a loop over bytes has.
MX_DISPATCHED
static ptrdiff_t splitWords(void *, mx_text *text, size_t *bounds,
                            size_t capacity) {
  const size_t size = text->size, limit = 2 * capacity;
  size_t found = 0;
  uint64_t inWord = 0;
  for (size_t at = text->position; at <= size && found < limit; at += kBlock) {
    uint64_t mask;
    if (size - at >= kBlock) {
      mask = classify(text->bytes + at);
    } else {
      char tail[kBlock] = {};
      std::copy(text->bytes + at, text->bytes + size, tail);
      mask = classify(tail);
    }
    uint64_t edges = mask ^ (mask << 1 | inWord);
    inWord = mask >> 63;
    if (found + std::popcount(edges) + 8 <= limit) {
      // Each byte of the mask writes a whole vector, and keeps its own part.
#pragma GCC unroll 8
      for (size_t bit = 0; bit < kBlock; bit += 8, edges >>= 8) {
        for (size_t i = 0; i < 8; ++i)
          bounds[found + i] = at + bit + kSetBits[uint8_t(edges)][i];
        found += std::popcount(uint8_t(edges));
      }
    }
    for (; edges && found < limit; edges &= edges - 1)
      bounds[found++] = at + std::countr_zero(edges);
  }

  size_t count = found / 2;
  if (count > 0 && bounds[found - 1] == size && !text->last)
    text->position = bounds[2 * --count];
  else
    text->position = count > 0 ? bounds[found - 1] : size;
  return ptrdiff_t(count);
}

/// Returns the length of the UTF-8 character at `bytes`, 1 if none starts
/// there, and 0 if that depends on what follows. The ranges are those of table
/// 3-7 of the Unicode standard.
static size_t measureCharacter(const char *bytes, size_t size, bool last) {
  uint8_t lead = bytes[0];
  if (lead < 0xC2 || lead > 0xF4)
    return 1;
  size_t length = std::countl_one(lead);
  uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < length; ++i, low = 0x80, high = 0xBF) {
    if (i == size)
      return last ? 1 : 0;
    if (uint8_t byte = bytes[i]; byte < low || byte > high)
      return 1;
  }
  return length;
}

static ptrdiff_t splitCharacters(void *, mx_text *text, size_t *bounds,
                                 size_t capacity) {
  size_t count = 0, at = text->position;
  for (; count < capacity && at < text->size; ++count) {
    size_t length =
        measureCharacter(text->bytes + at, text->size - at, text->last);
    if (length == 0)
      break;
    bounds[2 * count] = at;
    bounds[2 * count + 1] = at += length;
  }
  text->position = at;
  return ptrdiff_t(count);
}

mx_splitter mx_split_words() { return {splitWords, nullptr, nullptr}; }

mx_splitter mx_split_characters() {
  return {splitCharacters, nullptr, nullptr};
}
