//===- Regex.cpp - Matches of a regular expression ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Tokenizer.h"

#include <cstdio>
#include <memory>
#include <optional>
#include <re2/re2.h>

static constexpr size_t kLookahead = 64 << 10;

namespace {
/// A token, or if it is empty, a place before which none starts.
struct Match {
  size_t begin, end;
};
} // namespace

/// Searches from the text's position. Returns nothing if that takes more text.
///
/// RE2 cannot tell whether a match might continue. So it searches a span, and a
/// match counts once the lookahead separates it from the span's end. Spans
/// depend on the text alone, never on how much of it has arrived.
static std::optional<Match> search(const RE2 &regex, const mx_text &text) {
  const size_t from = text.position;
  for (size_t span = 2 * kLookahead;; span *= 2) {
    bool reachesEnd = text.size - from <= span;
    if (reachesEnd && !text.last)
      return std::nullopt;
    size_t end = reachesEnd ? text.size : from + span;
    re2::StringPiece found;
    Match match = {end, end};
    if (regex.Match({text.bytes, end}, from, end, RE2::UNANCHORED, &found, 1)) {
      match.begin = found.data() - text.bytes;
      match.end = match.begin + found.size();
    }
    if (reachesEnd || match.end + kLookahead <= end)
      return match;
    if (match.begin >= from + kLookahead)
      return Match{from + kLookahead - 1, from + kLookahead - 1};
  }
}

static ptrdiff_t splitRegex(void *state, mx_text *text, size_t *bounds,
                            size_t capacity) {
  size_t count = 0;
  while (count < capacity && text->position < text->size) {
    std::optional<Match> match = search(*static_cast<RE2 *>(state), *text);
    if (!match)
      break;
    if (match->begin == match->end) {
      text->position = std::min(match->end + 1, text->size);
      continue;
    }
    bounds[2 * count] = match->begin;
    bounds[2 * count++ + 1] = text->position = match->end;
  }
  return ptrdiff_t(count);
}

mx_splitter mx_split_regex(const char *pattern, size_t size, int utf8,
                           char *error, size_t errorSize) {
  RE2::Options options(utf8 ? RE2::DefaultOptions : RE2::Latin1);
  options.set_log_errors(false);
  auto regex = std::make_unique<RE2>(re2::StringPiece(pattern, size), options);
  if (!regex->ok()) {
    std::snprintf(error, errorSize, "%s", regex->error().c_str());
    return {};
  }
  return {splitRegex, [](void *state) { delete static_cast<RE2 *>(state); },
          regex.release()};
}
