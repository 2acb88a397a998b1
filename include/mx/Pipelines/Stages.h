//===- Stages.h - A former name ---------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_PIPELINES_STAGES_H
#define MX_PIPELINES_STAGES_H

#include "mx/Plugin/Stages.h" // IWYU pragma: export

#endif // MX_PIPELINES_STAGES_H
