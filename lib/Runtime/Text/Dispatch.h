//===- Dispatch.h - Code for each vector width ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_RUNTIME_TEXT_DISPATCH_H
#define MX_LIB_RUNTIME_TEXT_DISPATCH_H

#include <cstddef> // Defines __GLIBC__.

/// Compiles a function for each level of x86-64, and lets the loader choose.
#if defined(__x86_64__) && defined(__GLIBC__)
#define MX_DISPATCHED                                                          \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define MX_DISPATCHED
#endif

#endif // MX_LIB_RUNTIME_TEXT_DISPATCH_H
