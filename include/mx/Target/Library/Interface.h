//===- Interface.h - A former name ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_LIBRARY_INTERFACE_H
#define MX_TARGET_LIBRARY_INTERFACE_H

#include "mx/Support/Interface.h" // IWYU pragma: export

#endif // MX_TARGET_LIBRARY_INTERFACE_H
