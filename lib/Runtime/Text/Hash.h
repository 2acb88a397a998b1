//===- Hash.h - Hashing a burst of tokens -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_TEXT_HASH_H
#define MX_LIB_RUNTIME_TEXT_HASH_H

#include "mx/Runtime/Tokenizer.h"

namespace mx::text {

/// How far past a token's end `hashBurstCrm114` may read.
inline constexpr size_t kHashOverread = 8;

/// Equals `mx_hash_crm114` on each of up to `MX_BURST` tokens.
void hashBurstCrm114(const char *bytes, const size_t *bounds, size_t count,
                     uint32_t *hashes);

} // namespace mx::text

#endif // MX_LIB_RUNTIME_TEXT_HASH_H
