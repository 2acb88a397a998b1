//===- Processor.h - A former name ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_PROCESSOR_H
#define MX_TARGET_PROCESSOR_H

#include "mx/Machine/Processor.h" // IWYU pragma: export

#endif // MX_TARGET_PROCESSOR_H
