//===- Fourier.h - The discrete Fourier transform ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_OPERATORS_FOURIER_H
#define MX_LIB_IMPORT_ONNX_OPERATORS_FOURIER_H

#include "Tensors.h"

namespace mlir::mx::importer {

struct FourierOptions {
  /// How many of the results are wanted.
  Expr bins;
  /// Also divides by the length.
  bool isInverse = false;
  /// Leaves out the imaginary parts of the result.
  bool isReal = false;
  /// A factor for each sample, or null.
  Value window;
};

/// Transforms `signal`, which is [..., length, parts] with one part or two:
/// real and imaginary. The result is [..., bins, parts].
Value buildFourierTransform(Node &node, Value signal,
                            const FourierOptions &options);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_OPERATORS_FOURIER_H
