//===- Memory.h - A context's memory ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_MEMORY_H
#define MX_LIB_RUNTIME_MEMORY_H

#include "Platform.h"

namespace mxrt {

/// Rounds up to a whole number of cache lines, and to one at least.
inline size_t roundToLines(size_t bytes) {
  return bytes ? (bytes + kCacheLine - 1) & -kCacheLine : kCacheLine;
}

struct Memory : mx_memory {
  /// Returns zeroed objects that share no cache line with others, or null.
  template <typename T>
  T *allocateZeroed(size_t count) const {
    size_t bytes = roundToLines(count * sizeof(T));
    void *data = allocate(user, bytes,
                          alignof(T) > kCacheLine ? alignof(T) : kCacheLine);
    return static_cast<T *>(data ? __builtin_memset(data, 0, bytes) : data);
  }

  void free(void *data) const {
    if (data)
      release(user, data);
  }
};

/// Aligned memory that only grows, and loses its contents when it does.
struct Buffer {
  void *data;
  size_t capacity;

  /// Returns null if there is not enough memory.
  void *reserve(const Memory &memory, uint64_t bytes) {
    return data && bytes <= capacity ? data : grow(memory, bytes);
  }

  [[gnu::noinline]] void *grow(const Memory &memory, uint64_t bytes) {
    if (bytes > PTRDIFF_MAX)
      return nullptr;
    memory.free(data);
    data = memory.allocate(memory.user, roundToLines(bytes), kCacheLine);
    capacity = data ? roundToLines(bytes) : 0;
    return data;
  }
};

/// Memory that is freed at the end of its scope.
struct Scratch : Buffer {
  explicit Scratch(const Memory &memory) : Buffer(), memory(memory) {}
  Scratch(const Scratch &) = delete;
  ~Scratch() { memory.free(data); }

  void *reserve(uint64_t bytes) { return Buffer::reserve(memory, bytes); }

  const Memory &memory;
};

} // namespace mxrt

#endif // MX_LIB_RUNTIME_MEMORY_H
