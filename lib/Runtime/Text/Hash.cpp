//===- Hash.cpp - The built-in hashes -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Hash.h"

#include <algorithm>
#include <bit>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

static_assert(std::endian::native == std::endian::little);

static uint32_t absorb(uint32_t value, uint32_t byte) {
  uint32_t pair = byte | byte << 8;
  value ^= pair | pair << 16;
  value += value >> 12 & 0xFFFF;
  value = (value & 0x00FFFF00) | value << 24 | value >> 24;
  return std::rotl(value, 3);
}

static uint32_t absorbAll(uint32_t value, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; ++i)
    value = absorb(value, uint8_t(bytes[i]));
  return value;
}

uint32_t mx_hash_crm114(void *, const char *bytes, size_t size) {
  return absorbAll(uint32_t(size), bytes, size);
}

uint32_t mx_hash_xxhash(void *, const char *bytes, size_t size) {
  return XXH32(bytes, size, 0);
}

/// Absorbs the first `sizes[i]` bytes of each of `words`, four at most.
#if defined(__x86_64__) && defined(__GLIBC__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
static void absorbWords(uint32_t *__restrict values, const uint32_t *words,
                        const int32_t *sizes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    uint32_t value = values[i];
    for (int k = 0; k < 4; ++k) {
      uint32_t next = absorb(value, words[i] >> 8 * k & 0xFF);
      value = k < sizes[i] ? next : value;
    }
    values[i] = value;
  }
}

// One token's hash is a chain of dependent steps, whose length the branch
// predictor cannot guess. So each token takes a vector lane instead. A round
// absorbs eight bytes of every token, and drops those that have ended.
void mx::text::hashBurstCrm114(const char *bytes, const size_t *bounds,
                               size_t count, uint32_t *hashes) {
  constexpr size_t fewestLanes = 4, widestVector = 16;
  uint32_t values[MX_BURST], words[2][MX_BURST];
  int32_t sizes[2][MX_BURST];
  uint16_t tokens[MX_BURST];
  for (size_t i = 0; i < count; ++i) {
    tokens[i] = uint16_t(i);
    hashes[i] = uint32_t(bounds[2 * i + 1] - bounds[2 * i]);
  }

  size_t offset = 0;
  for (; count >= fewestLanes; offset += kHashOverread) {
    for (size_t i = 0; i < count; ++i) {
      size_t token = tokens[i], begin = bounds[2 * token] + offset;
      std::memcpy(&words[0][i], bytes + begin, 4);
      std::memcpy(&words[1][i], bytes + begin + 4, 4);
      sizes[0][i] = int32_t(std::min<size_t>(bounds[2 * token + 1] - begin, 9));
      sizes[1][i] = sizes[0][i] - 4;
      values[i] = hashes[token];
    }
    size_t lanes = count;
    for (; lanes % widestVector; ++lanes)
      values[lanes] = words[0][lanes] = words[1][lanes] = sizes[0][lanes] =
          sizes[1][lanes] = 0;
    absorbWords(values, words[0], sizes[0], lanes);
    absorbWords(values, words[1], sizes[1], lanes);

    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      uint16_t token = tokens[i];
      hashes[token] = values[i];
      tokens[kept] = token;
      kept += sizes[0][i] > 8;
    }
    count = kept;
  }

  for (size_t i = 0; i < count; ++i) {
    size_t token = tokens[i], begin = bounds[2 * token] + offset;
    hashes[token] =
        absorbAll(hashes[token], bytes + begin, bounds[2 * token + 1] - begin);
  }
}
