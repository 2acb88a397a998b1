//===- Hash.cpp - The built-in hashes -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Hash.h"
#include "Dispatch.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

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

/// Absorbs the first `sizes[i]` bytes of each of `words`, eight at most.
MX_DISPATCHED
static void absorbWords(uint32_t *__restrict values, const uint64_t *words,
                        const size_t *sizes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    uint32_t value = values[i];
    const uint32_t halves[] = {uint32_t(words[i]), uint32_t(words[i] >> 32)};
    auto size = int32_t(std::min<size_t>(sizes[i], 8));
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) {
      uint32_t next = absorb(value, halves[k / 4] >> k % 4 * 8 & 0xFF);
      value = k < size ? next : value;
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
  uint64_t words[MX_BURST];
  size_t sizes[MX_BURST];
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&words[i], bytes + bounds[2 * i], 8);
    sizes[i] = bounds[2 * i + 1] - bounds[2 * i];
    hashes[i] = uint32_t(sizes[i]);
  }
  absorbWords(hashes, words, sizes, count);

  uint16_t tokens[MX_BURST];
  size_t left = 0, offset = 8;
  for (size_t i = 0; i < count; ++i) {
    tokens[left] = uint16_t(i);
    left += sizes[i] > 8;
  }
  for (; left >= fewestLanes; offset += 8) {
    uint32_t values[MX_BURST];
    size_t lanes = 0;
    for (; lanes < left; ++lanes) {
      size_t token = tokens[lanes], begin = bounds[2 * token] + offset;
      std::memcpy(&words[lanes], bytes + begin, 8);
      sizes[lanes] = bounds[2 * token + 1] - begin;
      values[lanes] = hashes[token];
    }
    for (; lanes % widestVector; ++lanes)
      values[lanes] = words[lanes] = sizes[lanes] = 0;
    absorbWords(values, words, sizes, lanes);

    for (size_t i = 0, end = std::exchange(left, 0); i < end; ++i) {
      hashes[tokens[i]] = values[i];
      tokens[left] = tokens[i];
      left += sizes[i] > 8;
    }
  }

  for (size_t i = 0; i < left; ++i) {
    size_t token = tokens[i], begin = bounds[2 * token] + offset;
    hashes[token] =
        absorbAll(hashes[token], bytes + begin, bounds[2 * token + 1] - begin);
  }
}
