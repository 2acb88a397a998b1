//===- Lower.h - From a pipeline to statements ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_LOWER_H
#define MX_LIB_TARGET_HALIDE_LOWER_H

#include "Halide.h"

namespace mlir::mx::halide {

/// Does what `Pipeline::compile_to_module` does, for the directives that the
/// `halide` dialect has and for a target without assertions. `inputs` are the
/// buffers among `arguments`.
Halide::Module lower(Halide::Pipeline &pipeline,
                     std::vector<Halide::Argument> arguments,
                     const std::vector<Halide::Parameter> &inputs,
                     const std::string &name, const Halide::Target &target);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_LOWER_H
