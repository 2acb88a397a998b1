//===- Arena.h - A heap in given memory -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_ARENA_H
#define MX_LIB_RUNTIME_ARENA_H

#include "Memory.h"

namespace mxrt {

/// Gives out whole cache lines, from the first hole that has enough. The line
/// before a block holds its size. Zeroed, an arena is empty.
class Arena {
public:
  /// Takes memory that starts and ends at a line.
  void add(char *begin, size_t bytes) {
    Hole **link = &holes, *before = nullptr;
    for (; *link && (*link)->getBegin() < begin; link = &before->next)
      before = *link;
    Hole *hole = reinterpret_cast<Hole *>(begin);
    *hole = {bytes, *link};
    *link = hole;
    hole->absorbNext();
    if (before)
      before->absorbNext();
  }

  void *allocate(size_t bytes) {
    if (bytes > PTRDIFF_MAX)
      return nullptr;
    bytes = kCacheLine + roundToLines(bytes);
    for (Hole **link = &holes; Hole *hole = *link; link = &hole->next) {
      if (hole->bytes < bytes)
        continue;
      *link = hole->next;
      if (hole->bytes > bytes)
        add(hole->getBegin() + bytes, hole->bytes - bytes);
      hole->bytes = bytes;
      return hole->getBegin() + kCacheLine;
    }
    return nullptr;
  }

  void release(void *data) {
    char *begin = static_cast<char *>(data) - kCacheLine;
    add(begin, reinterpret_cast<Hole *>(begin)->bytes);
  }

private:
  struct Hole {
    char *getBegin() { return reinterpret_cast<char *>(this); }
    void absorbNext() {
      if (next && getBegin() + bytes == next->getBegin())
        *this = {bytes + next->bytes, next->next};
    }

    size_t bytes;
    Hole *next;
  };

  /// In the order of their addresses.
  Hole *holes;
};

} // namespace mxrt

#endif // MX_LIB_RUNTIME_ARENA_H
