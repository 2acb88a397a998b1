//===- CostModel.h - A former name ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_COSTMODEL_H
#define MX_TARGET_COSTMODEL_H

#include "mx/Machine/CostModel.h" // IWYU pragma: export

#endif // MX_TARGET_COSTMODEL_H
