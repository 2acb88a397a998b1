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

static constexpr size_t kLanes = 16, kWord = 8;

using Lanes [[gnu::vector_size(4 * kLanes)]] = uint32_t;
using SignedLanes [[gnu::vector_size(4 * kLanes)]] = int32_t;
using LaneBytes [[gnu::vector_size(4 * kLanes)]] = uint8_t;

namespace {
/// Tokens that each absorb their next `kWord` bytes, or as many as they have.
struct Round {
  void set(size_t lane, uint32_t value, const char *bytes, size_t size) {
    values[lane] = value;
    sizes[lane] = uint32_t(std::min(size, kWord + 1));
    std::memcpy(&words[0][lane], bytes, 4);
    std::memcpy(&words[1][lane], bytes + 4, 4);
  }

  /// Fills the last vector with empty tokens.
  void pad(size_t lane) {
    for (uint32_t *row : {values, sizes, words[0], words[1]})
      std::fill_n(row + lane, kLanes, 0);
  }

  static constexpr size_t kSize = MX_BURST + kLanes;
  alignas(Lanes) uint32_t values[kSize], sizes[kSize], words[2][kSize];
};
} // namespace

/// Rearranges the four bytes of each lane.
template <int... from, size_t... byte>
[[gnu::always_inline]] static inline void
shuffle(Lanes &lanes, std::index_sequence<byte...>) {
  constexpr int order[] = {from...};
  lanes = Lanes(__builtin_shufflevector(LaneBytes(lanes), LaneBytes(lanes),
                                        byte / 4 * 4 + order[byte % 4]...));
}

/// `absorb` on byte `k` of each token that has one.
template <int k>
[[gnu::always_inline]] static inline void
absorbByte(Lanes &values, const Round &round, size_t first) {
  constexpr std::make_index_sequence<sizeof(Lanes)> bytes;
  Lanes next;
  SignedLanes sizes;
  std::memcpy(&next, &round.words[k / 4][first], sizeof(next));
  std::memcpy(&sizes, &round.sizes[first], sizeof(sizes));
  shuffle<k % 4, k % 4, k % 4, k % 4>(next, bytes);
  next ^= values;
  next += next >> 12 & 0xFFFF;
  shuffle<3, 1, 2, 0>(next, bytes);
  values = sizes > k ? next << 3 | next >> 29 : values;
  if constexpr (k + 1 < kWord)
    absorbByte<k + 1>(values, round, first);
}

MX_DISPATCHED
static void absorbRound(Round &round, size_t count) {
  round.pad(count);
  for (size_t first = 0; first < count; first += kLanes) {
    Lanes values;
    std::memcpy(&values, &round.values[first], sizeof(values));
    absorbByte<0>(values, round, first);
    std::memcpy(&round.values[first], &values, sizeof(values));
  }
}

// One token's hash is a chain of dependent steps, whose length the branch
// predictor cannot guess. So each token takes a vector lane instead. A round
// absorbs eight bytes of every token, and drops those that have ended.
void mx::text::hashBurstCrm114(const char *bytes, const size_t *bounds,
                               size_t count, uint32_t *hashes) {
  constexpr size_t fewestLanes = 4;
  Round round;
  uint32_t tokens[MX_BURST];
  size_t left = 0, offset = kWord;
  for (size_t i = 0; i < count; ++i) {
    size_t size = bounds[2 * i + 1] - bounds[2 * i];
    round.set(i, uint32_t(size), bytes + bounds[2 * i], size);
    tokens[left] = uint32_t(i);
    left += size > kWord;
  }
  absorbRound(round, count);
  std::copy_n(round.values, count, hashes);

  for (; left >= fewestLanes; offset += kWord) {
    for (size_t i = 0; i < left; ++i) {
      size_t token = tokens[i], begin = bounds[2 * token] + offset;
      round.set(i, hashes[token], bytes + begin, bounds[2 * token + 1] - begin);
    }
    absorbRound(round, left);
    for (size_t i = 0, end = std::exchange(left, 0); i < end; ++i) {
      hashes[tokens[i]] = round.values[i];
      tokens[left] = tokens[i];
      left += round.sizes[i] > kWord;
    }
  }

  for (size_t i = 0; i < left; ++i) {
    size_t token = tokens[i], begin = bounds[2 * token] + offset;
    hashes[token] =
        absorbAll(hashes[token], bytes + begin, bounds[2 * token + 1] - begin);
  }
}
