//===- Tokenizer.cpp - The tokenizer --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Tokenizer.h"

#include "Native.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>
#include <optional>

using namespace mx::python;

namespace {
/// `split` and `hash` are each the name of a built-in one or a callable.
/// `split` may also be a capsule from `mxlstm._regex`.
class Tokenizer {
public:
  Tokenizer(nb::handle split, nb::handle hash, size_t longBytes,
            size_t mergeLimit, size_t maxTokenBytes);
  Tokenizer(const Tokenizer &) = delete;
  ~Tokenizer() { mx_tokenizer_destroy(tokenizer); }

  nb::object feed(const nb::bytes &piece, bool last);
  void reset() { mx_tokenizer_reset(tokenizer); }

private:
  mx_splitter chooseSplitter();
  ptrdiff_t callSplit(mx_text &text, size_t *bounds, size_t capacity) const;

  /// Calls Python on behalf of C, which an exception must not pass through.
  template <typename Result, typename Body>
  Result guard(Result failure, Body body) {
    try {
      return thrown ? failure : body();
    } catch (...) {
      thrown = std::current_exception();
      return failure;
    }
  }

  nb::object split, hash;
  mx_tokenizer *tokenizer;
  std::exception_ptr thrown;
};
} // namespace

Tokenizer::Tokenizer(nb::handle split, nb::handle hash, size_t longBytes,
                     size_t mergeLimit, size_t maxTokenBytes)
    : split(nb::borrow(split)), hash(nb::borrow(hash)) {
  mx_tokenizer_options options = MX_TOKENIZER_DEFAULTS;
  options.splitter = chooseSplitter();
  if (PyCallable_Check(hash.ptr())) {
    options.hash_state = this;
    options.hash = [](void *state, const char *bytes, size_t size) {
      auto *self = static_cast<Tokenizer *>(state);
      return self->guard(uint32_t(0), [&] {
        nb::object value = self->hash(nb::bytes(bytes, size));
        return nb::cast<uint32_t>(value & nb::int_(0xFFFFFFFF));
      });
    };
  } else if (hash.equal(nb::str("xxhash"))) {
    options.hash = mx_hash_xxhash;
  } else if (hash.not_equal(nb::str("crm114"))) {
    throw nb::value_error("hash must be 'crm114', 'xxhash' or a function");
  }
  options.long_bytes = longBytes;
  options.merge_limit = mergeLimit;
  options.max_token_bytes = maxTokenBytes;
  tokenizer = mx_tokenizer_create(&options);
  if (!tokenizer)
    throw std::bad_alloc();
}

mx_splitter Tokenizer::chooseSplitter() {
  if (nb::isinstance<nb::capsule>(split)) {
    // The capsule stays the owner.
    mx_splitter regex = *static_cast<mx_splitter *>(
        nb::borrow<nb::capsule>(split).data("mx_splitter"));
    return {regex.split, nullptr, regex.state};
  }
  if (PyCallable_Check(split.ptr()))
    return {[](void *state, mx_text *text, size_t *bounds, size_t capacity) {
              auto *self = static_cast<Tokenizer *>(state);
              return self->guard(ptrdiff_t(-1), [&] {
                return self->callSplit(*text, bounds, capacity);
              });
            },
            nullptr, this};
  if (split.equal(nb::str("words")))
    return mx_split_words();
  if (split.equal(nb::str("characters")))
    return mx_split_characters();
  throw nb::value_error("split must be 'words', 'characters' or a function");
}

ptrdiff_t Tokenizer::callSplit(mx_text &text, size_t *bounds,
                               size_t capacity) const {
  using Spans = std::vector<std::pair<size_t, size_t>>;
  std::pair<Spans, size_t> result;
  nb::bytes rest(text.bytes + text.position, text.size - text.position);
  if (!nb::try_cast(split(rest, bool(text.last)), result))
    throw nb::type_error("split must return ([(begin, end), ...], finished)");
  auto &[spans, finished] = result;
  size_t count = std::min(capacity, spans.size());
  for (size_t i = 0; i < count; ++i) {
    bounds[2 * i] = text.position + spans[i].first;
    bounds[2 * i + 1] = text.position + spans[i].second;
  }
  text.position += count < spans.size() ? spans[count].first : finished;
  return ptrdiff_t(count);
}

nb::object Tokenizer::feed(const nb::bytes &piece, bool last) {
  std::vector<uint32_t> hashes;
  ptrdiff_t count;
  {
    std::optional<nb::gil_scoped_release> released;
    if (!PyCallable_Check(split.ptr()) && !PyCallable_Check(hash.ptr()))
      released.emplace();
    mx_tokenizer_feed(tokenizer, piece.c_str(), piece.size(), last);
    uint32_t burst[MX_BURST];
    while ((count = mx_tokenizer_read(tokenizer, burst, MX_BURST)) > 0)
      hashes.insert(hashes.end(), burst, burst + count);
  }
  if (thrown || count < 0) {
    const char *message = mx_tokenizer_error(tokenizer);
    reset();
    if (thrown)
      std::rethrow_exception(std::exchange(thrown, nullptr));
    raise(MX_INVALID_ARGUMENT, message);
  }
  int64_t size = hashes.size();
  return copyToArray({MX_UINT32, 1, &size, hashes.data()});
}

void mx::python::bindTokenizer(nb::module_ &module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def(nb::init<nb::handle, nb::handle, size_t, size_t, size_t>())
      .def("feed", &Tokenizer::feed)
      .def("reset", &Tokenizer::reset);
}
